//! Ruby 3.1 to 4.0.
//!
//! A frame from the BPF program has the sequence of instructions as `code`, and a method's entry as its first detail.

mod abi;
mod objects;
mod sequence;
mod walk;

use std::sync::Arc;

use binnacle_profile::Kind;
use zerocopy::IntoBytes;

use self::abi::{RUBY_CONTEXT_FRAME, RUBY_CONTEXT_STACK, RUBY_CONTEXT_WORDS, RubyLayout};
use self::objects::Version;
use self::sequence::Sequence;
use super::cache::Cache;
use super::function::{Function, Position};
use super::hosts::Hosts;
use super::runtime_file::RuntimeFile;
use super::thread_data::Search;
use super::traits::{Attached, Frames, JitStep, Refusal, StillThread, Walker};
use crate::abi::InterpretedFrame;
use crate::arch::WORD;
use crate::process::{Place, Remote};
use crate::unwind::{Cursor, Frame, Thread};

const LOOP: &str = "rb_vm_exec";
/// This function ends by jumping to the loop, and is exported in the versions in which the loop is not.
const CALLER_OF_LOOP: &str = "rb_iseq_eval_main";
const MIN_STACK_BYTES: u64 = 128 << 10;
const MAX_STACK_WORDS: u64 = 1 << 28;

/// Attaches to a Ruby.
pub fn attach(file: &RuntimeFile<'_>) -> Result<Box<dyn Attached>, Refusal> {
    let version = Version::of(file.version()?).ok_or(Refusal::Unsupported)?;
    let symbols = file.symbols(&[LOOP, CALLER_OF_LOOP]);
    let named = Hosts::named(LOOP, &symbols, file);
    let hosts =
        if named.is_empty() { Hosts::jumped_to_by(CALLER_OF_LOOP, &symbols, file).unwrap_or_default() } else { named };
    Ok(Box::new(Ruby {
        layout: RubyLayout { thread_slot: 0, frame_bytes: version.frame_bytes },
        version,
        hosts,
        search: Search::default(),
        jit: Function::named(Kind::Jit, "[Ruby JIT]"),
        sequences: Cache::default(),
    }))
}

#[derive(PartialEq, Eq, Hash)]
struct SequenceKey {
    address: u64,
    fingerprint: u32,
    /// Several classes can share the code of a method.
    owner: Option<u64>,
}

struct Ruby {
    layout: RubyLayout,
    version: Version,
    hosts: Hosts,
    search: Search,
    jit: Arc<Function>,
    sequences: Cache<SequenceKey, Sequence>,
}

/// Whether an address is that of an execution context: its newest frame is a whole number of frames below its stack's end.
fn is_context(address: u64, frame_bytes: u64, memory: &Remote) -> Option<bool> {
    let stack = memory.pointer(address + RUBY_CONTEXT_STACK)?;
    let words = memory.word(address + RUBY_CONTEXT_WORDS).filter(|words| *words < MAX_STACK_WORDS)?;
    let (frame, end) = (memory.pointer(address + RUBY_CONTEXT_FRAME)?, stack + words * WORD);
    Some(stack < frame && frame < end && (end - frame).is_multiple_of(frame_bytes))
}

impl Attached for Ruby {
    fn walker(&mut self, thread_pointer: u64, memory: &Remote) -> Option<Walker<'_>> {
        if self.layout.thread_slot == 0 {
            let is_state = |state| is_context(state, self.layout.frame_bytes, memory) == Some(true);
            self.layout.thread_slot = self.search.find(thread_pointer, memory, is_state)?.cast_unsigned();
        }
        Some(Walker { tag: abi::INTERPRETER_RUBY, layout: self.layout.as_bytes() })
    }

    fn walk<'a>(&'a self, thread: StillThread, memory: &'a Remote) -> Frames<'a> {
        Box::new(walk::frames(&self.layout, thread.pointer, memory))
    }

    fn symbolize(&mut self, frame: &InterpretedFrame, memory: &Remote) -> Option<Position> {
        let owner = objects::owner_of(frame.details[0], memory);
        let key = SequenceKey { address: frame.code, fingerprint: frame.fingerprint, owner };
        let sequence = self.sequences.get_or_read(key, || Sequence::read(frame, owner, &self.version, memory))?;
        Some(sequence.position(frame.instruction))
    }

    fn is_host(&self, frame: &Frame<'_>) -> bool {
        self.hosts.contains(frame)
    }

    /// Before 3.3, a thread's first function has Ruby's whole stack in its frame, which is too large to be copied.
    fn is_root(&self, _frame: &Frame<'_>, bytes: u64) -> bool {
        bytes >= MIN_STACK_BYTES
    }

    /// The JIT's code has one native frame for any number of methods, and nothing describes that frame.
    fn step(&mut self, cursor: &Cursor, thread: &Thread<'_>) -> Option<JitStep> {
        let Place::Generated = thread.image.place(cursor.point.address()) else { return None };
        Some(JitStep { caller: thread.scanned_caller(cursor), functions: vec![self.jit.at(0)] })
    }

    fn cached_bytes(&self) -> usize {
        self.sequences.bytes()
    }
}
