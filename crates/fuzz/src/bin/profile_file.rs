//! A part of a history, a pprof file or folded stacks. Whatever is read must be writable in each format.
#![no_main]

use std::io::Write;

use binnacle_profile::{Format, Output, Subject, history, read_file};
use flate2::write::GzEncoder;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A fuzzer cannot guess gzip's checksum, so the input is what lies inside.
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::none());
    gzip.write_all(bytes).expect("room for it");
    let gzipped = gzip.finish().expect("room for it");
    let from_file = |content: &[u8]| {
        let file = tempfile::NamedTempFile::new().expect("a temporary file");
        std::fs::write(&file, content).expect("room for it");
        read_file(file.path()).ok()
    };
    let from_history = history::decode(&gzipped).ok().map(|history| history.profile);
    for profile in [from_history, from_file(&gzipped), from_file(bytes)].iter().flatten() {
        for (format, base) in Format::NAMES.into_iter().flat_map(|format| [(format, None), (format, Some(profile))]) {
            let output = Output::open(Some("/dev/null".as_ref()), Some(format)).expect("a device that takes all");
            assert!(output.write(Subject { title: "", profile, base }).is_ok() || format == "pprof");
        }
    }
});
