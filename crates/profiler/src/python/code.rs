//! A code object's name, file and lines, read from its process.

use super::{CodeLayout, Memory};
use crate::sample::PythonFrame;

const LONGEST_TEXT: u64 = 1024;
const LINE_TABLE_BYTES: u64 = 1 << 16;
/// In a string and in a bytes object.
const LENGTH: u32 = 16;
const STRING_STATE: u32 = 32;
const BYTES_DATA: u64 = 32;

pub struct Code {
    pub name: String,
    pub file: String,
    first_line: u32,
    line_table: Vec<u8>,
}

fn text(memory: &Memory, string: u64, header: u32) -> Option<String> {
    let state = memory.word(string, STRING_STATE)?;
    let (width, is_compact, is_ascii) = ((state >> 2 & 7) as usize, state & 32 != 0, state & 64 != 0);
    (is_compact && matches!(width, 1 | 2 | 4)).then_some(())?;
    // Other strings also hold their UTF-8 form, and in 3.11 a further length.
    let start = u64::from(header) + if is_ascii { 0 } else { u64::from(header) - 24 };
    let bytes =
        memory.read(string.checked_add(start)?, memory.word(string, LENGTH)?.min(LONGEST_TEXT) as usize * width)?;
    let character =
        |unit: &[u8]| char::from_u32(unit.iter().rev().fold(0, |value, byte| value << 8 | u32::from(*byte)));
    Some(bytes.chunks(width).map(|unit| character(unit).unwrap_or(char::REPLACEMENT_CHARACTER)).collect())
}

/// The line of an instruction, by the location table of CPython's `InternalDocs/code_objects.md`. 0 if it has none.
pub fn line_at(table: &[u8], first_line: u32, instruction: u32) -> u32 {
    let (mut line, mut end) = (first_line, 0u32);
    // Only an entry's first byte has the top bit.
    for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
        let form = entry[0] >> 3 & 15;
        let change = match form {
            10..=12 => i32::from(form) - 10,
            13 | 14 => {
                let length = entry[1..].iter().take(5).position(|byte| byte & 64 == 0).map_or(0, |last| last + 1);
                let value = entry[1..=length].iter().rev().fold(0, |value, byte| value << 6 | i32::from(byte & 63));
                if value & 1 == 0 { value >> 1 } else { -(value >> 1) }
            }
            _ => 0,
        };
        line = line.wrapping_add_signed(change);
        end = end.saturating_add(u32::from(entry[0] & 7) + 1);
        if instruction < end {
            return if form == 15 { 0 } else { line };
        }
    }
    0
}

impl Code {
    /// As the BPF program makes it. The name alone would not do, since every module's is the same.
    pub fn fingerprint(memory: &Memory, code: u64, layout: &CodeLayout) -> Option<u32> {
        let field = |offset| memory.word(code, offset);
        Some(field(layout.name)?.wrapping_add(field(layout.file)? << 1).wrapping_add(field(layout.lines)? << 2) as u32)
    }

    pub fn read(memory: &Memory, frame: &PythonFrame, layout: &CodeLayout) -> Option<Self> {
        Self::fingerprint(memory, frame.code, layout).filter(|now| *now == frame.fingerprint)?;
        let field = |offset| memory.word(frame.code, offset);
        let (name, file, table) = (field(layout.name)?, field(layout.file)?, field(layout.lines)?);
        let table_bytes = memory.word(table, LENGTH)?.min(LINE_TABLE_BYTES) as usize;
        Some(Self {
            name: text(memory, name, layout.string)?,
            file: text(memory, file, layout.string)?,
            first_line: field(layout.first_line)? as u32,
            line_table: memory.read(table.checked_add(BYTES_DATA)?, table_bytes)?,
        })
    }

    pub(super) fn line(&self, instruction: u32) -> u32 {
        line_at(&self.line_table, self.first_line, instruction)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.name.len() + self.file.len() + self.line_table.len() + 256
    }
}
