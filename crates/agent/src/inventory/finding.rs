//! Turns what the detector found into what the API stores.

use binnacle_api::inventory::{Finding, KnownProgram, Libc, ProgramKind, Runtime, RuntimeLanguage};
use binnacle_linux::runtime::{self, Kind, Known, Language, Program};

/// The finding for a container's main program. It fits the schema, whatever the program's file is named.
pub fn of(program: &Program) -> Finding {
    Finding {
        runtime: Runtime {
            language: language(program.language),
            version: program.version.clone(),
            libc: program.libc.map(libc),
        },
        executable: printable_path(&program.executable),
        known_as: program.known_as.map(known_program),
        other_agent: program.other_agent.map(String::from),
        other_languages: program.other_languages.iter().copied().map(language).collect(),
    }
}

/// A path that is too long is left out, since a part of it would name another file.
fn printable_path(path: &str) -> String {
    const MAX_BYTES: usize = 256;
    if path.len() > MAX_BYTES { String::new() } else { path.replace(char::is_control, "?") }
}

fn language(language: Language) -> RuntimeLanguage {
    match language {
        Language::Java => RuntimeLanguage::Java,
        Language::Nodejs => RuntimeLanguage::Nodejs,
        Language::Python => RuntimeLanguage::Python,
        Language::Dotnet => RuntimeLanguage::Dotnet,
        Language::Go => RuntimeLanguage::Go,
        Language::Ruby => RuntimeLanguage::Ruby,
        Language::Php => RuntimeLanguage::Php,
        Language::Perl => RuntimeLanguage::Perl,
        Language::Native => RuntimeLanguage::Native,
    }
}

fn libc(libc: runtime::Libc) -> Libc {
    match libc {
        runtime::Libc::Glibc => Libc::Glibc,
        runtime::Libc::Musl => Libc::Musl,
    }
}

fn known_program(known: Known) -> KnownProgram {
    let kind = match known.kind {
        Kind::Database => ProgramKind::Database,
        Kind::Proxy => ProgramKind::Proxy,
        Kind::Launcher => ProgramKind::Launcher,
    };
    KnownProgram { kind, name: known.name.into() }
}
