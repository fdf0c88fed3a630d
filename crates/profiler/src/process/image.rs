//! A process's code: which file, or which runtime's generated code, lies at each address.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use binnacle_linux::maps::{Mapping, Maps};
use binnacle_linux::process::ProgramAddresses;
use binnacle_linux::runtime::Language;

use super::loaded_file::LoadedFile;
use crate::arch::INSTRUCTION_POINTER;
use crate::binary::{Binaries, Binary};
use crate::sample::Stack;

/// A runtime grows its code by the page, more often than the mappings are read. So this much around it counts too.
const GENERATED_MARGIN: u64 = 256 << 20;

/// The precompiled code of one of .NET's assemblies.
pub struct Assembly {
    /// Its addresses in the process.
    pub code: Range<u64>,
    /// Its offset in the file.
    pub offset: u64,
    /// An address at which the start of the file is mapped.
    pub headers: u64,
}

/// The executable mappings of one process, at the moment when they were read.
#[derive(Default)]
pub struct Image {
    /// The path of the process's executable.
    pub executable: String,
    /// The runtime that generates code in it, going by the names of its files.
    pub runtime: Option<Language>,
    /// By rising address.
    files: Vec<LoadedFile>,
    /// By rising address.
    assemblies: Vec<Assembly>,
    /// The mappings of generated code, by rising address.
    generated: Vec<Range<u64>>,
    /// The last mapping of generated code that other processes map too.
    shared_code: Option<Range<u64>>,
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

/// Whether a mapping is memory and no file, though the kernel gives shared memory and huge pages an inode.
fn is_anonymous(mapping: &Mapping<'_>) -> bool {
    let is_private = mapping.inode == 0 && !mapping.path.starts_with("[v");
    is_private
        || ["/dev/zero", "/anon_hugepage", "/SYSV", "/memfd:doublemapper"]
            .iter()
            .any(|name| mapping.path.starts_with(name))
}

impl Image {
    /// Reads a process's mappings and opens their files. `None` unless it still runs the program that was sampled.
    pub fn read(pid: u32, sampled: ProgramAddresses, binaries: &Binaries) -> Option<Self> {
        let maps = Maps::read(pid)?;
        if ProgramAddresses::of(pid)? != sampled {
            return None;
        }
        let image = Self::of(&maps, pid, binaries);
        // A binary is shared by all the names of its file, so its path counts only if the code was moved out of the file.
        let own = maps.all().find(|mapping| mapping.range.contains(&sampled.start_code) && !is_anonymous(mapping));
        let executable = match own {
            Some(mapping) => mapping.path.into(),
            None => image.file_at(sampled.start_code).map(|file| file.binary.path.clone()).unwrap_or_default(),
        };
        Some(Self { executable, ..image })
    }

    /// Opens the files of some mappings, as process `pid` sees them.
    pub fn of(maps: &Maps, pid: u32, binaries: &Binaries) -> Self {
        let mut image = Self::default();
        let mut mappings = maps.all().peekable();
        let (mut last_file, mut last_start_of_file) = (None, 0);
        while let Some(mapping) = mappings.next() {
            if is_anonymous(&mapping) {
                if mapping.is_executable {
                    let next_file = mappings.peek().filter(|next| !is_anonymous(next));
                    let neighbours = last_file.iter().chain(next_file);
                    image.add_anonymous(&mapping, LoadedFile::moved_to(&mapping, neighbours, pid, binaries));
                }
                continue;
            }
            if mapping.offset == 0 {
                last_start_of_file = mapping.range.start;
            }
            if mapping.is_executable {
                image.add_file(&mapping, last_start_of_file, pid, binaries);
            }
            last_file = Some(mapping);
        }
        image
    }

    fn add_anonymous(&mut self, mapping: &Mapping<'_>, moved_file: Option<LoadedFile>) {
        match moved_file {
            Some(file) => self.files.push(file),
            None => self.add_generated(mapping),
        }
    }

