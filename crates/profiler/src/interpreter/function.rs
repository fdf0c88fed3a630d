//! The functions of a runtime's language, and places in them.

use std::sync::Arc;

use binnacle_profile::{Kind, marker};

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
