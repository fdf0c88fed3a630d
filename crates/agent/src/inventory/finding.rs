//! Turns what the detector found into what the API stores.

use binnacle_api::inventory::{Finding, KnownProgram, Libc, ProgramKind, Runtime, RuntimeLanguage};
use binnacle_linux::runtime::{self, Kind, Known, Language, Program};

/// The finding for a container's main program. It fits the schema, whatever the program's file is named.
pub fn of(program: &Program) -> Finding {
    Finding {
        runtime: runtime_of(program),
        executable: printable_path(&program.executable),
        known_as: program.known_as.map(known_program),
        other_agent: program.other_agent.map(String::from),
        other_languages: program.other_languages.iter().copied().map(language).collect(),
    }
}

/// The runtime of a main program.
pub fn runtime_of(program: &Program) -> Runtime {
    Runtime { language: language(program.language), version: program.version.clone(), libc: program.libc.map(libc) }
}

/// The operator takes no finding whose path is long, unprintable, or has a variable that the kubelet would expand.
fn printable_path(path: &str) -> String {
    let path = path.replace(binnacle_yaml::is_unprintable, "?").replace("$(", "?(");
    if path.chars().count() > Finding::MAX_PATH_LENGTH {
        path.chars().take(Finding::MAX_PATH_LENGTH - 1).chain(['…']).collect()
    } else {
        path
    }
}

/// The API's name for a language.
pub fn language(language: Language) -> RuntimeLanguage {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_path_is_made_one_that_the_operator_takes() {
        assert_eq!(printable_path("/my app/sérver"), "/my app/sérver");
        assert_eq!(printable_path("/$(HOME)/\x1b[2J"), "/?(HOME)/?[2J");
        assert_eq!(printable_path(&"/é".repeat(200)), "/é".repeat(127) + "/…");
    }
}
