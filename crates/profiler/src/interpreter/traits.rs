//! What each language runtime provides.

use std::sync::Arc;

use binnacle_profile::Kind;

use crate::abi::InterpretedFrame;
use crate::arch::Registers;
use crate::process::{Image, Process};
use crate::sample::Stack;

/// A language runtime, in all versions that are known.
pub trait Interpreter: Sync {
    /// The number that tags this runtime's frames, and by which the BPF program chooses its walker if it has one.
    fn tag(&self) -> u64;

    /// What stands in a stack for one of its frames that could not be named.
    fn unread_marker(&self) -> &'static str;

    /// Recognizes the runtime in a process. This runs for every sample of other processes, so it must say no quickly.
    fn attach(&self, process: &Process, image: &Image) -> Option<Box<dyn Attached>>;
}

/// A runtime in one process.
pub trait Attached: Send {
    /// The structure that the runtime's walker in the BPF program needs, if its frames are on the heap.
    fn bpf_layout(&self) -> Option<&[u8]> {
        None
    }

    /// Leaves a compiled frame on the native stack. `None` leaves it to the unwind tables or the frame pointer.
    ///
    /// In a process that generates code, this is asked first about each frame. `address` is the frame's: a return
    /// address is lowered by one, to lie within the call.
    fn step(&mut self, _address: u64, _registers: &Registers, _stack: &Stack) -> Option<JitStep> {
        None
    }

    /// The function and line of a frame from the walker or from [`Self::step`]. `None` if they cannot be read.
    fn symbolize(&mut self, frame: &InterpretedFrame) -> Option<Position>;

    /// Roughly the memory that it has cached. When all of them have too much, they are dropped and attached anew.
    fn cached_bytes(&self) -> usize;
}

/// What a runtime knows of one compiled frame.
pub struct JitStep {
    /// The registers in the caller's frame.
    pub caller: Registers,
    /// The functions that run in the frame, inlined ones first, with the runtime's tag and a `code` other than 0.
    ///
    /// If there are none, the frame is named like any other, from its file or the perf map.
    pub functions: Vec<InterpretedFrame>,
}

/// An interpreted function.
pub struct Function {
    /// The kind of its frames in a profile.
    pub kind: Kind,
    /// Its name, with its class if it has one.
    pub name: String,
    /// Its source file.
    pub file: String,
}

/// A place in interpreted code.
pub struct Position {
    /// The function. A profile tells functions apart by this pointer, so give the same one each time.
    pub function: Arc<Function>,
    /// The line, or 0 if it is unknown.
    pub line: u32,
}
