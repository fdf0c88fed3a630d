//! What the detector says of a program.

use super::language::{Language, Libc};

/// The main program at or below a process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// Its process. Of a server with workers, this is their parent.
    pub pid: u32,
    /// The language that it runs.
    pub language: Language,
    /// The runtime's version: up to four numbers with dots between them. Java 1.8.0_472 is 8.0.472.
    pub version: Option<String>,
    /// The C library that it has loaded. A static program has none.
    pub libc: Option<Libc>,
    /// The path of its executable, as it sees it. The process chose this text.
    pub executable: String,
    /// Set if it is no application.
    pub known_as: Option<Known>,
    /// The name of an agent that it has, and that binnacle did not inject.
    pub other_agent: Option<&'static str>,
    /// The languages of the other programs beside and below it, without `Native`.
    pub other_languages: Vec<Language>,
    /// Whether a later look is likely to find the same. It is false for a launcher, and for a program that has just started.
    pub is_settled: bool,
}

/// A program that is known by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    /// Why it is no application.
    pub kind: Kind,
    /// The product's name.
    pub name: &'static str,
}

/// Why a known program is no application.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It stores or queues data.
    Database,
    /// It passes on requests or telemetry.
    Proxy,
    /// It starts other programs, or only waits.
    Launcher,
}
