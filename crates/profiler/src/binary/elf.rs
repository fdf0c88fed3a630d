//! An ELF file's segments, sections and identity.

use std::io::Read;

use object::LittleEndian as LE;
use object::elf::{self, CompressionHeader64, FileHeader64, ProgramHeader64, SectionHeader64};
use object::pod::{self, Pod};
use object::read::elf::NoteIterator;
use sha2::{Digest, Sha256};

use super::source::{MAX_READ_BYTES, Source};
use crate::arch;
use crate::bytes::{c_text, until_zero};

/// The sections that are kept.
#[rustfmt::skip]
const SECTIONS: [&str; 20] = [
    ".text", ".eh_frame", ".symtab", ".strtab", ".dynsym", ".dynstr", ".debug_info", ".zdebug_info",
    ".gopclntab", ".data.rel.ro.gopclntab", ".go.module", ".noptrdata", ".rela.dyn", ".debug_frame", ".gnu_debuglink",
    ".gnu_debugdata", ".plt", ".plt.sec", ".plt.got", ".rela.plt",
];
const MAX_SEGMENTS: u16 = 128;
const MAX_SECTIONS: u16 = 1024;
const MAX_NOTE_BYTES: u64 = 4096;
const MAX_SECTION_NAME_BYTES: u64 = 1 << 16;

/// A segment or a section.
#[derive(Clone, Copy)]
pub struct Extent {
    /// The address that it is loaded at.
    pub address: u64,
    /// Its offset in the file.
    pub offset: u64,
    /// Its length in the file.
    pub size: u64,
}

struct Section {
    name: &'static str,
    extent: Extent,
    is_compressed: bool,
}

/// What the headers of an ELF file say.
#[derive(Default)]
pub struct Elf {
    /// The loaded segments. The executable ones come first, since neighbours share a page of the file.
    loads: Vec<Extent>,
    sections: Vec<Section>,
    /// The index of the unwind table.
    pub eh_frame_header: Option<Extent>,
    /// What a profile says of the file, but for its path.
    pub description: binnacle_profile::File,
}

/// An ELF file whose addresses are to be named.
#[derive(Clone, Copy)]
pub struct ElfFile<'a> {
    /// Its path in its process's root.
    pub path: &'a str,
    /// Its bytes.
    pub source: &'a Source,
    /// Its headers.
    pub elf: &'a Elf,
    /// A process in whose root its separate debug file may be.
    pub opened_by: u32,
}

