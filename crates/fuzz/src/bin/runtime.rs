//! The executable or library from which the detector tells a runtime and its version.
#![no_main]

use std::io::Write;

use binnacle_linux::runtime::Binary;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = tempfile::tempfile().expect("a file can be made");
    file.write_all(bytes).expect("it can be written");
    if let Some(version) = Binary::read(file).contains.and_then(|runtime| runtime.version) {
        assert!(version.len() <= 32 && version.split('.').all(|number| number.parse::<u16>().is_ok()), "{version}");
    }
});
