//! Finds symbols by name, for attaching to the runtime in a file.

use std::collections::HashMap;
use std::ops::Range;

use object::LittleEndian as LE;
use object::elf;

use super::elf::{Elf, Extent};
use super::source::Source;
use super::symbols::entries;
use crate::bytes::c_text;

const MAX_FOUND: usize = 8192;
const MAX_NAME_BYTES: usize = 256;
/// The strings of a large program take tens of megabytes, so they are searched in pieces.
const PIECE_BYTES: usize = 1 << 18;

/// Symbols by name, each with its addresses in the file.
pub type Found = HashMap<String, Range<u64>>;

/// The symbols that a file defines whose names start with one of some prefixes.
pub fn find_symbols(source: &Source, elf: &Elf, prefixes: &[&str]) -> Found {
    let mut found = Found::new();
    for (table, strings) in [(".dynsym", ".dynstr"), (".symtab", ".strtab")] {
        let (Some(table), Some(strings)) = (elf.section(table), elf.section(strings)) else { continue };
        let names = names_by_offset(source, strings, prefixes);
        if names.is_empty() {
            continue;
        }
        for symbol in entries(source, table).filter(|symbol| symbol.st_shndx.get(LE) != elf::SHN_UNDEF) {
            if let Some(name) = names.get(&symbol.st_name.get(LE).into()) {
                let start = symbol.st_value.get(LE);
                found.insert(name.clone(), start..start.saturating_add(symbol.st_size.get(LE)));
            }
        }
    }
    found
}

/// A name may be the tail of a longer one, so a match counts wherever it starts.
fn names_by_offset(source: &Source, strings: Extent, prefixes: &[&str]) -> HashMap<u64, String> {
    let mut names = HashMap::new();
    let size = strings.size.min(source.length().saturating_sub(strings.offset));
    for start in (0..size).step_by(PIECE_BYTES) {
        let piece = source.read_up_to(strings.offset + start, PIECE_BYTES + MAX_NAME_BYTES);
        let matches = prefixes.iter().flat_map(|prefix| memchr::memmem::find_iter(&piece, prefix));
        for at in matches.filter(|at| *at < PIECE_BYTES).take(MAX_FOUND - names.len()) {
            names.insert(start + at as u64, c_text(&piece[at..piece.len().min(at + MAX_NAME_BYTES)]));
        }
    }
    names
}