/// Reads `count` structures at an offset.
pub fn read_array<T: Pod>(source: &Source, offset: u64, count: u64) -> Option<Vec<T>> {
    let bytes = source.read(offset, count.checked_mul(size_of::<T>() as u64)?)?;
    Some(pod::slice_from_all_bytes(&bytes).ok()?.into())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// OpenTelemetry's hash of a file's head, tail and length.
fn htlhash(source: &Source) -> String {
    const PART_BYTES: usize = 4096;
    let head = source.read_up_to(0, PART_BYTES);
    let tail = source.read_up_to(source.length().saturating_sub(PART_BYTES as u64), PART_BYTES);
    let digest = Sha256::new().chain_update(head).chain_update(tail).chain_update(source.length().to_be_bytes());
    hex(&digest.finalize()[..16])
}

impl Elf {
    /// Reads the headers. `None` unless it is an ELF file for this architecture.
    pub fn read(source: &Source) -> Option<Self> {
        let header: FileHeader64<LE> = read_array(source, 0, 1)?.pop()?;
        let is_elf64 = header.e_ident.magic == elf::ELFMAG && header.e_ident.class == elf::ELFCLASS64;
        if !is_elf64 || header.e_machine.get(LE) != arch::ELF_MACHINE {
            return None;
        }
        let mut elf = Self::default();
        let count = header.e_phnum.get(LE).min(MAX_SEGMENTS);
        for segment in read_array(source, header.e_phoff.get(LE), count.into())? {
            elf.add_segment(source, &segment);
        }
        elf.read_sections(source, &header);
        elf.description.htlhash = htlhash(source);
        Some(elf)
    }

    fn add_segment(&mut self, source: &Source, segment: &ProgramHeader64<LE>) {
        let extent = Extent {
            address: segment.p_vaddr.get(LE),
            offset: segment.p_offset.get(LE),
            size: segment.p_filesz.get(LE),
        };
        match segment.p_type.get(LE) {
            elf::PT_LOAD if segment.p_flags.get(LE) & elf::PF_X != 0 => self.add_code(extent),
            elf::PT_LOAD => self.loads.push(extent),
            elf::PT_GNU_EH_FRAME => self.eh_frame_header = Some(extent),
            elf::PT_NOTE => self.read_notes(source, extent, segment.p_align.get(LE)),
            _ => {}
        }
    }

    fn add_code(&mut self, extent: Extent) {
        let file = &mut self.description;
        if file.limit == 0 {
            file.start = extent.address;
            file.offset = extent.offset;
        }
        file.limit = file.limit.max(extent.address.saturating_add(extent.size));
        self.loads.insert(0, extent);
    }

    fn read_notes(&mut self, source: &Source, extent: Extent, alignment: u64) {
        let bytes = source.read_up_to(extent.offset, extent.size.min(MAX_NOTE_BYTES) as usize);
        let Ok(notes) = NoteIterator::<FileHeader64<LE>>::new(LE, alignment, &bytes) else { return };
        for note in notes.map_while(Result::ok) {
            match (note.name(), note.n_type(LE)) {
                (elf::ELF_NOTE_GNU, elf::NT_GNU_BUILD_ID) => self.description.build_id = hex(note.desc()),
                (elf::ELF_NOTE_GO, elf::NT_GO_BUILD_ID) => self.description.go_build_id = c_text(note.desc()),
                _ => {}
            }
        }
    }

    /// A file runs without its sections, so broken ones cost only names.
    fn read_sections(&mut self, source: &Source, header: &FileHeader64<LE>) {
        let count = header.e_shnum.get(LE).min(MAX_SECTIONS);
        let sections: Vec<SectionHeader64<LE>> =
            read_array(source, header.e_shoff.get(LE), count.into()).unwrap_or_default();
        let Some(names) = sections.get(usize::from(header.e_shstrndx.get(LE))) else { return };
        let names =
            source.read_up_to(names.sh_offset.get(LE), names.sh_size.get(LE).min(MAX_SECTION_NAME_BYTES) as usize);
        for section in sections.iter().filter(|section| section.sh_type.get(LE) != elf::SHT_NOBITS) {
            let extent = Extent {
                address: section.sh_addr.get(LE),
                offset: section.sh_offset.get(LE),
                size: section.sh_size.get(LE),
            };
            let name = until_zero(names.get(section.sh_name.get(LE) as usize..).unwrap_or_default());
            if let Some(name) = SECTIONS.into_iter().find(|kept| kept.as_bytes() == name) {
                let is_compressed = section.sh_flags.get(LE) & u64::from(elf::SHF_COMPRESSED) != 0;
                self.sections.push(Section { name, extent, is_compressed });
            }
            // Go's linker leaves its notes out of the segment.
            if section.sh_type.get(LE) == elf::SHT_NOTE {
                self.read_notes(source, extent, section.sh_addralign.get(LE));
            }
        }
    }

    /// One of the sections that are kept, by name.
    pub fn section(&self, name: &str) -> Option<Extent> {
        self.sections.iter().find(|section| section.name == name).map(|section| section.extent)
    }

    /// The contents of one of the sections that are kept, inflated if need be.
    pub fn section_bytes(&self, source: &Source, name: &str) -> Option<Vec<u8>> {
        let section = self.sections.iter().find(|section| section.name == name)?;
        let bytes = source.read(section.extent.offset, section.extent.size)?;
        if !section.is_compressed {
            return Some(bytes);
        }
        let deflated = bytes.get(size_of::<CompressionHeader64<LE>>()..)?;
        let mut inflated = Vec::new();
        flate2::read::ZlibDecoder::new(deflated).take(MAX_READ_BYTES).read_to_end(&mut inflated).ok()?;
        Some(inflated)
    }

    /// Whether the file has debug information.
    pub fn has_dwarf(&self) -> bool {
        self.section(".debug_info").is_some() || self.section(".zdebug_info").is_some()
    }

    /// The address that an offset in the file is loaded at.
    pub fn address_at(&self, offset: u64) -> Option<u64> {
        let load = self.loads.iter().find(|load| offset.wrapping_sub(load.offset) < load.size)?;
        Some(load.address.wrapping_add(offset.wrapping_sub(load.offset)))
    }

    /// The address at which the mapping that starts at an offset is loaded. It may start a little before its segment.
    pub fn address_of_page(&self, offset: u64) -> Option<u64> {
        /// The largest page that a kernel may have.
        const MAX_PAGE: u64 = 64 << 10;
        let distance = |load: &&Extent| {
            if offset.wrapping_sub(load.offset) < load.size { 0 } else { load.offset.wrapping_sub(offset) }
        };
        let load = self
            .loads
            .iter()
            .find(|load| distance(load) < arch::PAGE)
            .or(self.loads.iter().find(|load| distance(load) < MAX_PAGE))?;
        Some(load.address.wrapping_add(offset.wrapping_sub(load.offset)))
    }

    /// The offset in the file that an address is loaded from.
    pub fn offset_of(&self, address: u64) -> Option<u64> {
        let load = self.loads.iter().find(|load| address.wrapping_sub(load.address) < load.size)?;
        Some(load.offset.wrapping_add(address.wrapping_sub(load.address)))
    }
}
