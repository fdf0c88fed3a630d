//! Go's own table of functions, which stripping leaves in place: frame sizes, names, lines and inlining. Go 1.20 or later.

use binnacle_profile::Line;

use super::Source;
use super::elf::Elf;
use crate::bytes_at;

/// With the size of an instruction's step and of a pointer.
const MAGIC: [u8; 8] = [0xf1, 0xff, 0xff, 0xff, 0, 0, 1, 8];
/// In `runtime.moduledata`.
const MODULE_TEXT: u64 = 176;
const MODULE_FUNCTION_DATA: u64 = 320;
/// The fixed part of `runtime._func`, and the words of it that are read.
const FUNCTION_BYTES: u64 = 44;
const NAME: usize = 1;
const STACK_SIZES: usize = 4;
const FILES: usize = 5;
const LINES: usize = 6;
const TABLE_COUNT: usize = 7;
const UNIT: usize = 8;
const FLAGS: usize = 10;
const INLINE_INDEXES: u32 = 2;
const INLINE_TREE: u32 = 3;
const DEEPEST_INLINING: usize = 32;

#[derive(Clone, Copy)]
pub struct GoFrame {
    /// From the stack pointer to the return address.
    pub size: u64,
    pub is_outermost: bool,
    /// It moves to another stack, so only its frame pointer leads on.
    pub switches_stacks: bool,
}

/// Offsets are in the file.
pub struct Table {
    text: u64,
    count: u64,
    names: u64,
    units: u64,
    files: u64,
    values: u64,
    functions: u64,
    function_data: Option<u64>,
}

struct Function {
    offset: u64,
    words: [u32; 11],
    /// Of the address that was looked up, from the function's start.
    at: u64,
}

/// `runtime.moduledata` starts with the addresses of the table and of its names.
fn find_module(source: &Source, elf: &Elf, start: [u64; 2]) -> Option<u64> {
    let section = elf.section(".go.module").or(elf.section(".noptrdata"))?;
    let (bytes, wanted) = (source.read(section.offset, section.size)?, start.map(u64::to_le_bytes));
    (0..bytes.len())
        .step_by(8)
        .find(|at| bytes[*at..].starts_with(wanted.as_flattened()))
        .map(|at| section.offset + at as u64)
}

