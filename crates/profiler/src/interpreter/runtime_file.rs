//! The file in which a process has its language runtime.

use std::ops::Range;
use std::sync::Arc;

use binnacle_linux::runtime::{Language, Runtime};

use super::traits::Refusal;
use crate::binary::{Binary, Found};
use crate::process::Image;

/// If a process has several runtimes, the first of these is attached to.
#[rustfmt::skip]
const PRECEDENCE: [Language; 8] = [
    Language::Java, Language::Dotnet, Language::Nodejs, Language::Python, Language::Ruby, Language::Php, Language::Perl,
    Language::Go,
];

/// A runtime's file, and where a process has loaded it.
pub struct RuntimeFile<'a> {
    /// The file.
    pub binary: &'a Binary,
    /// What is added to an address in the file to give that in the process.
    pub bias: u64,
    /// The runtime's language and version.
    pub runtime: &'a Runtime,
}

/// Some of a file's symbols, as a process has them.
pub struct Symbols {
    found: Arc<Found>,
    bias: u64,
}

impl<'a> RuntimeFile<'a> {
    /// Finds the runtimes among a process's files by their contents, in the order in which they are tried.
    pub fn all(image: &'a Image) -> Vec<Self> {
        let runtimes = image.files().iter().filter_map(|file| {
            Some(Self {
                runtime: file.binary.runtime(file.binary.path == image.executable)?,
                binary: &file.binary,
                bias: file.to_process_address(0),
            })
        });
        let mut runtimes = Vec::from_iter(runtimes);
        runtimes.sort_by_key(|file| PRECEDENCE.iter().position(|language| *language == file.runtime.language));
        runtimes
    }

    /// The first two numbers of the runtime's version.
    pub(super) fn version(&self) -> Result<(u32, u32), Refusal> {
        let mut numbers =
            self.runtime.version.iter().flat_map(|version| version.split('.')).map_while(|number| number.parse().ok());
        Ok((numbers.next().ok_or(Refusal::Unsupported)?, numbers.next().unwrap_or(0)))
    }

    /// What users call the runtime.
    pub(super) fn name(&self) -> &'static str {
        match self.runtime.language {
            Language::Java => "Java",
            Language::Nodejs => "Node.js",
            Language::Dotnet => ".NET",
            Language::Python => "Python",
            Language::Ruby => "Ruby",
            Language::Php => "PHP",
            Language::Perl => "Perl",
            Language::Go => "Go",
            Language::Native => "native code",
        }
    }

    /// Where the process has some addresses of the file.
    pub(super) fn in_process(&self, range: &Range<u64>) -> Range<u64> {
        range.start.wrapping_add(self.bias)..range.end.wrapping_add(self.bias)
    }

    /// The symbols whose names start with one of some prefixes.
    pub(super) fn symbols(&self, prefixes: &[&str]) -> Symbols {
        Symbols { found: self.binary.runtime_symbols(prefixes), bias: self.bias }
    }
}

impl Symbols {
    /// A symbol's address in the process. A runtime that lacks it is not supported.
    pub fn address(&self, name: &str) -> Result<u64, Refusal> {
        Ok(self.found.get(name).ok_or(Refusal::Unsupported)?.start.wrapping_add(self.bias))
    }

    /// Each symbol's name, and its addresses in the file.
    pub fn in_file(&self) -> impl Iterator<Item = (&str, &Range<u64>)> {
        self.found.iter().map(|(name, range)| (name.as_str(), range))
    }
}
