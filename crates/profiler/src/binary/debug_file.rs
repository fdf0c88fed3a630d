//! Finds the symbols and debug information that were split off a binary.

use std::fs::File;
use std::io::Read;

use binnacle_linux::root::Folder;

use super::elf::{Elf, ElfFile};
use super::source::{MAX_READ_BYTES, Source};
use crate::bytes::{u32_at, until_zero};

/// A linked file that has no build ID must be read whole to be checked, so it may be no larger than this.
const MAX_CHECKSUMMED_BYTES: u64 = 256 << 20;

/// A separate file with a binary's symbols and debug information.
#[derive(Default)]
pub enum DebugFile {
    #[default]
    NotSought,
    Absent,
    Open {
        source: Source,
        elf: Box<Elf>,
    },
}

/// What `.gnu_debuglink` holds.
struct Link {
    name: String,
    checksum: u32,
}

impl Link {
    fn of(binary: ElfFile<'_>) -> Option<Self> {
        let section = binary.elf.section_bytes(binary.source, ".gnu_debuglink")?;
        let name = str::from_utf8(until_zero(&section)).ok().filter(|name| !name.contains('/'))?;
        Some(Self { name: name.into(), checksum: u32_at(&section, (name.len() + 1).next_multiple_of(4))? })
    }
}

impl DebugFile {
    /// The file to read names from: the debug file if there is one, and otherwise the binary.
    pub fn or_binary<'a>(&'a mut self, binary: ElfFile<'a>) -> ElfFile<'a> {
        if matches!(self, Self::NotSought) {
            let found =
                if binary.elf.has_dwarf() { None } else { Self::by_build_id(binary).or_else(|| Self::by_link(binary)) };
            *self = found.unwrap_or(Self::Absent);
        }
        match self {
            Self::Open { source, elf } => ElfFile { source, elf, ..binary },
            Self::NotSought | Self::Absent => binary,
        }
    }

    fn by_build_id(binary: ElfFile<'_>) -> Option<Self> {
        let id = &binary.elf.description.build_id;
        let path = format!("/usr/lib/debug/.build-id/{}/{}.debug", id.get(..2)?, id.get(2..)?);
        Self::open(binary, &path, |_, elf| elf.description.build_id == *id)
    }

    /// Looks where GDB does: beside the binary, in `.debug` there, and at the same path under `/usr/lib/debug`.
    fn by_link(binary: ElfFile<'_>) -> Option<Self> {
        let Link { name, checksum } = Link::of(binary)?;
        let (folder, _) = binary.path.rsplit_once('/')?;
        let id = &binary.elf.description.build_id;
        let belongs = |source: &Source, elf: &Elf| {
            let is_of_same_build =
                if id.is_empty() { checksum_of(source) == Some(checksum) } else { elf.description.build_id == *id };
            is_of_same_build && elf.section(".symtab").is_some()
        };
        let paths =
            [format!("{folder}/{name}"), format!("{folder}/.debug/{name}"), format!("/usr/lib/debug{folder}/{name}")];
        paths.iter().find_map(|path| Self::open(binary, path, belongs))
    }

    /// Opens a path in the process's root or else in ours, if the file there belongs to the binary.
    fn open(binary: ElfFile<'_>, path: &str, belongs: impl Fn(&Source, &Elf) -> bool) -> Option<Self> {
        let check = |file: File| {
            let source = Source::of(file)?;
            let elf = Elf::read(&source).filter(|elf| belongs(&source, elf))?;
            Some(Self::Open { source, elf: elf.into() })
        };
        [binary.opened_by, std::process::id()].into_iter().find_map(|pid| check(Folder::root_of(pid)?.open(path)?))
    }
}

fn checksum_of(source: &Source) -> Option<u32> {
    const PIECE_BYTES: usize = 1 << 18;
    if source.length() > MAX_CHECKSUMMED_BYTES {
        return None;
    }
    let mut hasher = crc32fast::Hasher::new();
    for offset in (0..source.length()).step_by(PIECE_BYTES) {
        hasher.update(&source.read_up_to(offset, PIECE_BYTES));
    }
    Some(hasher.finalize())
}

/// The small ELF file of function symbols that Fedora and its relatives pack into each stripped binary.
pub fn embedded_symbols(source: &Source, elf: &Elf) -> Option<Source> {
    let packed = elf.section_bytes(source, ".gnu_debugdata")?;
    let mut unpacked = Vec::new();
    // The limit is in KiB. It admits the dictionary of `xz -9`.
    let reader = lzma_rust2::XzReader::new_mem_limit(&packed[..], false, 72 << 10);
    reader.take(MAX_READ_BYTES).read_to_end(&mut unpacked).ok()?;
    Some(Source::Memory(unpacked))
}
