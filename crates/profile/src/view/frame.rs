//! A stack as it is shown, and its frames.

use crate::model::{Attributes, Sample};

/// One stack, from its root.
pub struct Stack<'a> {
    /// Its sample.
    pub sample: &'a Sample,
    /// The attributes of its process.
    pub process: &'a Attributes,
    /// Its frames, with those that are folded.
    pub frames: Vec<Frame>,
}

/// One level of a stack.
#[derive(Clone, Copy)]
pub struct Frame {
    /// An index into the view's functions.
    pub function: usize,
    /// The line in its source file, or 0.
    pub line: u32,
    /// Whose code it is.
    pub role: Role,
    /// Whether it is left out unless the user asks for all frames.
    pub is_folded: bool,
}

/// Whose code a frame is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The application's, or that of a library which it brings along.
    Application,
    /// That of the C library, or of the language's standard library.
    Standard,
    /// The interpreter or virtual machine itself, or what starts a program or a thread.
    Runtime,
    /// The kernel's.
    Kernel,
    /// None: it is a remark, such as that the stack is cut off.
    Remark,
    /// None: it is a service, a process or a state.
    Group,
}

impl Stack<'_> {
    /// The frames that are not folded.
    pub fn shown(&self) -> impl DoubleEndedIterator<Item = &Frame> {
        self.frames.iter().filter(|frame| !frame.is_folded)
    }

    /// The frames of code that are not folded.
    pub fn code(&self) -> impl DoubleEndedIterator<Item = &Frame> {
        self.shown().filter(|frame| frame.role != Role::Group)
    }

    /// The innermost frame of the application's own code, or else of any.
    pub fn own(&self) -> Option<&Frame> {
        self.code().rfind(|frame| frame.role == Role::Application).or_else(|| self.code().next_back())
    }
}
