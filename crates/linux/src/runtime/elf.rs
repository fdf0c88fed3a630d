//! The sections of an ELF file.
//!
//! The `object` crate gives the layouts. Its own reader is not used, since it keeps whole tables in memory.

use std::fs::File;
use std::ops::Range;

use object::elf::{ELFCLASS64, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endianness, pod};

use super::reader::Reader;

/// A linked file has about forty.
const MAX_SECTIONS: usize = 256;

/// An executable or a library.
pub struct Elf {
    /// The file's bytes.
    pub reader: Reader,
    /// Whether its addresses have 64 bits, and not 32.
    pub is_64_bit: bool,
    /// Empty if the file was stripped of its table of sections.
    sections: Vec<Section>,
    /// The sections' names, each ended by a NUL.
    names: Vec<u8>,
}

struct Section {
    /// The offset of its name among the names.
    name: usize,
    address: u64,
    in_file: Range<u64>,
}

impl Elf {
    /// Reads the table of sections. `None` if this is no ELF file.
    pub fn read(file: File) -> Option<Self> {
        let reader = Reader::new(file);
        let header = reader.read(0, 64)?;
        if *header.get(4)? == ELFCLASS64 {
            Self::with_header(reader, FileHeader64::parse(&*header).ok()?)
        } else {
            Self::with_header(reader, FileHeader32::parse(&*header).ok()?)
        }
    }

    fn with_header<H: FileHeader<Endian = Endianness>>(reader: Reader, header: &H) -> Option<Self> {
        let endian = header.endian().ok()?;
        let count = usize::from(header.e_shnum(endian)).min(MAX_SECTIONS);
        let table_bytes = (count * size_of::<H::SectionHeader>()) as u64;
        let table = reader.read(header.e_shoff(endian).into(), table_bytes).unwrap_or_default();
        let headers = pod::slice_from_all_bytes::<H::SectionHeader>(&table).unwrap_or_default();
        let sections = Vec::from_iter(headers.iter().map(|section| {
            let (offset, size) = section.file_range(endian).unwrap_or_default();
            Section {
                name: section.sh_name(endian) as usize,
                address: section.sh_addr(endian).into(),
                in_file: offset..offset.saturating_add(size),
            }
        }));
        let names = sections.get(usize::from(header.e_shstrndx(endian))).map(|section| &section.in_file);
        let names = names.and_then(|range| reader.read(range.start, range.end - range.start)).unwrap_or_default();
        Some(Self { reader, is_64_bit: header.is_type_64(), sections, names })
    }

    /// Where a section lies in the file.
    pub fn section(&self, name: &str) -> Option<Range<u64>> {
        let is_named = |section: &&Section| self.names.get(section.name..).is_some_and(|rest| is_c_string(rest, name));
        self.sections.iter().find(is_named).map(|section| section.in_file.clone())
    }

    /// Where a section's contents may be, which is anywhere if the file lists no sections.
    pub fn extent_of(&self, name: &str) -> Range<u64> {
        if self.sections.is_empty() { 0..self.reader.length() } else { self.section(name).unwrap_or(0..0) }
    }

    /// Gives `parse` what follows each `marker` among the constants, until it accepts one.
    pub fn find_constant<T>(&self, marker: &str, parse: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        self.reader.find(self.extent_of(".rodata"), marker.as_bytes(), parse)
    }

    /// The bytes that are loaded at an address.
    pub fn read_at_address(&self, address: u64, length: u64) -> Option<Vec<u8>> {
        let offset = self.sections.iter().filter(|section| section.address != 0).find_map(|section| {
            let offset = section.in_file.start.checked_add(address.checked_sub(section.address)?)?;
            section.in_file.contains(&offset).then_some(offset)
        })?;
        self.reader.read(offset, length)
    }
}

/// Whether bytes start with a text and a NUL.
pub fn is_c_string(bytes: &[u8], text: &str) -> bool {
    bytes.strip_prefix(text.as_bytes()).is_some_and(|rest| rest.first() == Some(&0))
}
