//! What each language runtime provides.

use std::sync::Arc;

use binnacle_profile::{Kind, marker};

use crate::abi::{INTERPRETER_NOT_WALKED, InterpretedFrame};
use crate::arch::Registers;
use crate::process::Remote;
use crate::unwind::{Cursor, Frame, Thread};

/// Why a runtime could not be attached to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It has not set up its tables yet, or the process cannot be read. A later sample may succeed.
    NotReady,
    /// Its version or its kind of build is not known.
    Unsupported,
}

/// A runtime in one process.
pub trait Attached: Send {
    /// What the BPF program needs to walk the runtime's frames, if that is known by now.
    ///
    /// This is asked after each sample that the program had no layout for, with the sampled thread's pointer.
    fn walker(&mut self, _thread_pointer: u64, _memory: &Remote) -> Option<Walker<'_>> {
        Some(Walker { tag: INTERPRETER_NOT_WALKED, layout: &[] })
    }

    /// The function and line of a frame from that walk. `None` if they cannot be read.
    fn symbolize(&mut self, _frame: &InterpretedFrame, _memory: &Remote) -> Option<Position> {
        None
    }

    /// Whether a native frame runs the interpreter's loop, in which such frames run.
    fn is_host(&self, _frame: &Frame<'_>) -> bool {
        false
    }

    /// Whether a native frame outside all of the interpreter's is as far as their stack goes. It has so many bytes.
    fn is_root(&self, _frame: &Frame<'_>, _bytes: u64) -> bool {
        false
    }

    /// Leaves one of the runtime's frames on the native stack. `None` leaves the frame to the unwind tables.
    fn step(&mut self, _cursor: &Cursor, _thread: &Thread<'_>) -> Option<JitStep> {
        None
    }

    /// Roughly the memory that it has cached. When all of them have too much, the largest are attached anew.
    fn cached_bytes(&self) -> usize;
}

/// How the BPF program walks one process's frames.
pub struct Walker<'a> {
    /// The number by which the program chooses its walker.
    pub tag: u32,
    /// That walker's own structure.
    pub layout: &'a [u8],
}

/// What a runtime knows of one frame on the native stack.
pub struct JitStep {
    /// The registers in the caller's frame, if they could be found.
    pub caller: Option<Registers>,
    /// The functions that run in the frame, inlined ones first.
    ///
    /// If there are none, the frame is named like any other, from its file or the perf map.
    pub functions: Vec<Position>,
}

/// A function of a runtime's language, or a stub of the runtime's.
pub struct Function {
    /// The kind of its frames in a profile.
    pub kind: Kind,
    /// Its name, with its class if it has one.
    pub name: String,
    /// Its source file.
    pub file: String,
}

impl Function {
    /// A function that has no source, such as a stub.
    pub fn named(kind: Kind, name: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { kind, name: name.into(), file: String::new() })
    }

    /// What stands for a frame of a runtime, such as `Python`, whose name could not be read.
    pub fn unread(runtime: &str) -> Arc<Self> {
        Self::named(Kind::Marker, marker::unread(runtime))
    }

    /// Whether its name only says what kind of code it is, as `[V8 stub]` does. A perf map may have a better one.
    pub fn is_placeholder(&self) -> bool {
        self.file.is_empty() && self.name.starts_with('[')
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.name.len() + self.file.len()
    }

    /// The position of a line in it. 0 stands for an unknown line.
    pub fn at(self: &Arc<Self>, line: u32) -> Position {
        Position { function: self.clone(), line }
    }
}

/// A place in a runtime's code.
#[derive(Clone)]
pub struct Position {
    /// The function. A profile tells functions apart by this pointer, so give the same one each time.
    pub function: Arc<Function>,
    /// The line, or 0 if it is unknown.
    pub line: u32,
}
