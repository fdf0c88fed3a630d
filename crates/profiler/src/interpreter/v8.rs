//! V8, in Node.js 18 to 24. Its frames are on the native stack, and are linked by frame pointers.
//!
//! An optimized frame is named from its code, which says what was inlined. Any other is named from the function that the
//! frame holds. The garbage collector moves objects, so each is checked to have the expected type.

mod code;
mod functions;
mod heap;
mod layout;
mod positions;
mod scripts;

use std::sync::Arc;

use binnacle_profile::Kind;

use self::code::{CallSite, CodeFinder};
use self::functions::Functions;
use self::heap::Heap;
use self::layout::Layout;
use super::cache::Cache;
use super::function::{Function, Position};
use super::runtime_file::RuntimeFile;
use super::traits::{Attached, JitStep, Refusal};
use crate::arch::{FRAME_POINTER, INSTRUCTION_POINTER, IS_ARM64, Registers, STACK_POINTER};
use crate::binary::{Point, Reach, Step};
use crate::process::Place;
use crate::unwind::{Cursor, Thread};

/// In a frame, in words below the frame pointer: its context or else a number for its kind, its function, and in a frame
/// that is not optimized its bytecode and its place in that.
const FRAME_CONTEXT: u64 = 1;
const FRAME_FUNCTION: u64 = 2;
const FRAME_BYTECODE: u64 = 4;
const FRAME_PLACE: u64 = 5;
/// Generated code has built its frame after this many bytes.
const PROLOGUE_BYTES: u64 = 64;
/// On arm64, the frame through which C++ enters JavaScript has the preserved registers above its frame pointer.
const ENTRY_FRAME_TOP: u64 = if IS_ARM64 { 160 } else { 16 };

/// Attaches to a V8. All that is needed is in its file.
pub fn attach(file: &RuntimeFile<'_>) -> Result<Box<dyn Attached>, Refusal> {
    let (18..=24, _) = file.version()? else { return Err(Refusal::Unsupported) };
    Ok(Box::new(V8 {
        layout: Layout::read(file).ok_or(Refusal::Unsupported)?,
        path: file.binary.path.clone(),
        finder: CodeFinder::default(),
        functions: Functions::default(),
        call_sites: Cache::default(),
        stub: Function::named(Kind::V8js, "[V8 stub]"),
        unread: Function::unread("JavaScript"),
    }))
}

struct V8 {
    layout: Layout,
    /// The path of V8's file.
    path: String,
    finder: CodeFinder,
    functions: Functions,
    /// By return address.
    call_sites: Cache<u64, CallSite>,
    /// What stands for generated code that is no function, such as a regular expression's.
    stub: Arc<Function>,
    unread: Arc<Function>,
}

impl Attached for V8 {
    fn step(&mut self, cursor: &Cursor, thread: &Thread<'_>) -> Option<JitStep> {
        match thread.image.place(cursor.point.address()) {
            Place::Generated => Some(self.leave_generated(cursor, thread)),
            // V8's built-in code, with the interpreter, is the part of its file that has no unwind table.
            Place::File(binary, address) if binary.path == self.path && !binary.has_table_for(address) => {
                let mut derived = None;
                if let Point::Interrupted(_) = cursor.point
                    && let Step::Derived(row) = binary.step(Point::Interrupted(address))
                {
                    derived = row.caller(&cursor.registers, thread.stack);
                }
                Some(self.leave_built_in(derived, cursor, thread))
            }
            Place::File(..) | Place::Unknown => None,
        }
    }

    fn cached_bytes(&self) -> usize {
        self.functions.bytes() + self.call_sites.bytes()
    }
}

