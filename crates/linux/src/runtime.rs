//! Finds the main program at or below a process, and tells its language runtime.
//!
//! 1. `tree` lists the process and its descendants.
//! 2. `loaded` tells each one's runtime from the files that it runs. `binary` reads those, once for each `cache`.
//! 3. `known` tells launchers, databases and proxies by name.
//! 4. `choice` picks the main program.
//! 5. `other_agent` looks for an agent in that one, mostly in its `launch`.
//!
//! A language or a version never comes from a variable or from a name alone, which an image may set as it likes.

mod binary;
mod cache;
mod choice;
mod command;
mod elf;
mod known;
mod language;
mod launch;
mod loaded;
mod other_agent;
mod program;
mod reader;
mod symbols;
mod tree;
mod version;

pub use self::binary::{Binary, Runtime};
pub use self::cache::FileCache;
pub use self::command::Command;
pub use self::language::{Language, Libc};
pub use self::launch::Launch;
use self::loaded::Loaded;
pub use self::other_agent::INJECTED_FOLDER;
pub use self::program::{Kind, Known, Program};
use crate::maps::Maps;

/// The language of one process, whose mappings the caller has read. `None` if it has ended or may not be read.
pub fn language_of(pid: u32, maps: &Maps, files: &mut FileCache) -> Option<Language> {
    files.renew_allowance();
    Some(Loaded::with_maps(pid, Some(maps), files).ok()?.runtime.language)
}

/// Finds the main program at or below a process. `None` if the process has ended or may not be read.
pub fn identify(pid: u32, files: &mut FileCache) -> Option<Program> {
    files.renew_allowance();
    let root = tree::read(pid, files)?;
    let choice = choice::main_program(&root)?;
    let main = choice.main;
    Some(Program {
        pid: main.pid,
        language: main.loaded.runtime.language,
        version: main.loaded.runtime.version.clone(),
        libc: main.loaded.libc,
        executable: main.loaded.executable.clone(),
        known_as: main.known_as,
        other_agent: other_agent::find(main.pid, main.loaded.runtime.language),
        other_languages: choice.other_languages,
        is_settled: choice.is_settled,
    })
}
