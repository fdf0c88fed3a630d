//! From an address in an assembly's precompiled code, which .NET calls ReadyToRun, to the row of its method.

use super::native_format::Reader;
use super::portable_executable::PortableExecutable;
use crate::arch::LINK_REGISTER;
use crate::interpreter::cache::Weighed;
use crate::process::Remote;

const SIGNATURE: u32 = u32::from_le_bytes(*b"RTR\0");
const MAX_SECTIONS: u32 = 64;
const MAX_SECTION_BYTES: u32 = 8 << 20;
/// The sections with the pieces of code, with the first piece of each plain method, and with that of each generic one.
const PIECES: u32 = 102;
const METHODS: u32 = 103;
const INSTANCES: u32 = 109;
/// A piece has its start, on x86-64 its end, and its unwind data.
const PIECE_BYTES: u64 = if LINK_REGISTER.is_some() { 8 } else { 12 };
/// The further pieces of a method, which are its exception handlers, follow its first.
const FURTHER_PIECE: u32 = u32::MAX;

/// The index of one assembly's code.
pub struct Precompiled {
    /// The address of the list of pieces, which are sorted by their start.
    pieces: u64,
    /// For each piece, the row of the method that it starts. That is 0 for a method of another assembly.
    rows: Vec<u32>,
}

impl Weighed for Precompiled {
    fn heap_bytes(&self) -> usize {
        size_of_val(&self.rows[..])
    }
}

/// The index of the first piece, from the entry of a method. Its low bits say whether a list of fixups follows.
fn first_piece(mut entry: Reader<'_>) -> Option<usize> {
    let id = entry.unsigned()?;
    Some((if id & 1 == 1 { id >> 2 } else { id >> 1 }) as usize)
}

impl Precompiled {
    /// Reads the tables of a loaded image. They lead from a method to its code, so they are turned around here.
    pub fn read(image: &PortableExecutable, memory: &Remote) -> Option<Self> {
        let header = image.native_header(memory).filter(|header| memory.u32(*header) == Some(SIGNATURE))?;
        let section = |wanted| {
            let mut entries =
                (0..memory.u32(header + 12)?.min(MAX_SECTIONS)).map(|index| header + 16 + 12 * u64::from(index));
            let entry = entries.find(|entry| memory.u32(*entry) == Some(wanted))?;
            Some((image.base + u64::from(memory.u32(entry + 4)?), memory.u32(entry + 8)?.min(MAX_SECTION_BYTES)))
        };
        let contents = |wanted| section(wanted).and_then(|(address, length)| memory.bytes(address, length as usize));
        let (pieces, length) = section(PIECES)?;
        let mut rows = vec![FURTHER_PIECE; (u64::from(length) / PIECE_BYTES) as usize];

        let (methods, instances) = (contents(METHODS)?, contents(INSTANCES).unwrap_or_default());
        let plain = Reader::new(&methods).array()?.filter_map(|(index, entry)| Some((index + 1, first_piece(entry)?)));
        let entries = Reader::new(&instances).hash_table().into_iter().flatten().take(rows.len());
        let generic = entries.filter_map(|mut entry| Some((entry.method_signature()?, first_piece(entry)?)));
        for (row, piece) in plain.chain(generic) {
            *rows.get_mut(piece)? = row;
        }
        Some(Self { pieces, rows })
    }

    /// The row of the method at a distance from the image's base. `None` in a stub.
    pub fn method_at(&self, distance: u64, memory: &Remote) -> Option<u32> {
        let field = |piece: usize, offset| memory.u32(self.pieces + piece as u64 * PIECE_BYTES + offset).map(u64::from);
        let (mut low, mut high) = (0, self.rows.len());
        while low < high {
            let middle = low.midpoint(high);
            if field(middle, 0)? <= distance { low = middle + 1 } else { high = middle }
        }
        let piece = low.checked_sub(1)?;
        let is_within = if LINK_REGISTER.is_some() { low < self.rows.len() } else { distance < field(piece, 4)? };
        self.rows[..=piece].iter().copied().rfind(|row| *row != FURTHER_PIECE).filter(|_| is_within)
    }
}
