//! The names, files and lines of JavaScript functions.

use binnacle_profile::Kind;

use super::heap::{Heap, small_integer};
use super::positions::position_at;
use super::scripts::{self, Scripts};
use crate::arch::WORD;
use crate::interpreter::cache::{Cache, Weighed};
use crate::interpreter::function::{Function, Position};

/// In a scope, by index: its flags and its number of variables. From V8 12.9 the function's start follows those.
const SCOPE_FLAGS: u64 = 0;
const SCOPE_VARIABLE_COUNT: u64 = 2;
const SCOPE_START: u64 = 3;
const HAS_INFERRED_NAME: u32 = 1 << 14;
/// From this many variables on, a scope has one table in place of their names.
const MAX_INLINE_NAMES: u64 = 75;

/// What all closures of a function share, and what tells that from a later object at its address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    shared: u64,
    name: u64,
    script: u64,
}

/// A place in a function.
#[derive(PartialEq, Eq, Hash)]
enum Place {
    Character(u32),
    Bytecode(u32),
}

impl Weighed for Position {
    fn heap_bytes(&self) -> usize {
        self.function.bytes()
    }
}

impl Weighed for u32 {
    fn heap_bytes(&self) -> usize {
        0
    }
}

/// The functions that have been read from one process.
#[derive(Default)]
pub struct Functions {
    /// Each is at its first line.
    starts: Cache<Key, Position>,
    lines: Cache<(Key, Place), u32>,
    scripts: Scripts,
}

impl Key {
    fn of(shared: u64, heap: &Heap<'_>) -> Option<Self> {
        let field = |offset| heap.memory.word(shared + offset);
        Some(Self { shared, name: field(heap.layout.shared_name)?, script: field(heap.layout.shared_script)? })
    }

    fn script(&self, heap: &Heap<'_>) -> Option<u64> {
        heap.object(self.script, heap.layout.script_type)
    }
}

impl Functions {
    /// The position of a character in a function, or else that of the function's start.
    pub fn at(&mut self, shared: u64, character: Option<u32>, heap: &Heap<'_>) -> Option<Position> {
        self.position(Key::of(shared, heap)?, character.map(Place::Character), || character, heap)
    }

    /// The position of a frame's place in its bytecode. Without a table of positions, it is the function's start.
    pub fn in_bytecode(&mut self, shared: u64, bytecode: u64, place: u32, heap: &Heap<'_>) -> Option<Position> {
        let character = || {
            // The place counts from the reference to the bytecode, and the table from its first instruction.
            let offset = (u64::from(place) + 1).checked_sub(heap.layout.bytecode_start)?;
            position_at(&heap.bytes(heap.memory.word(bytecode + heap.layout.bytecode_positions)?)?, offset)?.character()
        };
        self.position(Key::of(shared, heap)?, Some(Place::Bytecode(place)), character, heap)
    }

    fn position(
        &mut self,
        key: Key,
        place: Option<Place>,
        character: impl FnOnce() -> Option<u32>,
        heap: &Heap<'_>,
    ) -> Option<Position> {
        let start = self.starts.get_or_read(key, || read_start(key, &mut self.scripts, heap))?;
        let read_line = || self.scripts.line(key.script(heap)?, character()?, heap);
        let line = place.and_then(|place| self.lines.get_or_read((key, place), read_line));
        Some(start.function.at(line.copied().unwrap_or(start.line)))
    }

    /// Roughly the memory that they take.
    pub fn bytes(&self) -> usize {
        self.starts.bytes() + self.lines.bytes() + self.scripts.bytes()
    }
}

/// A function's name and first line. One that has been compiled has both in its scope.
fn read_start(key: Key, scripts: &mut Scripts, heap: &Heap<'_>) -> Option<Position> {
    let (name, start) = match heap.object(key.name, heap.layout.scope_type) {
        Some(scope) => read_scope(scope, heap)?,
        None => (Some(heap.name(key.name)?), None),
    };
    let script = key.script(heap);
    let file = script.and_then(|script| heap.name(heap.memory.word(script + scripts::NAME)?));
    let function =
        Function { kind: Kind::V8js, name: name.unwrap_or("(anonymous)".into()), file: file.unwrap_or_default() };
    let line = script.zip(start).and_then(|(script, start)| scripts.line(script, start, heap));
    Some(Position { function: function.into(), line: line.unwrap_or(0) })
}

/// The name and the first character of a scope's function. Its parts are those of `objects/scope-info.tq`.
fn read_scope(scope: u64, heap: &Heap<'_>) -> Option<(Option<String>, Option<u32>)> {
    let item = |index: u64| heap.memory.word(scope + (index + 1) * WORD);
    let has_fixed_start = heap.layout.scope_variables > SCOPE_START;
    let flags = if has_fixed_start { item(SCOPE_FLAGS)? as u32 } else { small_integer(item(SCOPE_FLAGS)?)? };
    let variables = u64::from(small_integer(item(SCOPE_VARIABLE_COUNT)?)?);
    let names = if variables < MAX_INLINE_NAMES { variables } else { 1 };
    // After the variables come the function's name, its slot, and the name that V8 has inferred for an anonymous one.
    let own_name = heap.layout.scope_variables + names + variables;
    let inferred_name = (flags & HAS_INFERRED_NAME != 0).then_some(own_name + 2);
    let start = if has_fixed_start { SCOPE_START } else { inferred_name.map_or(own_name + 2, |index| index + 1) };
    let mut names = [Some(own_name), inferred_name].into_iter().filter_map(|index| heap.name(item(index?)?));
    Some((names.find(|name| !name.is_empty()), small_integer(item(start)?)))
}
