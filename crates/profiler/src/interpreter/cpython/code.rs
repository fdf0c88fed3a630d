//! A code object's name, file and lines, read from its process.

use std::sync::Arc;

use binnacle_profile::Kind;

use super::layout::Layout;
use crate::abi::mix;
use crate::interpreter::cache::Weighed;
use crate::interpreter::function::{Function, Position};
use crate::process::{Remote, as_pointer};

const MAX_CHARACTERS: u64 = 1024;
const MAX_LINE_TABLE_BYTES: u64 = 1 << 16;

/// The offset of the length in a string and in a bytes object.
const LENGTH: u32 = 16;
/// The offset of the data in a bytes object.
const BYTES_DATA: u64 = 32;
/// The offset of a string's state, and the bits of it that say that its characters follow its header, and are ASCII.
const STRING_STATE: u32 = 32;
const IS_COMPACT: u64 = 32;
const IS_ASCII: u64 = 64;

/// What is kept of a code object.
pub struct Code {
    /// Its name and its file.
    pub function: Arc<Function>,
    first_line: u32,
    line_table: Vec<u8>,
}

impl Code {
    /// The fingerprint of the code object at an address, as the BPF program computes it.
    ///
    /// The name alone would not do, since every module's is the same.
    pub fn fingerprint(memory: &Remote, address: u64, layout: &Layout) -> Option<u32> {
        let name = field(memory, address, layout.walk.code_name)?;
        let file = field(memory, address, layout.walk.code_file)?;
        let lines = field(memory, address, layout.walk.code_lines)?;
        Some(mix(mix(mix(0, name), file), lines))
    }

    /// Reads the code object at an address. `None` if another object has taken the place of the one that was sampled.
    pub fn read(memory: &Remote, address: u64, sampled_fingerprint: u32, layout: &Layout) -> Option<Self> {
        if Self::fingerprint(memory, address, layout)? != sampled_fingerprint {
            return None;
        }
        let own = |offset| field(memory, address, offset);
        let name = read_string(memory, own(layout.walk.code_name)?, layout)?;
        let file = read_string(memory, own(layout.walk.code_file)?, layout)?;
        let table = own(layout.walk.code_lines)?;
        let table_bytes = field(memory, table, LENGTH)?.min(MAX_LINE_TABLE_BYTES) as usize;
        Some(Self {
            function: Function { kind: Kind::Cpython, name, file }.into(),
            first_line: own(layout.code_first_line)? as u32,
            line_table: memory.bytes(table.checked_add(BYTES_DATA)?, table_bytes)?,
        })
    }

    /// The position of the instruction at an offset from the start of the code object.
    pub(super) fn position(&self, offset: u32, layout: &Layout) -> Position {
        let place = offset.saturating_sub(layout.code_instructions);
        self.function.at(layout.line_format.line(&self.line_table, self.first_line, place))
    }
}

impl Weighed for Code {
    fn heap_bytes(&self) -> usize {
        self.function.bytes() + self.line_table.len()
    }
}

fn field(memory: &Remote, object: u64, offset: u32) -> Option<u64> {
    memory.word(as_pointer(object)? + u64::from(offset))
}

fn read_string(memory: &Remote, address: u64, layout: &Layout) -> Option<String> {
    let state = field(memory, address, STRING_STATE)?;
    let character_bytes = ((state >> 2) & 7) as usize;
    if state & IS_COMPACT == 0 || !matches!(character_bytes, 1 | 2 | 4) {
        return None;
    }
    let mut header = u64::from(layout.string_header);
    if state & IS_ASCII == 0 {
        // The header then also has the UTF-8 form and its length, and up to 3.11 a further length: 16 or 24 bytes.
        header += header - 24;
    }
    let characters = field(memory, address, LENGTH)?.min(MAX_CHARACTERS) as usize;
    let bytes = memory.bytes(address.checked_add(header)?, characters * character_bytes)?;
    Some(bytes.chunks(character_bytes).map(character).collect())
}

fn character(little_endian: &[u8]) -> char {
    let value = little_endian.iter().rev().fold(0, |value, byte| (value << 8) | u32::from(*byte));
    char::from_u32(value).unwrap_or(char::REPLACEMENT_CHARACTER)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::remote::tests::remote_with;

    const CODE: u64 = 8;

    const NAME: u64 = 1000;
    const FILE: u64 = 2000;
    const TABLE: u64 = 3000;

    /// A code object with a name in two bytes a character and an ASCII file name.
    fn memory(layout: &Layout, wide_string_header: u64) -> Remote {
        let mut memory = vec![0; 4096];
        let mut put = |address: u64, bytes: &[u8]| memory[address as usize..][..bytes.len()].copy_from_slice(bytes);
        for (address, value) in [
            (CODE + u64::from(layout.walk.code_name), NAME),
            (CODE + u64::from(layout.walk.code_file), FILE),
            (CODE + u64::from(layout.walk.code_lines), TABLE),
            (CODE + u64::from(layout.code_first_line), 7),
            (NAME + u64::from(LENGTH), 2),
            (NAME + u64::from(STRING_STATE), IS_COMPACT | (2 << 2)),
            (FILE + u64::from(LENGTH), 4),
            (FILE + u64::from(STRING_STATE), IS_COMPACT | IS_ASCII | (1 << 2)),
            (TABLE + u64::from(LENGTH), 6),
        ] {
            put(address, &value.to_le_bytes());
        }
        put(NAME + wide_string_header, &[0xbb, 0x03, b'x', 0]);
        put(FILE + u64::from(layout.string_header), b"a.py");
        // One instruction on the first line, and one two lines on.
        put(TABLE + BYTES_DATA, &[0x80 | (10 << 3), 0, 0, 0x80 | (12 << 3), 0, 0]);
        remote_with(&[(0, &memory)])
    }

    #[test]
    fn a_code_object_is_read_only_while_it_is_the_one_that_was_sampled() {
        for (minor, wide_string_header) in [(11, 72), (12, 56)] {
            let layout = Layout::of(minor, 0, &Remote::of(0, 0)).unwrap();
            let memory = memory(&layout, wide_string_header);
            let fingerprint = mix(mix(mix(0, NAME), FILE), TABLE);
            assert!(Code::read(&memory, CODE, fingerprint + 1, &layout).is_none());

            let code = Code::read(&memory, CODE, fingerprint, &layout).unwrap();
            assert_eq!((code.function.name.as_str(), code.function.file.as_str()), ("λx", "a.py"));
            let lines = [0, 2].map(|offset| code.position(layout.code_instructions + offset, &layout).line);
            assert_eq!(lines, [7, 9], "3.{minor}");
        }
    }
}
