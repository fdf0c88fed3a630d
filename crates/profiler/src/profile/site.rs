//! A frame before it has its name.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use crate::binary::Binary;
use crate::interpreter::Function;
use crate::process::perf_map::PerfMap;

/// A shared value that is compared and hashed by its address, so that it is equal only to itself.
pub struct ByAddress<T>(Arc<T>);

impl<T> ByAddress<T> {
    /// Another reference to a value.
    pub fn of(value: &Arc<T>) -> Self {
        Self(value.clone())
    }
}

impl<T> Deref for ByAddress<T> {
    type Target = Arc<T>;

    fn deref(&self) -> &Arc<T> {
        &self.0
    }
}

impl<T> PartialEq for ByAddress<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Eq for ByAddress<T> {}

impl<T> Hash for ByAddress<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

/// A place in code that a stack passes through. Each becomes one location of the profile.
#[derive(PartialEq, Eq, Hash)]
pub enum Site {
    /// An address in the kernel.
    Kernel(u64),
    /// An address in an ELF file.
    File {
        binary: ByAddress<Binary>,
        address: u64,
        /// Whether an interpreter's frames run inside this one. What is inlined here would stand on their wrong side.
        hosts_interpreter: bool,
    },
    /// An address in a runtime's generated code.
    Generated {
        map: ByAddress<PerfMap>,
        address: u64,
        /// What stands for the code if the map does not name it.
        fallback: Option<ByAddress<Function>>,
    },
    /// An address that nothing can name.
    Unknown(u64),
    /// A line of an interpreted function.
    Interpreted { function: ByAddress<Function>, line: u32 },
    /// No code, but a remark on the stack, such as that it is cut off.
    Marker(&'static str),
}
