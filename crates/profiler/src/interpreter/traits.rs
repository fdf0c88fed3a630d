//! What each language runtime provides.

use std::sync::Arc;

use binnacle_profile::Kind;

use crate::abi::InterpretedFrame;
use crate::process::{Image, Process};

/// A language runtime, in all versions that are known.
pub trait Interpreter: Sync {
    /// The number by which the BPF program chooses this runtime's walker, and tags its frames.
    fn tag(&self) -> u64;

    /// What stands in a stack for one of its frames that could not be named.
    fn unread_marker(&self) -> &'static str;

    /// Recognizes the runtime in a process. This runs for every sample of other processes, so it must say no quickly.
    fn attach(&self, process: &Process, image: &Image) -> Option<Box<dyn Attached>>;
}

/// A runtime in one process.
pub trait Attached: Send {
    /// The structure that the runtime's walker in the BPF program needs for this process.
    fn bpf_layout(&self) -> &[u8];

    /// The function and line of a frame that the walker sent. `None` if they cannot be read.
    fn symbolize(&mut self, frame: &InterpretedFrame) -> Option<Position>;

    /// Roughly the memory that it has cached. When all of them have too much, they are dropped and attached anew.
    fn cached_bytes(&self) -> usize;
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
