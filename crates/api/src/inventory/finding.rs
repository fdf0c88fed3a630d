//! What the main program of a container is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// What was found in a running container.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// The runtime of the main program, behind shells and launchers.
    pub runtime: Runtime,
    /// The path of the main program's executable in the container.
    #[schemars(length(max = Finding::MAX_PATH_LENGTH))]
    pub executable: String,
    /// Set if the main program is a database, a proxy or the like, which is no application to instrument.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_as: Option<KnownProgram>,
    /// The name of an agent that the program has, and that binnacle did not inject.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = Finding::MAX_NAME_LENGTH))]
    pub other_agent: Option<String>,
    /// The languages of the container's other lasting processes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = Finding::MAX_OTHER_LANGUAGES))]
    pub other_languages: Vec<RuntimeLanguage>,
}

impl Finding {
    /// The most characters in the executable's path.
    pub const MAX_PATH_LENGTH: usize = 256;
    /// The most characters in a version.
    pub const MAX_VERSION_LENGTH: usize = 32;
    /// The most characters in the name of a known program or of another agent.
    pub const MAX_NAME_LENGTH: usize = 40;
    /// The most other languages.
    pub const MAX_OTHER_LANGUAGES: usize = 9;
}

// A language's runtime, as its binaries describe it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Runtime {
    pub language: RuntimeLanguage,
    /// Numbers with dots between them, such as 21.0.4 or 3.12. Java 1.8 is 8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = Finding::MAX_VERSION_LENGTH))]
    pub version: Option<String>,
    /// The C library that it has loaded. A static program has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub libc: Option<Libc>,
}

// The language that a program runs. A doc comment on a variant would change the schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RuntimeLanguage {
    Java,
    Nodejs,
    Python,
    Dotnet,
    Go,
    Ruby,
    Php,
    Perl,
    // Machine code with none of the other runtimes in it.
    Native,
}

// A C library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Libc {
    Glibc,
    Musl,
}

// A program that binnacle knows by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct KnownProgram {
    pub kind: ProgramKind,
    /// The product's name, such as Redis.
    #[schemars(length(max = Finding::MAX_NAME_LENGTH))]
    pub name: String,
}

// Why a known program is no application.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProgramKind {
    // It stores or queues data: a database, a cache or a message broker.
    Database,
    // It passes on requests or telemetry.
    Proxy,
    // It is a shell, an init or `sleep` that has started nothing that lasts, so the application is not known.
    Launcher,
}

/// The digest of a container's `command` and `args`, as its pod's spec has them.
///
/// Findings are stored under it, so it must never change.
pub fn command_digest(command: &[impl AsRef<str>], args: &[impl AsRef<str>]) -> String {
    let mut hasher = Sha256::new();
    // A word cannot hold a NUL, so no two commands give the same bytes.
    hasher.update(command.len().to_string());
    for word in command.iter().map(AsRef::as_ref).chain(args.iter().map(AsRef::as_ref)) {
        hasher.update([0]);
        hasher.update(word);
    }
    hasher.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl RuntimeLanguage {
    /// The name, as output spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Java => "java",
            Self::Nodejs => "nodejs",
            Self::Python => "python",
            Self::Dotnet => "dotnet",
            Self::Go => "go",
            Self::Ruby => "ruby",
            Self::Php => "php",
            Self::Perl => "perl",
            Self::Native => "native",
        }
    }
}
