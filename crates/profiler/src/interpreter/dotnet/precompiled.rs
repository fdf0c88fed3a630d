//! From an address in an assembly's precompiled code, which .NET calls ReadyToRun, to the row of its method.

use super::native_format::Reader;
use super::piece;
use super::portable_executable::PortableExecutable;
use crate::bytes::partition_point;
use crate::interpreter::cache::Weighed;
use crate::process::Remote;

const SIGNATURE: u32 = u32::from_le_bytes(*b"RTR\0");
const MAX_SECTIONS: u32 = 64;
const MAX_SECTION_BYTES: u32 = 8 << 20;
/// The sections with the pieces of code, with the first piece of each plain method, and with that of each generic one.
const PIECES: u32 = 102;
const METHODS: u32 = 103;
const INSTANCES: u32 = 109;
const MAX_METHODS: usize = 1 << 20;

/// Whose code a piece is.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    /// That of the method in a row of the assembly's metadata.
    Method { row: u32 },
    /// That of an instance of another assembly's generic method.
    Foreign,
    /// No method's.
    Stub,
}

/// The index of one assembly's code.
pub struct Precompiled {
    base: u64,
    /// The address of the list of pieces, which are sorted by their start.
    pieces: u64,
    /// For each piece that starts a method, that method. Its exception handlers follow it.
    owners: Vec<Option<Owner>>,
    /// Whether every method was read. If not, a piece without an owner need not be a handler.
    is_complete: bool,
}

impl Weighed for Precompiled {
    fn heap_bytes(&self) -> usize {
        size_of_val(&self.owners[..])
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
        let contents = |wanted| {
            section(wanted).map_or(Some(Vec::new()), |(address, length)| memory.bytes(address, length as usize))
        };
        let (pieces, length) = section(PIECES)?;
        let (methods, instances) = (contents(METHODS)?, contents(INSTANCES)?);
        let mut owners = vec![None; (u64::from(length) / piece::ENTRY_BYTES) as usize];

        let plain = Reader::new(&methods).array(MAX_METHODS).into_iter().flatten();
        let plain = plain.map(|(index, entry)| Some((Owner::Method { row: index + 1 }, first_piece(entry)?)));
        let generic = Reader::new(&instances).hash_table().into_iter().flatten().take(MAX_METHODS).map(|mut entry| {
            let owner = entry.method_signature()?.map_or(Owner::Foreign, |row| Owner::Method { row });
            Some((owner, first_piece(entry)?))
        });
        let mut is_complete = true;
        for entry in plain.chain(generic) {
            match entry.filter(|(_, piece)| *piece < owners.len()) {
                Some((owner, piece)) => owners[piece] = Some(owner),
                None => is_complete = false,
            }
        }
        Some(Self { base: image.base, pieces, owners, is_complete })
    }

    /// Whose code is at an address.
    pub fn owner_of(&self, address: u64, memory: &Remote) -> Option<Owner> {
        let distance = address.checked_sub(self.base)?;
        let entry = |piece: u64| self.pieces + piece * piece::ENTRY_BYTES;
        let started =
            partition_point(self.owners.len() as u64, |piece| Some(u64::from(memory.u32(entry(piece))?) <= distance))?;
        if started == 0 || !piece::extent(entry(started - 1), self.base, memory)?.contains(&distance) {
            return Some(Owner::Stub);
        }
        let mut before = self.owners[..started as usize].iter().rev().copied();
        if self.is_complete { before.flatten().next() } else { before.next()? }
    }
}
