//! A Java method's name, file and lines.

use std::sync::Arc;

use binnacle_profile::Kind;

use super::layout::{Layout, MethodLayout, SourceFile};
use super::numbers;
use crate::arch::WORD;
use crate::interpreter::cache::{Cache, Weighed};
use crate::interpreter::function::{Function, Position};
use crate::process::{Remote, as_pointer};

const HAS_LINES: u8 = 1;
const MAX_NAME_BYTES: u16 = 4096;
const MAX_LINES: usize = 16384;

/// What is kept of a method.
pub struct Method {
    function: Arc<Function>,
    /// The address of its bytecode.
    bytecode: u64,
    lines: Vec<LineStart>,
}

#[derive(Debug, PartialEq)]
struct LineStart {
    bytecode_index: u16,
    line: u16,
}

/// A method's address, and what tells it from one of a later class at that address.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    constant_part: u64,
    pool: u64,
    /// The size of its code, and the indexes of its name and its signature.
    indexes: u64,
}

/// The methods that have been read from one process.
#[derive(Default)]
pub struct Methods(Cache<Key, Method>);

impl Methods {
    /// The method at an address.
    pub fn get(&mut self, address: u64, layout: &Layout, memory: &Remote) -> Option<&Method> {
        let constant_part = memory.pointer(as_pointer(address)? + layout.method.constant_part)?;
        let pool = memory.pointer(constant_part + layout.method.pool)?;
        let key = Key { constant_part, pool, indexes: memory.word(constant_part + layout.method.code_bytes)? };
        self.0.get_or_read(key, || Method::read(constant_part, pool, layout, memory))
    }

    /// Roughly the memory that they take.
    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }
}

impl Method {
    fn read(constant_part: u64, pool: u64, layout: &Layout, memory: &Remote) -> Option<Self> {
        let offsets = &layout.method;
        let class = memory.pointer(pool + offsets.pool_class)?;
        let constant = |index_field| {
            let entry = pool + offsets.pool_entries + u64::from(memory.u16(index_field)?) * WORD;
            read_symbol(memory.pointer(entry)? & !1, offsets, memory)
        };
        let class_name = read_symbol(memory.pointer(class + offsets.class_name)?, offsets, memory)?;
        let name = format!("{}.{}", stable_name(&class_name), constant(constant_part + offsets.name_index)?);
        let file = constant(match offsets.source_file {
            SourceFile::InPool(field) => pool + field,
            SourceFile::InClass(field) => class + field,
        });

        let bytecode = constant_part + offsets.bytecode;
        let table = bytecode + u64::from(memory.u16(constant_part + offsets.code_bytes)?);
        let has_lines = memory.u8(constant_part + offsets.flags)? & HAS_LINES != 0;
        let table = (table..).map_while(|address| memory.u8(address).filter(|_| has_lines));
        let function = Function { kind: Kind::Jvm, name, file: file.unwrap_or_default() };
        Some(Self { function: function.into(), bytecode, lines: read_lines(table, layout.packed_excess) })
    }

    /// The position of the bytecode at an address.
    pub fn at_address(&self, address: u64) -> Position {
        self.at_index(u16::try_from(address.wrapping_sub(self.bytecode)).unwrap_or(0))
    }

    /// The position of the bytecode with an index.
    pub fn at_index(&self, index: u16) -> Position {
        let started = self.lines.iter().filter(|start| start.bytecode_index <= index);
        self.function.at(started.max_by_key(|start| start.bytecode_index).map_or(0, |start| start.line.into()))
    }
}

impl Weighed for Method {
    fn heap_bytes(&self) -> usize {
        self.function.bytes() + size_of_val(&self.lines[..])
    }
}

/// A name in a class file. What has a control character is something else, such as a slot of a frame that is not built yet.
fn read_symbol(symbol: u64, layout: &MethodLayout, memory: &Remote) -> Option<String> {
    let length = memory.u16(symbol + layout.symbol_length).filter(|length| *length <= MAX_NAME_BYTES)?;
    let bytes = memory.bytes(symbol + layout.symbol_text, length.into())?;
    let text = cesu8::from_java_cesu8(&bytes).ok()?;
    (!text.is_empty() && !text.contains(char::is_control)).then(|| text.into())
}

/// A class's name with dots, and without the address or the serial number that a generated class has in each run.
fn stable_name(class: &str) -> String {
    const LAMBDA: &str = "$$Lambda";
    let end = class.find(LAMBDA).map(|start| start + LAMBDA.len()).or(class.find("+0x")).or(class.find("/0x"));
    class[..end.unwrap_or(class.len())].replace('/', ".")
}

/// Each byte has a step in the bytecode in five bits and one in the lines in three. Larger steps follow an escape.
fn read_lines(mut table: impl Iterator<Item = u8>, excess: u8) -> Vec<LineStart> {
    let (mut bytecode_index, mut line) = (0u16, 0u16);
    let next = || {
        let steps = match table.next()? {
            0 => return None,
            0xff => (numbers::signed(&mut table, excess)?, numbers::signed(&mut table, excess)?),
            both => ((both >> 3).into(), (both & 7).into()),
        };
        bytecode_index = bytecode_index.wrapping_add(steps.0 as u16);
        line = line.wrapping_add(steps.1 as u16);
        Some(LineStart { bytecode_index, line })
    };
    std::iter::from_fn(next).take(MAX_LINES).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generated_class_has_the_same_name_in_every_run() {
        for (class, expected) in [
            ("shop/Cart$Item", "shop.Cart$Item"),
            ("shop/Cart$$Lambda$14", "shop.Cart$$Lambda"),
            ("shop/Cart$$Lambda+0x00007f2c4c000a08", "shop.Cart$$Lambda"),
            ("java/lang/invoke/LambdaForm$MH+0x0000000801001000", "java.lang.invoke.LambdaForm$MH"),
        ] {
            assert_eq!(stable_name(class), expected);
        }
    }

    #[test]
    fn lines_move_by_small_steps_and_by_escaped_ones() {
        let lines = read_lines([0xff, 0, 80, (4 << 3) | 1, 0xff, 6, 3, 0, 9].into_iter(), 0);
        assert_eq!(lines, [(0, 40), (4, 41), (7, 39)].map(|(bytecode_index, line)| LineStart { bytecode_index, line }));
    }
}
