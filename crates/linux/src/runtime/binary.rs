//! Tells which runtime is in one executable or library, from its contents alone.

use std::fs::File;

use super::elf::Elf;
use super::language::Language;
use super::{symbols, version};

/// A program with at most this much code does little but start the runtime that it loads. `vim` has ten times more.
const MAX_STARTER_BYTES: u64 = 256 << 10;

/// A language's runtime.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Runtime {
    /// The language that it runs.
    pub language: Language,
    /// Numbers with dots between them.
    pub version: Option<String>,
}

/// What an executable or a library has to do with runtimes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Binary {
    /// The runtime that is linked into it.
    pub contains: Option<Runtime>,
    /// The language whose library it starts, if it is a small program that does little else.
    pub starts: Option<Language>,
}

/// How a runtime shows in a file.
struct Signs {
    language: Language,
    /// The functions by which a program starts the runtime. The runtime's file exports one of them.
    entry_points: &'static [&'static str],
    /// One of the runtime's constants, for a static program, which exports nothing.
    constant: Option<&'static str>,
    version: fn(&Elf) -> Option<String>,
}

const SIGNS: &[Signs] = &[
    Signs {
        language: Language::Nodejs,
        // This is `node::Start`, which Bun and Deno lack.
        entry_points: &["_ZN4node5StartEiPPc"],
        constant: Some("NODE_PENDING_DEPRECATION"),
        version: version::of_nodejs,
    },
    Signs {
        language: Language::Php,
        entry_points: &["php_module_startup"],
        constant: Some("zend_mm_heap corrupted"),
        version: version::of_php,
    },
    Signs {
        language: Language::Python,
        entry_points: &["Py_Initialize", "Py_BytesMain", "Py_Main", "_Py_UnixMain", "pypy_main_startup"],
        constant: Some("Fatal Python error: "),
        version: version::of_python,
    },
    Signs {
        language: Language::Ruby,
        entry_points: &["ruby_init"],
        constant: Some("RUBYOPT"),
        version: version::of_ruby,
    },
    Signs {
        language: Language::Perl,
        entry_points: &["perl_parse"],
        constant: Some("PERL5OPT"),
        version: version::of_perl,
    },
    Signs {
        language: Language::Dotnet,
        // An application that is published as a single file exports the second.
        entry_points: &["coreclr_initialize", "DotNetRuntimeInfo"],
        constant: None,
        version: version::of_dotnet,
    },
    Signs { language: Language::Java, entry_points: &["JNI_CreateJavaVM"], constant: None, version: version::of_java },
];

impl Runtime {
    /// The runtime in an executable.
    pub fn in_program(file: File) -> Option<Self> {
        in_program(&Elf::read(file)?)
    }

    /// The runtime in a library. That must export it, so no search through the library's constants is needed.
    pub fn in_library(file: File) -> Option<Self> {
        let elf = Elf::read(file)?;
        go(&elf).or_else(|| by_exports(&elf))
    }
}

impl Binary {
    /// Reads a bounded part of a file, which may hold anything.
    pub fn read(file: File) -> Self {
        let Some(elf) = Elf::read(file) else { return Self::default() };
        Self { contains: in_program(&elf), starts: started_by(&elf) }
    }
}

fn in_program(elf: &Elf) -> Option<Runtime> {
    go(elf).or_else(|| by_exports(elf)).or_else(|| by_constants(elf))
}

fn go(elf: &Elf) -> Option<Runtime> {
    let version = version::of_go(elf);
    let is_go = version.is_some() || [".go.buildinfo", ".gopclntab"].iter().any(|name| elf.section(name).is_some());
    is_go.then_some(Runtime { language: Language::Go, version })
}

fn by_exports(elf: &Elf) -> Option<Runtime> {
    let is_exported = |name: &&str| symbols::exported(elf, name).is_some();
    let signs = SIGNS.iter().find(|signs| signs.entry_points.iter().any(is_exported))?;
    Some(Runtime { language: signs.language, version: (signs.version)(elf) })
}

/// A constant may be in any program that deals with the runtime, so the runtime's version must be there too.
fn by_constants(elf: &Elf) -> Option<Runtime> {
    if elf.section(".interp").is_some() {
        return None;
    }
    SIGNS.iter().find_map(|signs| {
        elf.find_constant(signs.constant?, |_| Some(()))?;
        Some(Runtime { language: signs.language, version: Some((signs.version)(elf)?) })
    })
}

/// The name of an entry point is among a program's imports, or among its constants if it opens the library itself.
fn started_by(elf: &Elf) -> Option<Language> {
    let code = elf.extent_of(".text");
    if code.end - code.start > MAX_STARTER_BYTES {
        return None;
    }
    let is_mentioned = |name: &&str| {
        let starts_of_sections = [".dynstr", ".rodata"]
            .map(|section| elf.extent_of(section))
            .map(|range| range.start..range.end.min(range.start.saturating_add(MAX_STARTER_BYTES)));
        starts_of_sections.into_iter().any(|range| elf.reader.contains(range, name))
    };
    SIGNS.iter().find(|signs| signs.entry_points.iter().any(is_mentioned)).map(|signs| signs.language)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;

    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 100, ..ProptestConfig::default() })]

        /// A file starts with its header and its tables of symbols, and ends with its table of sections.
        #[test]
        fn damage_to_a_programs_tables_makes_no_runtime_of_it(
            edits in vec((-2048..2048_i64, prop_oneof![Just(0), Just(u64::MAX), any::<u64>()]), 1..24),
        ) {
            let mut file = tempfile::tempfile().unwrap();
            let length = std::io::copy(&mut File::open("/bin/sh").unwrap(), &mut file).unwrap();
            for (offset, value) in edits {
                let offset = offset.rem_euclid(length.cast_signed()).cast_unsigned();
                file.write_all_at(&value.to_ne_bytes(), offset).unwrap();
            }
            prop_assert_eq!(Binary::read(file), Binary::default());
        }
    }
}
