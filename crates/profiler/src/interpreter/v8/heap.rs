//! Reads V8's objects. A reference to one has its lowest bit set, and a small integer is in a word's upper half.

use super::layout::Layout;
use crate::arch::WORD;
use crate::process::{Remote, as_pointer};

/// In an object's map: its type.
const MAP_TYPE: u64 = 12;
/// In an array: its length and its items.
const ARRAY_LENGTH: u64 = 8;
const ARRAY_ITEMS: u64 = 16;
const MAX_ARRAY_BYTES: u32 = 1 << 20;

/// The types of strings are below this. Their bits say where the characters are, and whether each has one byte.
const FIRST_NON_STRING: u16 = 0x80;
const REPRESENTATION: u16 = 0x07;
const ONE_BYTE: u16 = 0x08;
const HAS_NO_DATA_POINTER: u16 = 0x10;
const SEQUENTIAL: u16 = 0;
const JOINED: u16 = 1;
const EXTERNAL: u16 = 2;
const SLICED: u16 = 3;
/// In a string: its length, and two fields whose meaning depends on its representation.
const STRING_LENGTH: u64 = 12;
const STRING_FIRST: u64 = 16;
const STRING_SECOND: u64 = 24;
const MAX_STRING_PARTS: usize = 64;
const MAX_NAME_CHARACTERS: u32 = 1024;

/// The address of the object that a word refers to, strongly or weakly.
pub fn untag(word: u64) -> Option<u64> {
    as_pointer(word & !3).filter(|_| word & 1 == 1)
}

/// The small integer in a word, if it is one and not negative.
pub fn small_integer(word: u64) -> Option<u32> {
    i32::try_from(word >> 32).ok().filter(|_| word as u32 == 0).map(i32::cast_unsigned)
}

/// Characters that lie one after the other in memory.
#[derive(Clone, Copy)]
pub struct Characters {
    address: u64,
    pub length: u32,
    bytes_each: u32,
}

impl Characters {
    /// So many of the characters from an index on, or fewer at the end.
    pub fn read(self, start: u32, count: u32, memory: &Remote) -> Option<Vec<u16>> {
        let count = count.min(self.length.checked_sub(start)?);
        let bytes = memory
            .bytes(self.address + u64::from(start) * u64::from(self.bytes_each), (count * self.bytes_each) as usize)?;
        Some(match self.bytes_each {
            1 => bytes.into_iter().map(u16::from).collect(),
            _ => bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect(),
        })
    }
}

/// One process's objects.
pub struct Heap<'a> {
    pub layout: &'a Layout,
    pub memory: &'a Remote,
}

impl Heap<'_> {
    /// The address and the type of the object that a word refers to.
    pub fn typed(&self, word: u64) -> Option<(u64, u16)> {
        let mut address = untag(word)?;
        let mut map = self.memory.word(address)?;
        // The collector leaves the new address of an object that it has moved in place of its map.
        if untag(map).is_none() {
            address = as_pointer(map)?;
            map = self.memory.word(address)?;
        }
        Some((address, self.memory.u16(untag(map)? + MAP_TYPE)?))
    }

    /// The address of the object that a word refers to, if it has a type.
    pub fn object(&self, word: u64, expected: u16) -> Option<u64> {
        self.one_of(word, &[expected])
    }

    /// The same, for several types.
    pub fn one_of(&self, word: u64, expected: &[u16]) -> Option<u64> {
        self.typed(word).filter(|(_, found)| expected.contains(found)).map(|(address, _)| address)
    }

    /// The address of what a function shares with its other closures.
    pub fn shared_of(&self, function: u64) -> Option<u64> {
        let (function, _) = self.typed(function).filter(|(_, found)| self.layout.function_types.contains(found))?;
        self.object(self.memory.word(function + self.layout.function_shared)?, self.layout.shared_type)
    }

    /// An item of the array of objects at an address.
    pub fn item(&self, array: u64, index: u64) -> Option<u64> {
        let length = small_integer(self.memory.word(array + ARRAY_LENGTH)?)?;
        (index < length.into()).then(|| self.memory.word(array + ARRAY_ITEMS + index * WORD))?
    }

    /// The contents of the array of bytes that a word refers to.
    pub fn bytes(&self, word: u64) -> Option<Vec<u8>> {
        let array = self.one_of(word, &self.layout.bytes_types)?;
        let length = small_integer(self.memory.word(array + ARRAY_LENGTH)?)?.min(MAX_ARRAY_BYTES);
        self.memory.bytes(array + ARRAY_ITEMS, length as usize)
    }

    /// The pieces of the string that a word refers to, in order.
    pub fn pieces(&self, word: u64) -> Option<Vec<Characters>> {
        let (mut pieces, mut pending) = (Vec::new(), vec![word]);
        // A slice's parent is one piece, so the slice applies to the next piece that is found.
        let mut slice = None;
        for _ in 0..MAX_STRING_PARTS {
            let Some(word) = pending.pop() else { return Some(pieces) };
            let (string, kind) = self.typed(word).filter(|(_, kind)| *kind < FIRST_NON_STRING)?;
            let (length, field) =
                (self.memory.u32(string + STRING_LENGTH)?, |offset| self.memory.word(string + offset));
            let address = match kind & REPRESENTATION {
                SEQUENTIAL => string + STRING_FIRST,
                EXTERNAL if kind & HAS_NO_DATA_POINTER == 0 => as_pointer(field(STRING_SECOND)?)?,
                EXTERNAL => return None,
                representation => {
                    match representation {
                        JOINED => pending.push(field(STRING_SECOND)?),
                        SLICED => slice = Some((small_integer(field(STRING_SECOND)?)?, length)),
                        _ => {}
                    }
                    pending.push(field(STRING_FIRST)?);
                    continue;
                }
            };
            let (start, length) = slice.take().unwrap_or((0, length));
            let bytes_each = if kind & ONE_BYTE != 0 { 1 } else { 2 };
            pieces.push(Characters { address: address + u64::from(start) * u64::from(bytes_each), length, bytes_each });
        }
        None
    }

    /// The string that a word refers to, as a name. A very long one is cut.
    pub fn name(&self, word: u64) -> Option<String> {
        let mut units = Vec::new();
        for piece in self.pieces(word)? {
            units.extend(piece.read(0, MAX_NAME_CHARACTERS - units.len() as u32, self.memory)?);
        }
        Some(String::from_utf16_lossy(&units))
    }
}
