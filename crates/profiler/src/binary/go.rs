//! Go's own table of functions, which stripping leaves in place: frame sizes, names, lines and inlining. Go 1.20 or later.

use binnacle_profile::Line;
use zerocopy::FromBytes;

use super::elf::Elf;
use super::source::Source;
use crate::arch::{INSTRUCTION_UNIT, WORD};
use crate::bytes::partition_point;

const MAGIC: [u8; 8] = [0xf1, 0xff, 0xff, 0xff, 0, 0, INSTRUCTION_UNIT, WORD as u8];
const MAX_FUNCTIONS: u64 = 1 << 28;
const MAX_INLINING_DEPTH: usize = 32;
/// A table of values is read in pieces of this size, and only so many of them.
const PIECE_BYTES: u64 = 1024;
const MAX_PIECES: u64 = 64;

/// The offsets of `text` and `gofunc` in `runtime.moduledata`. Go 1.27 has moved the second.
const MODULE_TEXT: u64 = 176;
const MODULE_FUNCTION_DATA: u64 = 320;
const MODULE_FUNCTION_DATA_1_27: u64 = 344;
/// An entry in the list of functions has the function's start, and the offset of its record.
const LIST_ENTRY_BYTES: u64 = 8;
/// The index of `PCDATA_InlTreeIndex` among a function's tables, and of `FUNCDATA_InlTree` among its data.
const INLINE_INDEXES: u32 = 2;
const INLINE_TREE: u8 = 3;
/// The size of `runtime.inlinedCall`, and the offsets of its `nameOff` and `parentPc`.
const INLINED_CALL_BYTES: u64 = 16;
const INLINED_NAME: u64 = 4;
const INLINED_CALL_SITE: u64 = 8;
/// `FuncFlagTopFrame` and `FuncFlagSPWrite`.
const FLAG_OUTERMOST: u8 = 1;
const FLAG_SWITCHES_STACKS: u8 = 2;

/// `runtime.pcHeader`. Its offsets count from its own start.
#[derive(FromBytes)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    function_count: u64,
    _file_count: u64,
    text: u64,
    names: u64,
    units: u64,
    files: u64,
    values: u64,
    functions: u64,
}

/// The fixed part of `runtime._func`. The offsets of its tables, and then those of its data, follow it.
#[derive(FromBytes)]
#[repr(C)]
struct FunctionRecord {
    _start: u32,
    name: u32,
    _arguments: u32,
    _defer_return: u32,
    frame_sizes: u32,
    files: u32,
    lines: u32,
    table_count: u32,
    unit: u32,
    _start_line: u32,
    _id: u8,
    flags: u8,
    _padding: u8,
    data_count: u8,
}

/// What Go's table says of a frame.
#[derive(Clone, Copy)]
pub struct GoFrame {
    /// The bytes by which the function has moved the stack pointer.
    pub size: u64,
    /// Whether it is the first function of a goroutine or a thread.
    pub is_outermost: bool,
    /// Whether it moves to another stack, so that only its frame pointer leads on.
    pub switches_stacks: bool,
    /// What it does there for a goroutine that waits meanwhile, if it does.
    pub errand: Option<Errand>,
}

/// Why a goroutine has left its own stack for its thread's.
#[derive(Clone, Copy)]
pub enum Errand {
    /// A function needs more stack, before it has made its frame.
    GrowStack,
    /// It calls C code, or a part of the runtime that needs a large stack.
    Call,
}

/// Where the parts of one file's table are. All but the first two fields are offsets in the file.
pub struct Table {
    /// The address that functions' starts count from.
    text: u64,
    function_count: u64,
    names: u64,
    units: u64,
    files: u64,
    values: u64,
    functions: u64,
    function_data: Option<u64>,
}

/// The function at an address.
struct Function {
    record: FunctionRecord,
    /// The record's offset in the file.
    record_offset: u64,
    /// The distance of the address from the function's start.
    position: u64,
}

/// A call that the compiler has inlined.
struct InlinedCall {
    /// The offset of the callee's name.
    name: u32,
    /// The position of the call in the outer function.
    position: u64,
}

