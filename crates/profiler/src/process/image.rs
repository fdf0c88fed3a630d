//! A process's code: which file, or which runtime's generated code, lies at each address.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use binnacle_linux::maps::{Mapping, Maps};
use binnacle_linux::process::ProgramAddresses;
use binnacle_linux::runtime::Language;

use crate::arch::PAGE;
use crate::binary::{Binaries, Binary};
use crate::in_use::InUse;

const MAX_FILES: usize = 2048;
/// A runtime grows its code by the page, more often than the mappings are read. So this much around it counts too.
const GENERATED_MARGIN: u64 = 256 << 20;

/// An executable mapping of a file.
pub struct LoadedFile {
    range: Range<u64>,
    offset: u64,
    /// The file.
    pub binary: InUse<Binary>,
}

impl LoadedFile {
    /// The address in the process of an address in the ELF file.
    pub fn to_process_address(&self, address: u64) -> u64 {
        // The first page may start before its segment does, but its last byte is within it.
        let in_process = self.range.start.wrapping_add(PAGE - 1);
        address.wrapping_add(in_process.wrapping_sub(self.to_file_address(in_process)))
    }

    fn to_file_address(&self, address: u64) -> u64 {
        self.binary.address_at(address.wrapping_sub(self.range.start).wrapping_add(self.offset))
    }
}

/// The executable mappings of one process, at the moment when they were read.
#[derive(Default)]
pub struct Image {
    /// The path of the process's executable.
    pub executable: String,
    /// The runtime that generates code in it, if that is a known one.
    pub runtime: Option<Language>,
    /// By rising address.
    files: Vec<LoadedFile>,
    /// From the first to the last mapping of generated code.
    generated: Range<u64>,
    /// Whether an address was asked for that no mapping holds.
    has_missed: AtomicBool,
}

/// What lies at an address.
pub enum Place<'a> {
    /// The code of a file, with the address in the ELF file.
    File(&'a Arc<Binary>, u64),
    /// Code that a runtime has generated.
    Generated,
    /// No code that is known.
    Unknown,
}

/// Whether a mapping holds generated code: it has no file and is not the kernel's, or is one of .NET's two kinds.
fn holds_generated_code(mapping: &Mapping<'_>) -> bool {
    let is_anonymous = mapping.inode == 0 && !mapping.path.starts_with("[v");
    is_anonymous || mapping.path.starts_with("/memfd:doublemapper") || mapping.path.ends_with(".dll")
}

impl Image {
    /// Reads a process's mappings and opens their files. `None` unless it still runs the program that was sampled.
    pub fn read(pid: u32, sampled: ProgramAddresses, binaries: &Binaries) -> Option<Self> {
        let maps = Maps::read(pid)?;
        if ProgramAddresses::of(pid)? != sampled {
            return None;
        }
        let mut image = Self::default();
        for mapping in maps.executable() {
            if mapping.range.contains(&sampled.start_code) {
                image.executable = mapping.path.into();
            }
            image.runtime = image.runtime.or(Language::suggested_by(mapping.path).filter(generates_code));
            if holds_generated_code(&mapping) {
                let start = if image.generated.is_empty() { mapping.range.start } else { image.generated.start };
                image.generated = start..mapping.range.end;
            } else if image.files.len() < MAX_FILES {
                let loaded = |binary| LoadedFile { range: mapping.range.clone(), offset: mapping.offset, binary };
                image.files.extend(binaries.open(pid, &mapping).map(loaded));
            }
        }
        Some(image)
    }

    /// The mappings that have a file.
    pub fn files(&self) -> &[LoadedFile] {
        &self.files
    }

    /// What lies at an address. The image remembers if that is nothing, as a sign that it is outdated.
    pub fn place(&self, address: u64) -> Place<'_> {
        if let Some(file) = self.file_at(address) {
            return Place::File(&file.binary, file.to_file_address(address));
        }
        if self.is_generated(address) {
            return Place::Generated;
        }
        self.has_missed.store(true, Ordering::Relaxed);
        if self.awaits_generated_code() { Place::Generated } else { Place::Unknown }
    }

    /// Whether the process generates code, or is about to.
    pub(crate) fn generates_code(&self) -> bool {
        !self.generated.is_empty() || self.runtime.is_some()
    }

    /// Whether it may be outdated, going by a sampled address and by those that were asked for before.
    pub(super) fn seems_outdated(&self, address: u64) -> bool {
        let is_known = self.file_at(address).is_some() || self.is_generated(address);
        !is_known || self.has_missed.load(Ordering::Relaxed)
    }

    /// Whether this is a runtime that was read before its first generated code.
    ///
    /// The kernel reports no change for that mapping, since it is writable. So until the next read, an unknown address is
    /// taken to be in it.
    fn awaits_generated_code(&self) -> bool {
        self.generated.is_empty() && self.runtime.is_some()
    }

    fn file_at(&self, address: u64) -> Option<&LoadedFile> {
        let index = self.files.partition_point(|file| file.range.end <= address);
        self.files.get(index).filter(|file| file.range.contains(&address))
    }

    fn is_generated(&self, address: u64) -> bool {
        let start = self.generated.start.saturating_sub(GENERATED_MARGIN);
        let end = self.generated.end.saturating_add(GENERATED_MARGIN);
        !self.generated.is_empty() && (start..end).contains(&address)
    }
}

/// Whether a language's runtime always compiles code while it runs.
fn generates_code(language: &Language) -> bool {
    matches!(language, Language::Java | Language::Dotnet | Language::Nodejs)
}
