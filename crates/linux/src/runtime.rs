//! Finds the main program at or below a process, and tells its language runtime.

mod language;
mod program;

pub use self::language::{Language, Libc};
pub use self::program::{Kind, Known, Program};

/// What is known of the files that were read.
#[derive(Default)]
pub struct FileCache {}

/// Finds the main program at or below a process. `None` if the process has ended or may not be read.
pub fn identify(_pid: u32, _files: &mut FileCache) -> Option<Program> {
    None
}
