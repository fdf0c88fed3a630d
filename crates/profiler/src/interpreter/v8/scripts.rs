//! Finds the line of a character in a script. V8 keeps no table of lines until it needs one, so they are counted here.

use std::collections::HashMap;

use super::heap::{Heap, small_integer};

/// In a script: its source, its name, the number of lines before its first, and its number in its isolate.
const SOURCE: u64 = 8;
pub const NAME: u64 = 16;
const LINES_BEFORE: u64 = 24;
const ID: u64 = 64;
/// The count of lines is kept for each stretch of so many characters. The source itself is not kept.
const STRETCH: u32 = 4096;

/// The collector moves scripts, so one is known by its number and its length.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    id: u64,
    length: u32,
}

/// For each script, the number of line ends before each stretch that has been reached.
#[derive(Default)]
pub struct Scripts {
    line_ends: HashMap<Key, Vec<u32>>,
    stretches: usize,
}

impl Scripts {
    /// The line of a character in the script at an address.
    pub fn line(&mut self, script: u64, character: u32, heap: &Heap<'_>) -> Option<u32> {
        let field = |offset| heap.memory.word(script + offset);
        let source = *heap.pieces(field(SOURCE)?)?.first().filter(|source| character <= source.length)?;
        let line_ends = |start, count| {
            Some(source.read(start, count, heap.memory)?.into_iter().filter(|unit| *unit == u16::from(b'\n')).count()
                as u32)
        };
        let counts = self.line_ends.entry(Key { id: field(ID)?, length: source.length }).or_insert_with(|| vec![0]);
        let stretch = character / STRETCH;
        while counts.len() <= stretch as usize {
            let last = counts.len() - 1;
            counts.push(counts[last] + line_ends(last as u32 * STRETCH, STRETCH)?);
            self.stretches += 1;
        }
        let within = counts[stretch as usize] + line_ends(stretch * STRETCH, character % STRETCH)?;
        Some(within.saturating_add(small_integer(field(LINES_BEFORE)?).unwrap_or(0)).saturating_add(1))
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.line_ends.capacity() * size_of::<(Key, Vec<u32>)>() + self.stretches * size_of::<u32>()
    }
}
