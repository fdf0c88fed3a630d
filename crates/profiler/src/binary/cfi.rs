//! Finds a function's call frame information in `.eh_frame`. Only the index is kept; an entry is read when it is needed.

use gimli::{BaseAddresses, CieOrFde, EhFrame, EhFrameHdr, EndianSlice, LittleEndian, UnwindSection};

use super::elf::Elf;
use super::row::Row;
use super::source::Source;
use crate::arch::WORD;
use crate::bytes::u32_at;

const MAX_ENTRY_BYTES: u32 = 1 << 17;
/// An entry starts with its length. In a function's entry, the distance back to its common entry follows.
const LENGTH_BYTES: usize = 4;

/// Where each function's entry is.
pub enum Index {
    /// The file's own `.eh_frame_hdr`.
    Header { bytes: Vec<u8>, address: u64 },
    /// A list by rising function, for a file whose header has no table. A static executable has no header at all.
    Scanned(Vec<Scanned>),
}

/// The addresses of a function and of its entry.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Scanned {
    function: u64,
    entry: u64,
}

impl Index {
    /// Reads a file's index, or makes one. It is empty if the file has no usable table.
    pub fn read(source: &Source, elf: &Elf) -> Self {
        if let Some(header) = elf.eh_frame_header
            && let Some(bytes) = source.read(header.offset, header.size)
        {
            let bases = BaseAddresses::default().set_eh_frame_hdr(header.address);
            let parsed = EhFrameHdr::new(&bytes, LittleEndian).parse(&bases, WORD as u8);
            if parsed.is_ok_and(|parsed| parsed.table().is_some()) {
                return Self::Header { bytes, address: header.address };
            }
        }
        Self::Scanned(scan(source, elf).unwrap_or_default())
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Header { bytes, .. } => bytes.len(),
            Self::Scanned(entries) => size_of_val(&entries[..]),
        }
    }

    /// The address of the entry for the last function that starts at or before an address.
    fn entry_address(&self, address: u64) -> Option<u64> {
        match self {
            Self::Header { bytes, address: header_address } => {
                let bases = BaseAddresses::default().set_eh_frame_hdr(*header_address);
                let header = EhFrameHdr::new(bytes, LittleEndian).parse(&bases, WORD as u8).ok()?;
                header.table()?.lookup(address, &bases).ok()?.direct().ok()
            }
            Self::Scanned(entries) => entry_for(entries, address),
        }
    }

    /// The row of the unwind table for an address.
    pub fn row(&self, source: &Source, elf: &Elf, address: u64) -> Option<Row> {
        let entry_address = self.entry_address(address)?;
        let entry_offset = elf.offset_of(entry_address)?;
        let mut entry = read_entry(source, entry_offset)?;
        let distance = u32_at(&entry, LENGTH_BYTES)?;
        let common_offset = (entry_offset + LENGTH_BYTES as u64).checked_sub(distance.into())?;

        // The two entries make a section of their own, placed so that the function's entry keeps its address.
        let mut section = read_entry(source, common_offset)?;
        let common_bytes = section.len();
        let new_distance = (common_bytes + LENGTH_BYTES) as u32;
        entry[LENGTH_BYTES..][..size_of::<u32>()].copy_from_slice(&new_distance.to_le_bytes());
        section.append(&mut entry);
        Row::parse(&section, entry_address.wrapping_sub(common_bytes as u64), common_bytes, address)
    }
}

/// The bytes of the entry at an offset, with its length.
fn read_entry(source: &Source, offset: u64) -> Option<Vec<u8>> {
    let length = source.u32_at(offset).filter(|length| (4..MAX_ENTRY_BYTES).contains(length))?;
    source.read(offset, LENGTH_BYTES as u64 + u64::from(length))
}

fn scan(source: &Source, elf: &Elf) -> Option<Vec<Scanned>> {
    let section = elf.section(".eh_frame")?;
    let bytes = source.read(section.offset, section.size)?;
    let bases = BaseAddresses::default().set_eh_frame(section.address);
    Some(scan_section(&EhFrame::new(&bytes, LittleEndian), &bases, section.address))
}

/// Lists the functions of either kind of section, which starts at `address`.
pub fn scan_section<'a, Frames: UnwindSection<EndianSlice<'a, LittleEndian>>>(
    frames: &Frames,
    bases: &BaseAddresses,
    address: u64,
) -> Vec<Scanned> {
    let mut entries = frames.entries(bases);
    let mut found = Vec::new();
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(entry) = partial.parse(Frames::cie_from_offset)
        {
            let function = entry.initial_address();
            found.push(Scanned { function, entry: address.wrapping_add(entry.offset() as u64) });
        }
    }
    found.sort_unstable();
    found
}

/// The address of the entry for the last function that starts at or before an address.
pub fn entry_for(entries: &[Scanned], address: u64) -> Option<u64> {
    Some(entries[..entries.partition_point(|each| each.function <= address)].last()?.entry)
}
