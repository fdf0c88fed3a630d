//! The input is a CPython's memory from address 0: its table of offsets, and a code object with its strings and lines.
#![no_main]

use std::os::unix::fs::FileExt;

use binnacle_linux::memory::Memory;
use binnacle_profiler::interpreter::cpython::{Code, Layout, line_at};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::tempfile().expect("a temporary file");
    file.write_all_at(bytes, 0).and_then(|()| file.set_len(1 << 17)).expect("room for it");
    let open_memory = || file.try_clone().ok().map(Memory::from);
    let memory = open_memory().expect("another descriptor");
    line_at(bytes, 1, u32::MAX - 1);
    for layout in (11..=15).filter_map(|minor| Layout::of(minor, 0, open_memory)) {
        let Some(fingerprint) = Code::fingerprint(&memory, 0, &layout) else { continue };
        let code = Code::read(&memory, 0, fingerprint, &layout);
        assert!(code.is_none_or(|code| code.function.name.chars().count() <= 1024));
    }
});
