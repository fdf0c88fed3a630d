//! From an address in code that the JIT has compiled to its method. The offsets are those of the runtime's data contracts.

use super::piece;
use crate::arch::{PAGE, WORD};
use crate::bytes::u64_at;
use crate::process::{Remote, as_pointer};

/// No method is found if it is longer.
const MAX_CODE_BYTES: u64 = 256 << 10;
/// The word before a method's code points to its header, which the runtime allocates within reach of the code.
const MAX_HEADER_DISTANCE: u64 = 1 << 32;
/// In that header: the method, the number of its pieces, and the entry of the first.
const HEADER_METHOD: u64 = 24;
const HEADER_PIECE_COUNT: u64 = 32;
const HEADER_PIECES: u64 = 36;
const MAX_PIECES: u32 = 4096;

/// A method starts with the low bits of its row. It also has its index in its chunk, and its kind.
const ROW_BITS: u32 = 12;
const METHOD_INDEX: u64 = 2;
const METHOD_KIND: u64 = 6;
const GENERATED: u16 = 7;
/// A chunk of methods starts with their type, has the high bits of their rows, and is followed by the methods.
const CHUNK_ROWS: u64 = 18;
const CHUNK_BYTES: u64 = 24;
/// In a type: the flags that have its row, and its module.
const TYPE_FLAGS: u64 = 8;
const TYPE_MODULE: u64 = 24;

/// What varies by version.
pub struct Version {
    /// The offsets that lead from a module to the address of its assembly's headers.
    to_assembly: &'static [u64],
    type_row_shift: u32,
    /// In a method that was generated at run time: its name.
    generated_name: u64,
}

impl Version {
    /// The offsets of a major version, if it is known.
    pub fn of(major: u32) -> Option<Self> {
        Some(match major {
            8 => Self { to_assembly: &[272, 8, 120, 8], type_row_shift: 16, generated_name: 24 },
            9 => Self { to_assembly: &[288], type_row_shift: 8, generated_name: 32 },
            10 => Self { to_assembly: &[224], type_row_shift: 8, generated_name: 32 },
            _ => return None,
        })
    }
}

/// Where a method's name is.
pub enum Identity {
    /// In the metadata of the assembly at `base`. `owner` is the row of its type.
    InAssembly { base: u64, row: u32, owner: u32 },
    /// Here, since it was generated at run time.
    Generated(String),
}

/// One compilation of a method.
#[derive(Clone, Copy, PartialEq)]
pub struct CompiledMethod {
    start: u64,
    header: u64,
    method: u64,
}

impl CompiledMethod {
    /// Searches backwards from an address for the start of its method. `None` in a stub.
    pub fn find(address: u64, memory: &Remote) -> Option<Self> {
        let last_page = address / PAGE * PAGE;
        for page in (last_page.saturating_sub(MAX_CODE_BYTES)..=last_page).rev().step_by(PAGE as usize) {
            let bytes = memory.bytes(page, (address - page).min(PAGE) as usize)?;
            let mut slots = (0..bytes.len() / WORD as usize).rev().map(|index| index * WORD as usize);
            let found =
                slots.find_map(|slot| Self::starting_at(page + slot as u64 + WORD, u64_at(&bytes, slot)?, memory));
            if let Some((method, length)) = found {
                return (address - method.start < length).then_some(method);
            }
        }
        None
    }

    /// The method at `start` and its length, if the word before it points to a header that agrees with that address.
    fn starting_at(start: u64, header: u64, memory: &Remote) -> Option<(Self, u64)> {
        as_pointer(header).filter(|header| header % WORD == 0 && header.abs_diff(start) < MAX_HEADER_DISTANCE)?;
        let pieces = memory.u32(header + HEADER_PIECE_COUNT).filter(|pieces| (1..MAX_PIECES).contains(pieces))?;
        // A heap starts at a page.
        let in_heap =
            memory.u32(header + HEADER_PIECES).filter(|in_heap| u64::from(*in_heap) % PAGE == start % PAGE)?;
        let last = header + HEADER_PIECES + u64::from(pieces - 1) * piece::ENTRY_BYTES;
        let length =
            piece::extent(last, start.checked_sub(in_heap.into())?, memory)?.end.checked_sub(in_heap.into())?;
        Some((Self { start, header, method: memory.pointer(header + HEADER_METHOD)? }, length))
    }

    /// Whether other code has taken its place.
    pub fn is_overwritten(&self, memory: &Remote) -> bool {
        memory.word(self.start - WORD).is_some_and(|header| header != self.header)
    }

    /// Reads where its name is.
    pub fn identity(&self, version: &Version, memory: &Remote) -> Option<Identity> {
        if memory.u16(self.method + METHOD_KIND)? & 7 == GENERATED {
            return memory.c_text(memory.pointer(self.method + version.generated_name)?).map(Identity::Generated);
        }
        let chunk = self.method.checked_sub(CHUNK_BYTES + u64::from(memory.u8(self.method + METHOD_INDEX)?) * WORD)?;
        let bits = |address| Some(u32::from(memory.u16(address)?) % (1 << ROW_BITS));
        let owner = memory.pointer(chunk)?;
        let module = memory.pointer(owner + TYPE_MODULE)?;
        Some(Identity::InAssembly {
            base: version.to_assembly.iter().try_fold(module, |address, offset| memory.pointer(address + offset))?,
            row: (bits(chunk + CHUNK_ROWS)? << ROW_BITS) | bits(self.method)?,
            owner: memory.u32(owner + TYPE_FLAGS)? >> version.type_row_shift,
        })
    }
}
