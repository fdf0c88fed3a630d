//! CPython 3.8 to 3.15.

mod abi;
mod code;
mod layout;
mod lines;
mod walk;

use zerocopy::IntoBytes;

use self::code::Code;
use self::layout::Layout;
use super::cache::Cache;
use super::function::Position;
use super::hosts::{Hosts, is_in_file};
use super::runtime_file::RuntimeFile;
use super::thread_data::Search;
use super::traits::{Attached, Frames, Refusal, StillThread, Walker};
use crate::abi::InterpretedFrame;
use crate::arch::WORD;
use crate::process::Remote;
use crate::unwind::Frame;

const LOOP: &str = "_PyEval_EvalFrameDefault";

/// Attaches to a CPython.
pub fn attach(file: &RuntimeFile<'_>, memory: &Remote) -> Result<Box<dyn Attached>, Refusal> {
    let (3, minor) = file.version()? else { return Err(Refusal::Unsupported) };
    let symbols = file.symbols(&["_PyRuntime", LOOP]);
    let layout = Layout::of(minor, symbols.address("_PyRuntime")?, memory)?;
    Ok(Box::new(Cpython { layout, hosts: Hosts::named(LOOP, &symbols, file), codes: Cache::default() }))
}

#[derive(PartialEq, Eq, Hash)]
struct CodeKey {
    address: u64,
    fingerprint: u32,
}

struct Cpython {
    layout: Layout,
    hosts: Hosts,
    codes: Cache<CodeKey, Code>,
}

impl Attached for Cpython {
    fn walker(&mut self, thread_pointer: u64, memory: &Remote) -> Option<Walker<'_>> {
        let walk = &mut self.layout.walk;
        // Without its threads, the interpreter has not started.
        memory.pointer(memory.pointer(walk.main_interpreter)? + u64::from(walk.first_thread))?;
        if walk.thread_slot == 0 {
            let is_own_state = |state| {
                let id = memory.word(state + u64::from(walk.thread_id));
                // The pointer to its interpreter follows that to the next thread.
                let interpreter = memory.word(state + u64::from(walk.next_thread) + WORD);
                id.is_some_and(|id| thread_pointer.wrapping_sub(id) < abi::MAX_DESCRIPTOR_BYTES)
                    && interpreter == memory.word(walk.main_interpreter)
            };
            walk.thread_slot =
                Search::default().find(thread_pointer, memory, is_own_state).unwrap_or(0).cast_unsigned();
        }
        Some(Walker { tag: abi::INTERPRETER_CPYTHON, layout: walk.as_bytes() })
    }

    fn walk<'a>(&'a self, thread: StillThread, memory: &'a Remote) -> Frames<'a> {
        Box::new(walk::frames(&self.layout.walk, thread.pointer, memory))
    }

    fn symbolize(&mut self, frame: &InterpretedFrame, memory: &Remote) -> Option<Position> {
        let key = CodeKey { address: frame.code, fingerprint: frame.fingerprint };
        let code = self.codes.get_or_read(key, || Code::read(memory, frame.code, frame.fingerprint, &self.layout))?;
        Some(code.position(frame.instruction, &self.layout))
    }

    fn is_host(&self, frame: &Frame<'_>) -> bool {
        self.hosts.contains(frame)
    }

    /// A greenlet, which gevent runs on, borrows its thread's stack. What lies above its first frame is another's.
    fn is_root(&self, frame: &Frame<'_>, _bytes: u64) -> bool {
        is_in_file(frame, "_greenlet.")
    }

    fn cached_bytes(&self) -> usize {
        self.codes.bytes()
    }
}
