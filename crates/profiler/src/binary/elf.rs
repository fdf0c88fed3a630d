//! An ELF file's segments, sections and identity.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, ProgramHeader64, SectionHeader64};
use object::pod::{self, Pod};
use object::read::elf::NoteIterator;
use sha2::{Digest, Sha256};

use super::Source;
use crate::{arch, c_text};

/// The others are not kept.
#[rustfmt::skip]
const SECTIONS: [&str; 12] = [
    ".text", ".eh_frame", ".symtab", ".strtab", ".dynsym", ".dynstr", ".debug_info", ".zdebug_info",
    ".gopclntab", ".data.rel.ro.gopclntab", ".go.module", ".noptrdata",
];
const MOST_SEGMENTS: u16 = 128;

#[derive(Clone, Copy)]
pub struct Extent {
    pub address: u64,
    pub offset: u64,
    pub size: u64,
}

#[derive(Default)]
pub struct Elf {
    /// The executable ones first, since neighbours share a page of the file.
    loads: Vec<Extent>,
    sections: Vec<(&'static str, Extent)>,
    pub eh_frame_header: Option<Extent>,
    pub description: binnacle_profile::File,
}

pub fn table<T: Pod>(source: &Source, offset: u64, count: u64) -> Option<Vec<T>> {
    let bytes = source.read(offset, count.checked_mul(size_of::<T>() as u64)?)?;
    Some(pod::slice_from_all_bytes(&bytes).ok()?.into())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn htlhash(source: &Source) -> String {
    let (head, tail) = (source.read_some(0, 4096), source.read_some(source.length().saturating_sub(4096), 4096));
    hex(&Sha256::new().chain_update(head).chain_update(tail).chain_update(source.length().to_be_bytes()).finalize()
        [..16])
}

impl Elf {
    pub fn read(source: &Source) -> Option<Self> {
        let header = table::<FileHeader64<LE>>(source, 0, 1)?.pop()?;
        let ident = &header.e_ident;
        if ident.magic != elf::ELFMAG || ident.class != elf::ELFCLASS64 || header.e_machine.get(LE) != arch::ELF_MACHINE
        {
            return None;
        }
        let mut elf = Self::default();
        for segment in table::<ProgramHeader64<LE>>(
            source,
            header.e_phoff.get(LE),
            header.e_phnum.get(LE).min(MOST_SEGMENTS).into(),
        )? {
            let extent = Extent {
                address: segment.p_vaddr.get(LE),
                offset: segment.p_offset.get(LE),
                size: segment.p_filesz.get(LE),
            };
            match segment.p_type.get(LE) {
                elf::PT_LOAD if segment.p_flags.get(LE) & elf::PF_X != 0 => elf.add_code(extent),
                elf::PT_LOAD => elf.loads.push(extent),
                elf::PT_GNU_EH_FRAME => elf.eh_frame_header = Some(extent),
                elf::PT_NOTE => elf.read_notes(source, extent, segment.p_align.get(LE)),
                _ => {}
            }
        }
        elf.read_sections(source, &header);
        elf.description.htlhash = htlhash(source);
        Some(elf)
    }

    fn add_code(&mut self, extent: Extent) {
        let file = &mut self.description;
        if file.limit == 0 {
            (file.start, file.offset) = (extent.address, extent.offset);
        }
        file.limit = file.limit.max(extent.address.saturating_add(extent.size));
        self.loads.insert(0, extent);
    }

    fn read_notes(&mut self, source: &Source, extent: Extent, alignment: u64) {
        let bytes = source.read_some(extent.offset, extent.size.min(4096) as usize);
        let Ok(notes) = NoteIterator::<FileHeader64<LE>>::new(LE, alignment, &bytes) else { return };
        for note in notes.map_while(Result::ok) {
            match (note.name(), note.n_type(LE)) {
                (elf::ELF_NOTE_GNU, elf::NT_GNU_BUILD_ID) => self.description.build_id = hex(note.desc()),
                (elf::ELF_NOTE_GO, elf::NT_GO_BUILD_ID) => self.description.go_build_id = c_text(note.desc()),
                _ => {}
            }
        }
    }

    /// A file runs without them, so broken ones cost only names.
    fn read_sections(&mut self, source: &Source, header: &FileHeader64<LE>) {
        let sections: Vec<SectionHeader64<LE>> =
            table(source, header.e_shoff.get(LE), header.e_shnum.get(LE).min(1024).into()).unwrap_or_default();
        let Some(names) = sections.get(usize::from(header.e_shstrndx.get(LE))) else { return };
        let names = source.read_some(names.sh_offset.get(LE), names.sh_size.get(LE).min(1 << 16) as usize);
        for section in sections.iter().filter(|section| section.sh_type.get(LE) != elf::SHT_NOBITS) {
            let name =
                names.get(section.sh_name.get(LE) as usize..).and_then(|rest| rest.split(|byte| *byte == 0).next());
            let extent = Extent {
                address: section.sh_addr.get(LE),
                offset: section.sh_offset.get(LE),
                size: section.sh_size.get(LE),
            };
            self.sections
                .extend(SECTIONS.into_iter().find(|wanted| Some(wanted.as_bytes()) == name).map(|name| (name, extent)));
            // Go's linker leaves its notes out of the segment.
            if section.sh_type.get(LE) == elf::SHT_NOTE {
                self.read_notes(source, extent, section.sh_addralign.get(LE));
            }
        }
    }

    pub fn section(&self, name: &str) -> Option<Extent> {
        self.sections.iter().find(|section| section.0 == name).map(|section| section.1)
    }

    pub fn has_dwarf(&self) -> bool {
        self.section(".debug_info").or(self.section(".zdebug_info")).is_some()
    }

    pub fn address_at(&self, offset: u64) -> Option<u64> {
        let load = self.loads.iter().find(|load| offset.wrapping_sub(load.offset) < load.size)?;
        Some(load.address.wrapping_add(offset.wrapping_sub(load.offset)))
    }

    pub fn offset_of(&self, address: u64) -> Option<u64> {
        let load = self.loads.iter().find(|load| address.wrapping_sub(load.address) < load.size)?;
        Some(load.offset.wrapping_add(address.wrapping_sub(load.address)))
    }
}