fn read_struct<T: FromBytes>(source: &Source, offset: u64) -> Option<T> {
    T::read_from_bytes(&source.read(offset, size_of::<T>() as u64)?).ok()
}

/// The offset of `runtime.moduledata`, which starts with the addresses of the table and of its names.
fn find_module(source: &Source, elf: &Elf, table_address: u64, names_address: u64) -> Option<u64> {
    let section = elf.section(".go.module").or(elf.section(".noptrdata"))?;
    let bytes = source.read(section.offset, section.size)?;
    let wanted = [table_address, names_address].map(u64::to_le_bytes);
    let found = (0..bytes.len()).step_by(WORD as usize).find(|at| bytes[*at..].starts_with(wanted.as_flattened()))?;
    Some(section.offset + found as u64)
}

fn read_varint(bytes: &mut impl Iterator<Item = u8>) -> Option<u32> {
    let mut value = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = bytes.next()?;
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

/// The value at a position in a function. A table is a run of steps: a change of the value, then its bytes of code.
fn value_at(mut table: impl Iterator<Item = u8>, position: u64) -> Option<i32> {
    let mut value = -1i32;
    let mut end = 0;
    loop {
        let zigzag = read_varint(&mut table)?;
        // A change of zero ends the table, except as its first step.
        if zigzag == 0 && end != 0 {
            return None;
        }
        value = value.wrapping_add((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed());
        end += u64::from(read_varint(&mut table)?) * u64::from(INSTRUCTION_UNIT);
        if position < end {
            return Some(value);
        }
    }
}

impl Table {
    /// Finds the table. `None` if the file has none, or one of an unknown version.
    pub fn read(source: &Source, elf: &Elf) -> Option<Self> {
        let section = elf.section(".gopclntab").or(elf.section(".data.rel.ro.gopclntab"))?;
        let header: Header = read_struct(source, section.offset)?;
        if header.magic != MAGIC || header.function_count >= MAX_FUNCTIONS {
            return None;
        }
        let in_file = |offset: u64| (offset < source.length()).then(|| section.offset + offset);
        let module = find_module(source, elf, section.address, section.address.wrapping_add(header.names));
        let module_field = |field| source.u64_at(module? + field);
        // From Go 1.26 the header has a zero for the start of the text.
        let texts = [module_field(MODULE_TEXT), Some(header.text), elf.section(".text").map(|text| text.address)];
        // From Go 1.26 the functions' data is in the table's section, which tells the newer place from the older.
        let is_in_section = |address: &u64| address.wrapping_sub(section.address) < section.size;
        let in_newer_place = module_field(MODULE_FUNCTION_DATA_1_27).filter(is_in_section);
        let function_data =
            in_newer_place.or(module_field(MODULE_FUNCTION_DATA)).and_then(|address| elf.offset_of(address));
        Some(Self {
            text: texts.into_iter().flatten().find(|text| *text != 0)?,
            function_count: header.function_count,
            names: in_file(header.names)?,
            units: in_file(header.units)?,
            files: in_file(header.files)?,
            values: in_file(header.values)?,
            functions: in_file(header.functions)?,
            function_data: function_data.filter(|offset| *offset < source.length()),
        })
    }

    /// Searches the list of functions in the file.
    fn function(&self, source: &Source, address: u64) -> Option<Function> {
        let wanted = u32::try_from(address.checked_sub(self.text)?).ok()?;
        let entry = |index: u64| self.functions + index * LIST_ENTRY_BYTES;
        let start = |index: u64| source.u32_at(entry(index));
        // One more entry marks the end of the last function.
        if wanted >= start(self.function_count)? {
            return None;
        }
        let index = partition_point(self.function_count, |index| Some(start(index)? <= wanted))?.checked_sub(1)?;
        let record_offset = self.functions + u64::from(source.u32_at(entry(index) + 4)?);
        let position = wanted.checked_sub(start(index)?)?.into();
        Some(Function { record: read_struct(source, record_offset)?, record_offset, position })
    }

    /// The value that one of a function's tables has at a position. A table at offset 0 is absent.
    fn value(&self, source: &Source, table: u32, position: u64) -> Option<u32> {
        if table == 0 {
            return None;
        }
        let start = self.values + u64::from(table);
        let bytes =
            (0..MAX_PIECES).flat_map(|piece| source.read_up_to(start + piece * PIECE_BYTES, PIECE_BYTES as usize));
        value_at(bytes, position)?.try_into().ok()
    }

    /// The frame at an address. `None` if it is not in Go code.
    pub fn frame(&self, source: &Source, address: u64) -> Option<GoFrame> {
        let Function { record, position, .. } = self.function(source, address)?;
        let switches_stacks = record.flags & FLAG_SWITCHES_STACKS != 0;
        let name = if switches_stacks { source.text_at(self.names + u64::from(record.name)) } else { None };
        Some(GoFrame {
            size: self.value(source, record.frame_sizes, position)?.into(),
            is_outermost: record.flags & FLAG_OUTERMOST != 0,
            switches_stacks,
            errand: match name.as_deref() {
                Some("runtime.morestack") => Some(Errand::GrowStack),
                Some("runtime.asmcgocall" | "runtime.systemstack") => Some(Errand::Call),
                _ => None,
            },
        })
    }

    fn file(&self, source: &Source, record: &FunctionRecord, position: u64) -> Option<String> {
        let index = u64::from(record.unit) + u64::from(self.value(source, record.files, position)?);
        let name = source.u32_at(self.units + 4 * index)?;
        source.text_at(self.files + u64::from(name))
    }

    fn line(&self, source: &Source, record: &FunctionRecord, name: u32, position: u64) -> Option<Line> {
        Some(Line {
            function: source.text_at(self.names + u64::from(name))?,
            file: self.file(source, record, position).unwrap_or_default(),
            line: self.value(source, record.lines, position).unwrap_or(0),
        })
    }

    /// The innermost call that is inlined at a position in a function.
    fn inlined_call(&self, source: &Source, function: &Function, position: u64) -> Option<InlinedCall> {
        let record = &function.record;
        if record.table_count <= INLINE_INDEXES || record.data_count <= INLINE_TREE {
            return None;
        }
        let slots = function.record_offset + size_of::<FunctionRecord>() as u64;
        let slot = |index: u64| source.u32_at(slots + 4 * index);
        let index = self.value(source, slot(INLINE_INDEXES.into())?, position)?;
        let tree = slot(u64::from(record.table_count) + u64::from(INLINE_TREE)).filter(|tree| *tree != u32::MAX)?;
        let call = self.function_data? + u64::from(tree) + INLINED_CALL_BYTES * u64::from(index);
        // Should a release move the module's field, what is read here is unlikely to be the start of a name.
        let name = source.u32_at(call + INLINED_NAME).filter(|name| self.starts_a_name(source, *name))?;
        Some(InlinedCall { name, position: source.u32_at(call + INLINED_CALL_SITE)?.into() })
    }

    fn starts_a_name(&self, source: &Source, offset: u32) -> bool {
        offset == 0 || source.read(self.names + u64::from(offset) - 1, 1).is_some_and(|before| before == [0])
    }

    /// The names of an address, inlined functions first. `None` if it is not in Go code.
    pub fn lines(&self, source: &Source, address: u64) -> Option<Vec<Line>> {
        let function = self.function(source, address)?;
        let mut lines = Vec::new();
        let mut position = function.position;
        while lines.len() < MAX_INLINING_DEPTH
            && let Some(call) = self.inlined_call(source, &function, position)
        {
            lines.push(self.line(source, &function.record, call.name, position)?);
            position = call.position;
        }
        lines.push(self.line(source, &function.record, function.record.name, position)?);
        Some(lines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_gives_each_stretch_of_code_its_value() {
        // From -1: plus 1 for 4 bytes, plus 200 for 2 bytes, and minus 200 for 1 byte.
        let table = [2, 4, 0x90, 3, 2, 0x8f, 3, 1, 0];
        for (position, expected) in
            [(0, Some(0)), (3, Some(0)), (4, Some(200)), (5, Some(200)), (6, Some(0)), (7, None)]
        {
            assert_eq!(value_at(table.into_iter(), position), expected, "{position}");
        }
    }
}
