//! A perf map that is read once half written, and again when it is whole.
#![no_main]

use std::os::unix::fs::FileExt;

use binnacle_profiler::process::perf_map::{Index, v8_line};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::tempfile().expect("a temporary file");
    let (mut in_parts, mut at_once) = (Index::default(), Index::default());
    for written in [&bytes[..bytes.len() / 2], bytes] {
        file.write_all_at(written, 0).expect("room for it");
        in_parts.catch_up(&file);
    }
    at_once.catch_up(&file);
    for address in [0, 0x10, 0x1000, u64::MAX] {
        let name = in_parts.name(&file, address);
        assert_eq!(name, at_once.name(&file, address));
        name.as_deref().and_then(v8_line);
    }
});
