//! Language runtimes whose frames the native unwinder cannot find or name by itself.
//!
//! Frames on the heap are walked by the BPF program, and the code here tells it how. Compiled frames on the native stack
//! are left by [`Attached::step`]. To add a runtime, give it a folder here and a line in the list below. One with frames
//! on the heap also needs a walker in the program's `interpreters` folder.

pub mod cpython;
mod traits;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use zerocopy::IntoBytes;

pub use self::traits::{Attached, Function, Interpreter, JitStep, Position};
use crate::abi::{InterpretedFrame, InterpreterLayout};
use crate::process::ProcessView;
use crate::sample::ProcessKey;

/// Every runtime that is known. The first that attaches to a process is its interpreter.
const INTERPRETERS: &[&dyn Interpreter] = &[&cpython::Cpython];

const MAX_PROGRAMS: usize = 4096;
const MAX_CACHED_BYTES: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Program {
    process: ProcessKey,
    exec_id: u64,
}

impl Program {
    fn of(view: &ProcessView) -> Self {
        Self { process: view.process.key, exec_id: view.process.exec_id }
    }
}

struct Attachment {
    tag: u64,
    state: Box<dyn Attached>,
}

impl Attachment {
    fn to(view: &ProcessView, known: &[&dyn Interpreter]) -> Option<Self> {
        known.iter().find_map(|interpreter| {
            Some(Self { tag: interpreter.tag(), state: interpreter.attach(&view.process, &view.image)? })
        })
    }
}

/// The interpreters of the programs that have been sampled. It starts afresh when it is full.
pub struct Interpreters {
    known: &'static [&'static dyn Interpreter],
    attachments: HashMap<Program, Attachment>,
    /// What all attachments together have cached.
    cached_bytes: usize,
}

impl Default for Interpreters {
    fn default() -> Self {
        Self::knowing(INTERPRETERS)
    }
}

impl Interpreters {
    /// An empty set that recognizes these runtimes.
    pub(crate) fn knowing(known: &'static [&'static dyn Interpreter]) -> Self {
        Self { known, attachments: HashMap::new(), cached_bytes: 0 }
    }

    /// Attaches to a process if it has a known runtime. Gives what the BPF program needs, if that must walk its frames.
    pub fn layout(&mut self, view: &ProcessView) -> Option<InterpreterLayout> {
        let attachment = self.attach(view)?;
        let mut layout = InterpreterLayout {
            start_time: view.process.key.start_time,
            exec_id: view.process.exec_id,
            interpreter: attachment.tag,
            ..InterpreterLayout::default()
        };
        let own = attachment.state.bpf_layout()?;
        layout.words.as_mut_bytes().get_mut(..own.len())?.copy_from_slice(own);
        Some(layout)
    }

    /// The function and line of a frame. `None` if they cannot be read, as when the process is gone.
    pub(crate) fn symbolize(&mut self, view: &ProcessView, frame: &InterpretedFrame) -> Option<Position> {
        let attachment = self.attach(view).filter(|attachment| attachment.tag == frame.interpreter)?;
        let before = attachment.state.cached_bytes();
        let position = attachment.state.symbolize(frame);
        let after = attachment.state.cached_bytes();
        self.cached_bytes = (self.cached_bytes + after).saturating_sub(before);
        position
    }

    /// Runs `work` with the runtime that can leave a process's compiled frames, if [`Self::layout`] has attached one.
    pub(crate) fn with_jit<T>(&mut self, view: &ProcessView, work: impl FnOnce(Option<&mut dyn Attached>) -> T) -> T {
        if !view.image.generates_code() {
            return work(None);
        }
        let Some(attachment) = self.attachments.get_mut(&Program::of(view)) else { return work(None) };
        let before = attachment.state.cached_bytes();
        let outcome = work(Some(&mut *attachment.state));
        self.cached_bytes = (self.cached_bytes + attachment.state.cached_bytes()).saturating_sub(before);
        outcome
    }

    /// A failure is not remembered, since the process may load an interpreter later.
    fn attach(&mut self, view: &ProcessView) -> Option<&mut Attachment> {
        if self.attachments.len() >= MAX_PROGRAMS || self.cached_bytes >= MAX_CACHED_BYTES {
            *self = Self::knowing(self.known);
        }
        match self.attachments.entry(Program::of(view)) {
            Entry::Occupied(known) => Some(known.into_mut()),
            Entry::Vacant(new) => Some(new.insert(Attachment::to(view, self.known)?)),
        }
    }
}

/// What stands in a stack for a frame that could not be named.
pub(crate) fn unread_marker(frame: &InterpretedFrame) -> &'static str {
    let interpreter = INTERPRETERS.iter().find(|interpreter| interpreter.tag() == frame.interpreter);
    interpreter.map_or("[unread frame]", |interpreter| interpreter.unread_marker())
}
