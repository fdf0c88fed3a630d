//! Call frame information in `.debug_frame`, where a compiler puts it if it is told to make no unwind tables.

use gimli::{BaseAddresses, DebugFrameOffset, EndianSlice, LittleEndian};

use super::cfi::{Scanned, entry_for, scan_section};
use super::elf::Elf;
use super::row::Row;
use super::source::Source;
use crate::arch::WORD;

/// One file's section. It is kept whole, since it may be compressed in the file.
#[derive(Default)]
pub struct DebugFrame {
    section: Vec<u8>,
    entries: Vec<Scanned>,
}

fn parsed(section: &[u8]) -> gimli::DebugFrame<EndianSlice<'_, LittleEndian>> {
    let mut frames = gimli::DebugFrame::new(section, LittleEndian);
    frames.set_address_size(WORD as u8);
    frames.set_vendor(gimli::Vendor::AArch64);
    frames
}

impl DebugFrame {
    /// Reads the section. It is empty if the file has none.
    pub fn read(source: &Source, elf: &Elf) -> Self {
        let section = elf.section_bytes(source, ".debug_frame").unwrap_or_default();
        Self { entries: scan_section(&parsed(&section), &BaseAddresses::default(), 0), section }
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        self.section.len() + size_of_val(&self.entries[..])
    }

    /// The row of the unwind table for an address.
    pub fn row(&self, address: u64) -> Option<Row> {
        let entry = DebugFrameOffset(entry_for(&self.entries, address)?.try_into().ok()?);
        Row::from_entry(&parsed(&self.section), &self.section, &BaseAddresses::default(), entry, address)
    }
}