    fn add_file(&mut self, mapping: &Mapping<'_>, headers: u64, pid: u32, binaries: &Binaries) {
        self.runtime = self.runtime.or(Language::suggested_by(mapping.path).filter(generates_code));
        if mapping.path.ends_with(".dll") {
            self.assemblies.push(Assembly { code: mapping.range.clone(), offset: mapping.offset, headers });
            self.add_generated(mapping);
        } else {
            self.files.extend(LoadedFile::open(mapping, pid, binaries));
        }
    }

    fn add_generated(&mut self, mapping: &Mapping<'_>) {
        if mapping.inode != 0 {
            self.shared_code = Some(mapping.range.clone());
        }
        match self.generated.last_mut() {
            Some(last) if last.end == mapping.range.start => last.end = mapping.range.end,
            _ => self.generated.push(mapping.range.clone()),
        }
    }

    /// The mappings that have a file.
    pub fn files(&self) -> &[LoadedFile] {
        &self.files
    }

    /// The assembly whose precompiled code lies at an address.
    pub fn assembly_at(&self, address: u64) -> Option<&Assembly> {
        let index = self.assemblies.partition_point(|assembly| assembly.code.end <= address);
        self.assemblies.get(index).filter(|assembly| assembly.code.contains(&address))
    }

    /// What lies at a frame's address. The image remembers if that is nothing, as a sign that it is outdated.
    pub fn place(&self, address: u64) -> Place<'_> {
        if !self.has_mapping_for(address) {
            self.has_missed.store(true, Ordering::Relaxed);
        }
        self.likely_place(address)
    }

    /// The same, for an address that need not be code at all.
    pub fn likely_place(&self, address: u64) -> Place<'_> {
        match self.known_place(address) {
            Place::Unknown if self.awaits_generated_code() => Place::Generated,
            place => place,
        }
    }

    fn known_place(&self, address: u64) -> Place<'_> {
        match self.file_at(address) {
            Some(file) => {
                file.mark_met();
                Place::File(&file.binary, file.to_file_address(address))
            }
            None if self.is_generated(address) => Place::Generated,
            None => Place::Unknown,
        }
    }

    /// Whether the process generates code, or is about to.
    pub(crate) fn generates_code(&self) -> bool {
        !self.generated.is_empty() || self.runtime.is_some()
    }

    /// Whether an address is in generated code that other processes map too.
    pub fn is_shared_code(&self, address: u64) -> bool {
        self.shared_code.as_ref().is_some_and(|code| code.contains(&address))
    }

    /// Whether an address was mapped as code when the mappings were read.
    pub fn has_mapping_for(&self, address: u64) -> bool {
        let index = self.generated.partition_point(|range| range.end <= address);
        self.generated.get(index).is_some_and(|range| range.contains(&address)) || self.file_at(address).is_some()
    }

    /// Whether it may be outdated, going by a sample and by the addresses that were asked for before.
    pub(super) fn seems_outdated(&self, stack: &Stack) -> bool {
        // .NET keeps frame pointers, so the kernel's walk shows a new assembly before any stack is unwound through it.
        let callers = if self.runtime == Some(Language::Dotnet) { &stack.chain[..] } else { &[] };
        let mut addresses =
            callers.iter().copied().filter(|address| *address != 0).chain([stack.registers[INSTRUCTION_POINTER]]);
        addresses.any(|address| !self.has_mapping_for(address)) || self.has_missed.load(Ordering::Relaxed)
    }

    /// Whether a library that a stack has passed through since the last call is no longer mapped where it was.
    ///
    /// One library can give way to another of the same size, which none of the kernel's counters shows.
    pub(super) fn has_lost_a_library(&self, pid: u32, sampled_address: u64) -> bool {
        self.file_at(sampled_address).inspect(|file| file.mark_met());
        let mut libraries = self.files.iter().filter(|file| file.take_met() && file.binary.path != self.executable);
        libraries.any(|library| library.is_replaced(pid))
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
        let index = self.generated.partition_point(|range| range.end.saturating_add(GENERATED_MARGIN) <= address);
        self.generated.get(index).is_some_and(|range| range.start.saturating_sub(GENERATED_MARGIN) <= address)
    }
}

/// Whether a language's runtime always compiles code while it runs.
fn generates_code(language: &Language) -> bool {
    matches!(language, Language::Java | Language::Dotnet | Language::Nodejs)
}
