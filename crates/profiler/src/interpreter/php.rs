//! PHP 8.0 to 8.5, in builds that are not thread-safe, as those for FPM are.
//!
//! A request's functions may be freed when it ends. So a frame from the BPF program has the addresses of three strings:
//! the file's name as `code`, and the function's and the class's names as `details`.

mod abi;
mod walk;

use std::sync::Arc;

use binnacle_profile::Kind;
use zerocopy::IntoBytes;

use self::abi::{PHP_NO_FILE, PHP_STRING_LENGTH, PhpLayout};
use super::cache::Cache;
use super::function::{Function, Position};
use super::hosts::Hosts;
use super::runtime_file::RuntimeFile;
use super::traits::{Attached, Frames, JitStep, Refusal, StillThread, Walker};
use crate::abi::InterpretedFrame;
use crate::arch::{STACK_POINTER, WORD};
use crate::binary::{Point, Row, Step};
use crate::process::{Remote, as_pointer};
use crate::unwind::{Cursor, Frame, Thread};

const LOOP: &str = "execute_ex";
/// The JIT's code moves the loop's stack pointer by at most this many words.
const MAX_JIT_WORDS: u64 = 64;

/// Attaches to a PHP. The offsets are from `Zend/zend_globals.h` and `Zend/zend_compile.h`.
pub fn attach(file: &RuntimeFile<'_>) -> Result<Box<dyn Attached>, Refusal> {
    let (current_frame, function_file) = match file.version()? {
        (8, 0 | 1 | 3) => (488, 144),
        (8, 2) => (488, 152),
        (8, 4) => (488, 168),
        (8, 5) => (512, 168),
        _ => return Err(Refusal::Unsupported),
    };
    let symbols = file.symbols(&["executor_globals", LOOP]);
    let current_frame = symbols.address("executor_globals")?.wrapping_add(current_frame);
    let body = symbols.in_file().find(|(name, _)| *name == LOOP).map(|(_, code)| code.start.midpoint(code.end));
    let loop_row = match body.map(|body| file.binary.step(Point::Interrupted(body))) {
        Some(Step::Table(row)) => Some(row),
        _ => None,
    };
    Ok(Box::new(Php {
        layout: PhpLayout { current_frame, function_file },
        hosts: Hosts::named(LOOP, &symbols, file),
        loop_row,
        jit: Function::named(Kind::Jit, "[PHP JIT]"),
        functions: Cache::default(),
    }))
}

/// The addresses of a function's three strings, and what tells those from later ones there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct FunctionKey {
    file: u64,
    function: u64,
    class: u64,
    fingerprint: u32,
}

struct Php {
    layout: PhpLayout,
    hosts: Hosts,
    /// How to leave the frame of the interpreter's loop, from the middle of its code.
    loop_row: Option<Arc<Row>>,
    jit: Arc<Function>,
    functions: Cache<FunctionKey, Arc<Function>>,
}

fn read_string(string: u64, memory: &Remote) -> Option<String> {
    if string <= PHP_NO_FILE {
        return Some(String::new());
    }
    let length_field = as_pointer(string)? + PHP_STRING_LENGTH;
    // The name of an anonymous class goes on after a zero, with its place.
    Some(memory.text(length_field + WORD, memory.word(length_field)?)?.split('\0').next()?.into())
}

fn read_function(key: FunctionKey, memory: &Remote) -> Option<Arc<Function>> {
    if walk::fingerprint_of([key.file, key.function, key.class], memory)? != key.fingerprint {
        return None;
    }
    let (file, function, class) =
        (read_string(key.file, memory)?, read_string(key.function, memory)?, read_string(key.class, memory)?);
    let name = match (class.is_empty(), function.is_empty()) {
        (_, true) => "{main}".into(),
        (true, false) => function,
        // From 8.4 the name of a closure says where it is.
        (false, false) if function.starts_with("{closure:") => function,
        (false, false) => format!("{class}::{function}"),
    };
    Some(Arc::new(Function { kind: Kind::Php, name, file }))
}

impl Attached for Php {
    fn walker(&mut self, _thread_pointer: u64, _memory: &Remote) -> Option<Walker<'_>> {
        Some(Walker { tag: abi::INTERPRETER_PHP, layout: self.layout.as_bytes() })
    }

    fn walk<'a>(&'a self, thread: StillThread, memory: &'a Remote) -> Frames<'a> {
        Box::new(walk::frames(&self.layout, thread.is_first, memory))
    }

    fn symbolize(&mut self, frame: &InterpretedFrame, memory: &Remote) -> Option<Position> {
        let [function, class] = frame.details;
        let key = FunctionKey { file: frame.code, function, class, fingerprint: frame.fingerprint };
        Some(self.functions.get_or_read(key, || read_function(key, memory))?.at(frame.instruction))
    }

    fn is_host(&self, frame: &Frame<'_>) -> bool {
        self.hosts.contains(frame) || frame.functions.iter().any(|position| Arc::ptr_eq(&position.function, &self.jit))
    }

    /// The loop jumps to the JIT's code, which so runs in the loop's own frame, a few words further down.
    fn step(&mut self, cursor: &Cursor, thread: &Thread<'_>) -> Option<JitStep> {
        // Its code is shared by all workers, unlike that of regular expressions, which has frames of its own.
        let row = self.loop_row.as_ref().filter(|_| thread.image.is_shared_code(cursor.point.address()))?;
        let mut as_loop = (0..MAX_JIT_WORDS).filter_map(|words| {
            let mut registers = cursor.registers;
            registers[STACK_POINTER] = registers[STACK_POINTER]?.checked_add(words * WORD);
            thread.checked(row.caller(&registers, thread.stack)?)
        });
        let caller = as_loop.find(|caller| thread.unwinds_further(*caller, cursor))?;
        Some(JitStep { caller: Some(caller), functions: vec![self.jit.at(0)] })
    }

    fn cached_bytes(&self) -> usize {
        self.functions.bytes()
    }
}