impl V8 {
    fn leave_built_in(&mut self, derived: Option<Registers>, cursor: &Cursor, thread: &Thread<'_>) -> JitStep {
        if let Some(caller) = if_frameless(derived, cursor, thread) {
            return JitStep { caller: Some(caller), functions: Vec::new() };
        }
        let heap = Heap { layout: &self.layout, memory: thread.memory };
        // Built-in functions have symbols. Only the interpreter's frames have bytecode.
        let bytecode = thread.frame_slot(FRAME_BYTECODE, cursor).filter(|_| runs_function(cursor, thread));
        let functions = match bytecode.and_then(|bytecode| heap.object(bytecode, heap.layout.bytecode_type)) {
            Some(bytecode) => {
                let place = thread.frame_slot(FRAME_PLACE, cursor).and_then(heap::small_integer).unwrap_or(0);
                let shared = thread.frame_slot(FRAME_FUNCTION, cursor).and_then(|function| heap.shared_of(function));
                let position = shared.and_then(|shared| self.functions.in_bytecode(shared, bytecode, place, &heap));
                vec![position.unwrap_or(self.unread.at(0))]
            }
            None => Vec::new(),
        };
        JitStep { caller: self.caller(cursor, thread), functions }
    }

    fn leave_generated(&mut self, cursor: &Cursor, thread: &Thread<'_>) -> JitStep {
        let heap = Heap { layout: &self.layout, memory: thread.memory };
        let address = cursor.point.address();
        let (frameless, optimized) = match cursor.point {
            Point::Calling(_) if !runs_function(cursor, thread) => (None, None),
            Point::Calling(return_address) => {
                self.call_sites.forget_if(&return_address, |site| site.is_overwritten(&heap));
                let read = || CallSite::read(&self.finder.find(address, &heap)?, address, &mut self.functions, &heap);
                (None, self.call_sites.get_or_read(return_address, read).map(|site| site.functions.clone()))
            }
            Point::Interrupted(_) => {
                let code = self.finder.find(address, &heap);
                let is_in_prologue = code.as_ref().is_some_and(|code| address - code.start < PROLOGUE_BYTES);
                let derived =
                    thread.derived_caller(cursor, if is_in_prologue { Reach::Function } else { Reach::Epilogue });
                (
                    if_frameless(derived, cursor, thread),
                    code.and_then(|code| code.functions_at(address, &mut self.functions, &heap)),
                )
            }
        };
        let functions = match optimized.filter(|functions| !functions.is_empty()) {
            Some(functions) => functions,
            None if frameless.is_none() && runs_function(cursor, thread) => {
                vec![self.function_of_frame(cursor, thread)]
            }
            None => vec![self.stub.at(0)],
        };
        JitStep { caller: frameless.or_else(|| self.caller(cursor, thread)), functions }
    }

    /// The function that a frame holds, at its first line.
    fn function_of_frame(&mut self, cursor: &Cursor, thread: &Thread<'_>) -> Position {
        let heap = Heap { layout: &self.layout, memory: thread.memory };
        let held = thread.frame_slot(FRAME_FUNCTION, cursor);
        match held.and_then(|function| heap.shared_of(function)) {
            Some(shared) => self.functions.at(shared, None, &heap).unwrap_or(self.unread.at(0)),
            None => self.unread.at(0),
        }
    }

    fn caller(&self, cursor: &Cursor, thread: &Thread<'_>) -> Option<Registers> {
        let mut caller = thread.linked_caller(cursor)?;
        if let Place::File(binary, address) =
            thread.image.likely_place(thread.code_address(caller[INSTRUCTION_POINTER]?))
            && binary.has_table_for(address)
            && !runs_function(cursor, thread)
        {
            caller[STACK_POINTER] = cursor.registers[FRAME_POINTER]?.checked_add(ENTRY_FRAME_TOP);
        }
        Some(caller)
    }
}

/// Whether the frame at the frame pointer is a function's, and not a stub's.
fn runs_function(cursor: &Cursor, thread: &Thread<'_>) -> bool {
    [FRAME_CONTEXT, FRAME_FUNCTION]
        .into_iter()
        .all(|words| thread.frame_slot(words, cursor).and_then(heap::untag).is_some())
}

/// The caller that was derived from some code, if that shows that the frame pointer is still the caller's own.
fn if_frameless(derived: Option<Registers>, cursor: &Cursor, thread: &Thread<'_>) -> Option<Registers> {
    thread.checked(derived.filter(|caller| caller[FRAME_POINTER] == cursor.registers[FRAME_POINTER])?)
}