fn varint(bytes: &mut impl Iterator<Item = u8>) -> Option<u32> {
    let mut value = 0;
    for (byte, shift) in bytes.take(5).zip([0, 7, 14, 21, 28]) {
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

impl Table {
    pub fn read(source: &Source, elf: &Elf) -> Option<Self> {
        let section = elf.section(".gopclntab").or(elf.section(".data.rel.ro.gopclntab"))?;
        let header = source.read(section.offset, 72).filter(|header| header.starts_with(&MAGIC))?;
        let word = |index: usize| bytes_at(&header, index * 8).map(u64::from_le_bytes);
        let offset =
            |index| word(index).filter(|offset| *offset < source.length()).map(|offset| section.offset + offset);
        let module = find_module(source, elf, [section.address, section.address.wrapping_add(word(4)?)]);
        let of_module = |field| source.word(module? + field);
        Some(Self {
            // From Go 1.26 the header no longer has it.
            text: [of_module(MODULE_TEXT), word(3), elf.section(".text").map(|text| text.address)]
                .into_iter()
                .flatten()
                .find(|text| *text != 0)?,
            count: word(1).filter(|count| *count < 1 << 28)?,
            names: offset(4)?,
            units: offset(5)?,
            files: offset(6)?,
            values: offset(7)?,
            functions: offset(8)?,
            function_data: of_module(MODULE_FUNCTION_DATA)
                .and_then(|address| elf.offset_of(address))
                .filter(|offset| *offset < source.length()),
        })
    }

    fn function(&self, source: &Source, address: u64) -> Option<Function> {
        let wanted = u32::try_from(address.checked_sub(self.text)?).ok()?;
        let start = |index: u64| source.half_word(self.functions + index * 8);
        // One more entry marks the end of the last function.
        let (mut low, mut high) = (0, self.count);
        start(high).filter(|end| wanted < *end)?;
        while high - low > 1 {
            let middle = low.midpoint(high);
            *if start(middle)? <= wanted { &mut low } else { &mut high } = middle;
        }
        let offset = self.functions + u64::from(source.half_word(self.functions + low * 8 + 4)?);
        let words = zerocopy::FromBytes::read_from_bytes(&source.read(offset, FUNCTION_BYTES)?).ok()?;
        Some(Function { offset, words, at: wanted.checked_sub(start(low)?)?.into() })
    }

    /// A table is a run of steps: a change of the value, then a number of bytes of code for which it holds.
    fn value(&self, source: &Source, table: u32, at: u64) -> Option<i32> {
        let start = Some(self.values + u64::from(table)).filter(|_| table != 0)?;
        let mut bytes = (0..64).flat_map(|chunk| source.read_some(start + chunk * 1024, 1024));
        let (mut value, mut end) = (-1i32, 0);
        loop {
            let change = varint(&mut bytes).filter(|change| *change != 0 || end == 0)?;
            value = value.wrapping_add((change >> 1).cast_signed() ^ -(change & 1).cast_signed());
            end += u64::from(varint(&mut bytes)?);
            if at < end {
                return Some(value);
            }
        }
    }

    pub fn frame(&self, source: &Source, address: u64) -> Option<GoFrame> {
        let function = self.function(source, address)?;
        let [_, flags, ..] = function.words[FLAGS].to_le_bytes();
        let size = self.value(source, function.words[STACK_SIZES], function.at)?.try_into().ok()?;
        Some(GoFrame { size, is_outermost: flags & 1 != 0, switches_stacks: flags & 2 != 0 })
    }

    fn line(&self, source: &Source, function: &Function, name: u32, at: u64) -> Option<Line> {
        let number = |table: usize| u32::try_from(self.value(source, function.words[table], at)?).ok();
        let file = || {
            let slot = self.units + 4 * (u64::from(function.words[UNIT]) + u64::from(number(FILES)?));
            source.text(self.files + u64::from(source.half_word(slot)?))
        };
        Some(Line {
            function: source.text(self.names + u64::from(name))?,
            file: file().unwrap_or_default(),
            line: number(LINES).unwrap_or(0),
        })
    }

    /// The name of the function that is inlined at a place, and the place of its call.
    fn inlined(&self, source: &Source, function: &Function, at: u64) -> Option<(u32, u64)> {
        let (tables, [.., data]) = (function.words[TABLE_COUNT], function.words[FLAGS].to_le_bytes());
        let slot = |index: u64| source.half_word(function.offset + FUNCTION_BYTES + 4 * index);
        (tables > INLINE_INDEXES && u32::from(data) > INLINE_TREE).then_some(())?;
        let index = u64::try_from(self.value(source, slot(INLINE_INDEXES.into())?, at)?).ok()?;
        let tree = slot(u64::from(tables) + u64::from(INLINE_TREE)).filter(|tree| *tree != u32::MAX)?;
        let call = self.function_data? + u64::from(tree) + 16 * index;
        // Should a release move the module's field, this is unlikely to be the start of a name.
        let name = source
            .half_word(call + 4)
            .filter(|name| *name == 0 || source.read(self.names + u64::from(*name) - 1, 1) == Some(vec![0]))?;
        Some((name, source.half_word(call + 8)?.into()))
    }

    /// Inlined functions first.
    pub fn lines(&self, source: &Source, address: u64) -> Option<Vec<Line>> {
        let function = self.function(source, address)?;
        let (mut lines, mut at) = (Vec::new(), function.at);
        while let Some((name, call)) = self.inlined(source, &function, at).filter(|_| lines.len() < DEEPEST_INLINING) {
            lines.push(self.line(source, &function, name, at)?);
            at = call;
        }
        lines.push(self.line(source, &function, function.words[NAME], at)?);
        Some(lines)
    }
}
