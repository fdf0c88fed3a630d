//! PHP 8.0 to 8.5, in builds that are not thread-safe, as those for FPM are.
//!
//! A request's functions may be freed when it ends. So a frame from the BPF program has the addresses of three strings:
//! the file's name as `code`, or 1 for a function of PHP's own, and the function's and the class's names as `details`.

mod abi;

use std::sync::Arc;

use binnacle_profile::Kind;
use zerocopy::IntoBytes;

use self::abi::{PHP_STRING_LENGTH, PhpLayout};
use super::cache::Cache;
use super::hosts::Hosts;
use super::runtime_file::RuntimeFile;
use super::traits::{Attached, Function, JitStep, Position, Refusal, Walker};
use crate::abi::{InterpretedFrame, mix};
use crate::arch::{STACK_POINTER, WORD};
use crate::binary::{Point, Row, Step};
use crate::process::{Place, Remote, as_pointer};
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

#[derive(PartialEq, Eq, Hash)]
struct FunctionKey {
    strings: [u64; 3],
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

/// A string's text, and its part of a frame's fingerprint: its length and its last eight bytes.
fn read_string(address: u64, memory: &Remote) -> Option<(String, u64)> {
    if address <= 1 {
        return Some((String::new(), 0));
    }
    let length_field = as_pointer(address)? + PHP_STRING_LENGTH;
    let length = memory.word(length_field)?;
    let print = length.wrapping_add(memory.word(length_field.wrapping_add(length))?);
    // The name of an anonymous class goes on after a zero, with its place.
    let text = memory.text(length_field + WORD, length)?.split('\0').next()?.into();
    Some((text, print))
}

fn read_function(key: &FunctionKey, memory: &Remote) -> Option<Arc<Function>> {
    let [file, function, class] = key.strings.map(|address| read_string(address, memory));
    let ((file, file_print), (function, function_print), (class, class_print)) = (file?, function?, class?);
    if mix(mix(mix(0, file_print), function_print), class_print) != key.fingerprint {
        return None;
    }
    let name = match (class.is_empty(), function.is_empty()) {
        (_, true) => "{main}".into(),
        (true, false) => function,
        (false, false) => format!("{class}::{function}"),
    };
    Some(Arc::new(Function { kind: Kind::Php, name, file }))
}

impl Attached for Php {
    fn walker(&mut self, _thread_pointer: u64, _memory: &Remote) -> Option<Walker<'_>> {
        Some(Walker { tag: abi::INTERPRETER_PHP, layout: self.layout.as_bytes() })
    }

    fn symbolize(&mut self, frame: &InterpretedFrame, memory: &Remote) -> Option<Position> {
        let key = || FunctionKey {
            strings: [frame.code, frame.details[0], frame.details[1]],
            fingerprint: frame.fingerprint,
        };
        Some(self.functions.get_or_read(key(), || read_function(&key(), memory))?.at(frame.instruction))
    }

    fn is_host(&self, frame: &Frame<'_>) -> bool {
        self.hosts.contains(frame) || frame.functions.iter().any(|position| Arc::ptr_eq(&position.function, &self.jit))
    }

    /// The loop jumps to the JIT's code, which so runs in the loop's own frame, a few words further down.
    fn step(&mut self, cursor: &Cursor, thread: &Thread<'_>) -> Option<JitStep> {
        let Place::Generated = thread.image.place(cursor.point.address()) else { return None };
        let row = self.loop_row.as_ref()?;
        let mut as_loop = (0..MAX_JIT_WORDS).filter_map(|words| {
            let mut registers = cursor.registers;
            registers[STACK_POINTER] = registers[STACK_POINTER]?.checked_add(words * WORD);
            thread.checked(row.caller(&registers, thread.stack)?)
        });
        let caller = as_loop.find(|caller| thread.leads_on(*caller, cursor).is_some())?;
        Some(JitStep { caller: Some(caller), functions: vec![self.jit.at(0)] })
    }

    fn cached_bytes(&self) -> usize {
        self.functions.bytes()
    }
}
