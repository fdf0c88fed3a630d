//! Finds the generated code at an address, and the functions that an optimizing compiler has inlined there.

use super::functions::Functions;
use super::heap::{Heap, untag};
use super::positions::{SourcePosition, position_at};
use crate::arch::WORD;
use crate::bytes::{u32_at, u64_at};
use crate::interpreter::cache::Weighed;
use crate::interpreter::function::Position;

/// Instructions start at a multiple of this.
const ALIGNMENT: u64 = 32;
/// Code lies in pages of this size, which no object crosses unless it is larger.
const PAGE_BYTES: u64 = 256 << 10;
/// The search for the start of some code reads this much first, and then four times as much each time.
const FIRST_READ_BYTES: u64 = 4096;
/// The deoptimization data is one of the first fields of a description, and the table of positions follows.
const DATA_FIELDS: [u64; 2] = [8, 16];
/// An inlined call has the position of the call, and then the index of its function among the constants.
const INLINED_CALL_BYTES: usize = 16;
const MAX_INLINING_DEPTH: usize = 32;

/// A piece of generated code.
pub struct Code {
    /// The address of its first instruction.
    pub start: u64,
    /// The address of the object that describes it.
    description: u64,
}

/// Searches backwards from an address for the header of the object that holds it.
#[derive(Default)]
pub struct CodeFinder {
    /// The map that each such object starts with, once one has been found.
    map: Option<u64>,
}

impl CodeFinder {
    /// The code that holds an address. `None` for code outside V8's heap, such as WebAssembly.
    pub fn find(&mut self, address: u64, heap: &Heap<'_>) -> Option<Code> {
        let (layout, page) = (heap.layout, address / PAGE_BYTES * PAGE_BYTES);
        let mut last = (address / ALIGNMENT * ALIGNMENT).checked_sub(layout.instructions_start)?;
        let mut length = FIRST_READ_BYTES;
        while last >= page {
            let first = last - (last - page).min(length) / ALIGNMENT * ALIGNMENT;
            let bytes = heap.memory.bytes(first, (last - first + WORD) as usize)?;
            let mut headers = (0..=last - first).rev().step_by(ALIGNMENT as usize);
            if let Some(offset) =
                headers.find(|offset| self.is_header(first + offset, u64_at(&bytes, *offset as usize), heap))
            {
                let holder = first + offset;
                let description =
                    if layout.has_separate_instructions { untag(heap.memory.word(holder + WORD)?)? } else { holder };
                let (start, size) =
                    (holder + layout.instructions_start, heap.memory.u32(description + layout.instructions_size)?);
                return (address - start < size.into()).then_some(Code { start, description });
            }
            (last, length) = (first.checked_sub(ALIGNMENT)?, length * 4);
        }
        None
    }

    fn is_header(&mut self, address: u64, first_word: Option<u64>, heap: &Heap<'_>) -> bool {
        if self.map.is_some() && first_word == self.map {
            return true;
        }
        // Each isolate may have its own map, and instructions seldom look like a reference to one.
        let is_header =
            first_word.and_then(untag).is_some() && heap.object(address | 1, heap.layout.instructions_type).is_some();
        if is_header {
            self.map = first_word;
        }
        is_header
    }
}

impl Code {
    /// The field that refers to its deoptimization data, and that data. `None` if it is not optimized.
    fn optimization(&self, heap: &Heap<'_>) -> Option<(u64, u64)> {
        let in_field = |field| Some((field, heap.one_of(heap.memory.word(field)?, &heap.layout.array_types)?));
        DATA_FIELDS.into_iter().find_map(|offset| in_field(self.description + offset))
    }

    /// The functions at an address, inlined ones first. `None` if the code is not optimized.
    pub fn functions_at(&self, address: u64, functions: &mut Functions, heap: &Heap<'_>) -> Option<Vec<Position>> {
        let (layout, (field, data)) = (heap.layout, self.optimization(heap)?);
        // From V8 12.6 the data refers to its function through a wrapper.
        let outer = heap.item(data, layout.shared_index)?;
        let unwrapped = || heap.object(heap.memory.word(untag(outer)? + WORD)?, layout.shared_type);
        let outer = heap.object(outer, layout.shared_type).or_else(unwrapped)?;

        let table = heap.bytes(heap.memory.word(field + WORD)?).unwrap_or_default();
        let mut position = position_at(&table, address - self.start).unwrap_or_default();
        let mut found = Vec::new();
        while let Some(index) = position.inlined_call().filter(|_| found.len() < MAX_INLINING_DEPTH) {
            let calls = heap.bytes(heap.item(data, layout.inlined_index)?)?;
            let call = calls.get(index * INLINED_CALL_BYTES..)?;
            let inlined = match u32_at(call, 8)? {
                u32::MAX => outer,
                literal => {
                    let literals = untag(heap.item(data, layout.literals_index)?)?;
                    heap.object(heap.item(literals, literal.into())?, layout.shared_type)?
                }
            };
            found.push(functions.at(inlined, position.character(), heap)?);
            position = SourcePosition(u64_at(call, 0)?);
        }
        found.push(functions.at(outer, position.character(), heap)?);
        Some(found)
    }
}

/// A call in generated code.
pub struct CallSite {
    /// The address of the code's header after its map, and what that held. Other code there would refer to other objects.
    header: u64,
    contents: Vec<u8>,
    /// The functions that make the call, inlined ones first. Empty if the code is not optimized.
    pub functions: Vec<Position>,
}

impl CallSite {
    /// Reads the call at an address in some code.
    pub fn read(code: &Code, address: u64, functions: &mut Functions, heap: &Heap<'_>) -> Option<Self> {
        let header = code.start - heap.layout.instructions_start + WORD;
        let functions =
            if code.optimization(heap).is_some() { code.functions_at(address, functions, heap)? } else { Vec::new() };
        Some(Self { header, contents: heap.memory.bytes(header, 2 * WORD as usize)?, functions })
    }

    /// Whether other code may have taken its place.
    pub fn is_overwritten(&self, heap: &Heap<'_>) -> bool {
        heap.memory.bytes(self.header, self.contents.len()).is_some_and(|now| now != self.contents)
    }
}

impl Weighed for CallSite {
    fn heap_bytes(&self) -> usize {
        self.contents.len() + self.functions.heap_bytes()
    }
}
