//! Tells the application's code from that of its runtime and standard library, by the names of functions and files.
//!
//! A wrong guess here changes only which frames are shown at first.

use super::frame::Role;
use crate::key;
use crate::model::{Attributes, Kind, Line, Location, Profile};

/// How the names of the runtimes' own executables and libraries start.
const RUNTIME_BINARIES: [&str; 21] = [
    "python",
    "libpython",
    "java",
    "libjvm",
    "libjli",
    "libjava",
    "libnio",
    "libnet.",
    "node",
    "libnode",
    "dotnet",
    "libcoreclr",
    "libclrjit",
    "libhostfxr",
    "libhostpolicy",
    "libSystem.Native",
    "ruby",
    "libruby",
    "php",
    "perl",
    "libperl",
];
/// The same for the C library.
const C_LIBRARIES: [&str; 8] = ["libc.", "libc-", "libpthread", "ld-musl", "ld-linux", "libstdc++", "libc++", "[vdso]"];
/// The functions that only start a program or a thread.
const STARTERS: [&str; 11] = [
    "_start",
    "__libc_start_main",
    "__libc_start_call_main",
    "libc_start_main_stage2",
    "start_thread",
    "thread_start",
    "clone",
    "clone3",
    "__clone3",
    "runtime.goexit",
    "runtime.main",
];
/// How the names of the files start in which a runtime loads modules and runs its event loop.
const RUNTIME_SOURCES: [&str; 2] = ["<frozen ", "node:internal/"];
/// How the names of the standard libraries' functions start.
const STANDARD_PREFIXES: [&str; 16] = [
    "java.",
    "jdk.",
    "sun.",
    "System.",
    "Interop",
    "runtime.",
    "sync.",
    "syscall.",
    "internal/",
    "time.",
    "os.",
    "std::",
    "<std::",
    "core::",
    "<core::",
    "__gthread",
];

/// The role of a function. `binary` is the name of the file that has its code, if one has.
pub fn of(line: &Line, kind: Kind, binary: &str) -> Role {
    let (function, source) = (line.function.as_str(), line.file.as_str());
    // A runtime's stubs have names in brackets, such as `[call_stub]`.
    let is_stub = (kind.is_managed() || kind == Kind::Jit) && function.starts_with('[');
    if kind == Kind::Kernel {
        Role::Kernel
    } else if kind == Kind::Marker {
        Role::Remark
    } else if is_stub || STARTERS.contains(&function) || starts_with_any(source, &RUNTIME_SOURCES) {
        Role::Runtime
    } else if starts_with_any(binary, &C_LIBRARIES)
        || starts_with_any(function, &STANDARD_PREFIXES)
        || is_standard_source(source, kind)
    {
        Role::Standard
    } else {
        Role::Application
    }
}

fn is_standard_source(source: &str, kind: Kind) -> bool {
    match kind {
        Kind::Cpython => source.contains("/lib/python3") && !source.contains("-packages/"),
        Kind::Ruby => source.starts_with("<internal:") || source.contains("/lib/ruby/") && !source.contains("/gems/"),
        Kind::V8js => source.starts_with("node:"),
        // One of PHP's own functions has no file.
        Kind::Php => source.is_empty(),
        _ => false,
    }
}

/// Whether native code is the runtime's own, given that its stack has frames of a managed language.
///
/// The executable counts whatever its name, since an interpreter may be renamed.
pub fn is_of_runtime(location: &Location, profile: &Profile, process: &Attributes) -> bool {
    let Some(file) = location.file.map(|index| &profile.files[index]) else { return false };
    // The modules of Python's library that are written in C are files of their own.
    let is_module = file.path.contains("/lib-dynload/");
    location.kind == Kind::Native
        && (process.get(key::EXECUTABLE) == Some(&file.path)
            || is_module
            || starts_with_any(file.name(), &RUNTIME_BINARIES))
}

fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}
