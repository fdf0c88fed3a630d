//! Language runtimes whose frames the native unwinder cannot find or name by itself.
//!
//! There are two kinds. CPython, Ruby, PHP and Perl keep their frames on the heap, where they change within microseconds.
//! So the BPF program walks them, and the code here tells it how. HotSpot, V8 and .NET keep theirs on the native stack,
//! of which a sample has a copy, and [`Attached::step`] leaves them one by one. For both kinds, names are read from the
//! process a little later, and only after a check that they still belong to what was sampled.
//! Go is of neither kind: its file names its frames, and the BPF program only adds what a goroutine has elsewhere.
//!
//! To add a runtime, give it a folder here, a line in [`attach`], and its name and precedence in `runtime_file.rs`. One
//! with frames on the heap also needs a walker in the program's `interpreters` folder, and the same in its `walk.rs`
//! for threads that are off their CPU.

mod attachments;
mod cache;
mod cpython;
mod dotnet;
mod function;
mod go;
mod hosts;
mod hotspot;
mod outside;
mod perl;
mod php;
mod ruby;
mod runtime_file;
mod thread_data;
mod traits;
mod v8;

use binnacle_linux::runtime::Language;

pub use self::attachments::{Interpreters, Runtime};
pub use self::function::{Function, Position};
pub use self::outside::read_from_outside;
pub use self::runtime_file::RuntimeFile;
pub use self::traits::{Attached, JitStep, Refusal, StillThread, Walker};
use crate::process::Remote;

/// Attaches to the runtime in a file of a process.
pub fn attach(file: &RuntimeFile<'_>, memory: &Remote) -> Result<Box<dyn Attached>, Refusal> {
    match file.runtime.language {
        Language::Java => hotspot::attach(file, memory),
        Language::Nodejs => v8::attach(file),
        Language::Dotnet => dotnet::attach(file),
        Language::Python => cpython::attach(file, memory),
        Language::Ruby => ruby::attach(file),
        Language::Php => php::attach(file),
        Language::Perl => perl::attach(file),
        Language::Go => go::attach(file),
        Language::Native => Err(Refusal::Unsupported),
    }
}
