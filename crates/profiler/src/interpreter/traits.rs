//! What each language runtime provides.

use super::function::Position;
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

    /// Walks a thread's frames as the BPF program would, newest first. That program cannot read a thread that is off its CPU.
    ///
    /// This is asked only once `walker` has given a layout. The caller bounds the number of frames.
    fn walk<'a>(&'a self, _thread: StillThread, _memory: &'a Remote) -> Frames<'a> {
        Box::new(std::iter::empty())
    }

    /// The function and line of a frame from either walk. `None` if they cannot be read.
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

/// A thread that is off its CPU, so that its frames hold still.
#[derive(Clone, Copy)]
pub struct StillThread {
    /// Its thread pointer.
    pub pointer: u64,
    /// Whether it is the one that its process began with.
    pub is_first: bool,
}

/// The steps of a walk. Not each gives a frame.
pub type Frames<'a> = Box<dyn Iterator<Item = InterpretedFrame> + 'a>;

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
