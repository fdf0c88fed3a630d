//! ELF headers, unwind tables, machine code, symbols and Go's table. The input is a list of edits to the file that `BINNACLE_EXECUTABLE`
//! names, since a Go program is too large to be mutated whole.
#![no_main]

use std::sync::LazyLock;
use std::time::Duration;

use binnacle_profiler::arch::REGISTERS;
use binnacle_profiler::binary::{Binary, Point, Source, Step};
use binnacle_profiler::sample::Stack;

const GO_TABLE_MAGIC: u32 = 0xffff_fff1;

/// The file before any edit.
struct Original {
    bytes: Vec<u8>,
    /// The offsets at which its headers and tables start.
    places: Vec<usize>,
}

static ORIGINAL: LazyLock<Original> = LazyLock::new(|| {
    let path = std::env::var("BINNACLE_EXECUTABLE").expect("BINNACLE_EXECUTABLE is set");
    let bytes = std::fs::read(path).expect("it is a file");
    let word =
        |at: usize| bytes.get(at..).and_then(|rest| rest.first_chunk()).map_or(0, |word| usize::from_le_bytes(*word));
    let section_headers = word(0x28);
    let section_count = word(0x3c) & 0xffff;
    let sections = Vec::from_iter((0..section_count).map(|index| word(section_headers + 64 * index + 24)));
    let mut places = vec![section_headers];
    places.extend(&sections);
    for table in sections.into_iter().filter(|section| word(*section) as u32 == GO_TABLE_MAGIC) {
        // Words 4 to 8 of the header of Go's table are the offsets of its parts.
        places.extend((4..9).map(|field| table + word(table + 8 * field)));
    }
    Original { bytes, places }
});

libfuzzer_sys::fuzz_target!(|edits: &[u8]| {
    let mut bytes = ORIGINAL.bytes.clone();
    let places = &ORIGINAL.places;
    for [place, low, high, run, value] in edits.as_chunks().0 {
        let at = places[usize::from(*place) % places.len()] + usize::from(u16::from_le_bytes([*low, *high]));
        bytes.iter_mut().skip(at).take(usize::from(run % 8) + 1).for_each(|byte| *byte = *value);
    }
    let binary = Binary::new("file", 0, Source::Memory(bytes));
    let start = binary.address_at(4096);
    let addresses = Vec::from_iter((0..24).map(|step| start.wrapping_add(step * step * 97)));
    let stack = Stack { memory: vec![8; 4096], ..Stack::default() };
    for address in &addresses {
        if let Step::Table(row) | Step::Derived(row) = binary.step(Point::Interrupted(*address)) {
            row.caller(&[Some(64); REGISTERS], &stack);
        }
        assert!(binary.go_lines(*address).is_none_or(|lines| lines.len() <= 33));
    }
    binary.runtime_symbols(&["environ"]).get("environ").and_then(|symbol| binary.bytes_at(symbol.start, 8));
    assert_eq!(binary.lines(&addresses, Duration::ZERO, |_, _| Vec::new()).len(), addresses.len());
});
