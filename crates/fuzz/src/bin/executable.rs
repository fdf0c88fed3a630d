//! ELF headers, unwind tables, symbols and Go's table. The input is a list of edits to the file that `BINNACLE_EXECUTABLE`
//! names, since a Go program is too large to be mutated whole.
#![no_main]

use std::sync::LazyLock;

use binnacle_profiler::binary::{Binary, Source, Step};
use binnacle_profiler::sample::Stack;

/// The file, and the places at which its headers and tables start.
static ORIGINAL: LazyLock<(Vec<u8>, Vec<usize>)> = LazyLock::new(|| {
    let path = std::env::var("BINNACLE_EXECUTABLE").expect("BINNACLE_EXECUTABLE is set");
    let bytes = std::fs::read(path).expect("it is a file");
    let word =
        |at: usize| bytes.get(at..).and_then(|rest| rest.first_chunk()).map_or(0, |word| usize::from_le_bytes(*word));
    let (headers, count) = (word(0x28), word(0x3c) & 0xffff);
    let sections = Vec::from_iter((0..count).map(|index| word(headers + 64 * index + 24)));
    let go = sections.iter().filter(|at| word(**at) as u32 == 0xffff_fff1);
    let of_go = Vec::from_iter(
        go.flat_map(|at| (4..9).map(move |field| (*at, field))).map(|(at, field)| at + word(at + 8 * field)),
    );
    let places = [vec![headers], sections, of_go].concat();
    (bytes, places)
});

libfuzzer_sys::fuzz_target!(|edits: &[u8]| {
    let (mut bytes, places) = (ORIGINAL.0.clone(), &ORIGINAL.1);
    for [place, low, high, run, value] in edits.as_chunks().0 {
        let at = places[usize::from(*place) % places.len()] + usize::from(u16::from_le_bytes([*low, *high]));
        bytes.iter_mut().skip(at).take(usize::from(run % 8) + 1).for_each(|byte| *byte = *value);
    }
    let binary = Binary::new("file", 0, Source::Memory(bytes));
    let start = binary.address_at(4096);
    let addresses = Vec::from_iter((0..24).map(|step| start.wrapping_add(step * step * 97)));
    let stack = Stack { memory: vec![8; 4096], ..Stack::default() };
    for address in &addresses {
        if let Step::Table(row) = binary.step(*address) {
            row.caller(&[Some(64); 17], &stack);
        }
        assert!(binary.go_lines(*address).is_none_or(|lines| lines.len() <= 33));
    }
    binary.python();
    assert_eq!(binary.lines(&addresses, |_, _| Vec::new()).len(), addresses.len());
});
