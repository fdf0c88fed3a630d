//! A sequence of instructions, which is the code of a method, a block or a file: its name, its file and its lines.

use std::sync::Arc;

use binnacle_profile::Kind;

use super::abi::{RUBY_BODY_LABEL, RUBY_SEQUENCE_BODY};
use super::objects::{SEQUENCE, Version, is_internal};
use crate::abi::{InterpretedFrame, mix};
use crate::bytes::{u32_at, u64_at};
use crate::interpreter::cache::Weighed;
use crate::interpreter::function::{Function, Position};
use crate::process::Remote;

/// In a body: its kind, of which 1 is a method, its number of words, and its file.
const BODY_KIND: u64 = 0;
const METHOD: u32 = 1;
const BODY_WORDS: u64 = 4;
const BODY_PATH: u64 = 64;
/// In its table of lines, which starts with the entries: their number, and the index from an instruction to its entry.
const LINES_COUNT: u64 = 16;
const LINES_INDEX: u64 = 24;
/// An entry starts with its line.
const ENTRY_BYTES: usize = 12;
const MAX_WORDS: u32 = 1 << 16;

/// The index starts with the ranks of this many words, nine of seven bits in each eight bytes.
const DIRECT_RANKS: usize = 54;
const DIRECT_BYTES: usize = 48;
/// Blocks follow, each with the rank before it, and from its third word on a bit for each of 512 words that starts an entry.
const BLOCK_BYTES: usize = 80;
const BLOCK_BITS: usize = 512;

/// What is kept of a sequence.
pub struct Sequence {
    function: Arc<Function>,
    words: u32,
    lines: Vec<u32>,
    index: Vec<u8>,
}

impl Sequence {
    /// Reads the sequence of a frame. `None` if another object has taken the place of the one that was sampled.
    pub fn read(frame: &InterpretedFrame, owner: Option<u64>, version: &Version, memory: &Remote) -> Option<Self> {
        if !is_internal(frame.code, SEQUENCE, memory) {
            return None;
        }
        let body = memory.pointer(frame.code + RUBY_SEQUENCE_BODY)?;
        let label =
            memory.pointer(body + RUBY_BODY_LABEL).filter(|label| mix(mix(0, body), *label) == frame.fingerprint)?;
        let is_method = memory.u32(body + BODY_KIND)? == METHOD;
        let prefix = owner.filter(|_| is_method).and_then(|owner| version.method_prefix(owner, memory));
        let name = prefix.unwrap_or_default() + &version.string(label, memory)?;
        let file = version.path(memory.pointer(body + BODY_PATH)?, memory)?;

        let (table, words) = (body + version.body_lines, memory.u32(body + BODY_WORDS)?.min(MAX_WORDS));
        let count = memory.u32(table + LINES_COUNT)?.min(words) as usize;
        let read =
            |field, length| memory.pointer(field).and_then(|address| memory.bytes(address, length)).unwrap_or_default();
        let lines = read(table, count * ENTRY_BYTES).chunks(ENTRY_BYTES).filter_map(|entry| u32_at(entry, 0)).collect();
        let index = read(table + LINES_INDEX, index_bytes(words as usize));
        Some(Self { function: Function { kind: Kind::Ruby, name, file }.into(), words, lines, index })
    }

    /// The position for a program counter, in words from the sequence's start. It stands after the current instruction.
    pub fn position(&self, counter: u32) -> Position {
        // The JIT does not set the counter of a frame until it calls out.
        let word = if counter <= self.words { counter.saturating_sub(1) } else { 0 };
        let entry = rank(&self.index, word as usize).map_or(0, |rank| rank.saturating_sub(1));
        self.function.at(self.lines.get(entry).copied().unwrap_or(0))
    }
}

impl Weighed for Sequence {
    fn heap_bytes(&self) -> usize {
        self.function.bytes() + size_of_val(&self.lines[..]) + self.index.len()
    }
}

fn index_bytes(words: usize) -> usize {
    words.min(DIRECT_RANKS).div_ceil(9) * 8 + words.saturating_sub(DIRECT_RANKS).div_ceil(BLOCK_BITS) * BLOCK_BYTES
}

/// The number of entries that start at or before a word.
fn rank(index: &[u8], word: usize) -> Option<usize> {
    let Some(past_direct) = word.checked_sub(DIRECT_RANKS) else {
        return Some((u64_at(index, word / 9 * 8)? >> (word % 9 * 7)) as usize & 0x7f);
    };
    let block = index.get(DIRECT_BYTES + past_direct / BLOCK_BITS * BLOCK_BYTES..)?.get(..BLOCK_BYTES)?;
    let is_set = |bit: &usize| block[16 + bit / 8] >> (bit % 8) & 1 == 1;
    Some(u32_at(block, 0)? as usize + (0..=past_direct % BLOCK_BITS).filter(is_set).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_is_read_directly_for_the_first_words_and_counted_for_the_rest() {
        let mut index = vec![0; index_bytes(600)];
        index[8..16].copy_from_slice(&(5u64 << 7).to_le_bytes());
        // The first block follows 20 entries, and its second and tenth words start two more.
        index[DIRECT_BYTES] = 20;
        index[DIRECT_BYTES + 16..][..2].copy_from_slice(&[0b10, 0b10]);
        let ranks = [10, 54, 55, 62, 63, 5000].map(|word| rank(&index, word));
        assert_eq!(ranks, [Some(5), Some(20), Some(21), Some(21), Some(22), None]);
    }
}
