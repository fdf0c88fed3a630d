//! Inflates only as much of a file's compressed debug information as some addresses need.
//!
//! Distributions compress their debug files, and inflating one whole takes far longer than looking up a profile's
//! addresses. So the sections about variables and macros are left out, and `.debug_info` is inflated only up to the last
//! unit that has one of the addresses.

use std::collections::HashMap;
use std::convert::Infallible;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};

use addr2line::Context;
use addr2line::gimli::{AbbreviationsCacheStrategy, DebugAranges, Dwarf, EndianSlice, LittleEndian, Reader, SectionId};
use anyhow::{Context as _, Result, bail};
use object::read::elf::ElfFile64;
use object::{CompressedFileRange, CompressionFormat, Object, ObjectSection, ReadCache};

use super::inflater::Inflater;

/// What functions and lines need beside `.debug_info`.
const OTHER_SECTIONS: [SectionId; 9] = [
    SectionId::DebugAbbrev,
    SectionId::DebugAddr,
    SectionId::DebugAranges,
    SectionId::DebugLine,
    SectionId::DebugLineStr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
    SectionId::DebugStr,
    SectionId::DebugStrOffsets,
];
/// A unit starts with its length, which takes this much in the 64-bit format.
const MAX_LENGTH_BYTES: usize = 12;
const READ_BYTES: usize = 64 << 10;

/// A file's debug information, of which `.debug_info` is inflated step by step.
pub struct Compressed {
    others: HashMap<SectionId, Vec<u8>>,
    /// What has been inflated of `.debug_info`.
    info: Vec<u8>,
    /// How much of that is whole units.
    units_end: usize,
    rest_of_info: Box<dyn Read>,
    info_bytes: usize,
}

impl Compressed {
    /// Reads all but `.debug_info`. It fails unless that is compressed with zlib.
    pub fn open(file: &File) -> Result<Self> {
        let headers = ReadCache::new(file);
        let elf = ElfFile64::<object::LittleEndian, _>::parse(&headers)?;
        let info = elf.section_by_name(SectionId::DebugInfo.name()).context("no .debug_info")?;
        let info = info.compressed_file_range()?;
        if info.format != CompressionFormat::Zlib {
            bail!(".debug_info is not compressed with zlib");
        }
        let mut others = HashMap::new();
        for id in OTHER_SECTIONS {
            let Some(section) = elf.section_by_name(id.name()) else { continue };
            let range = section.compressed_file_range()?;
            let mut bytes = Vec::new();
            read_up_to(range.uncompressed_size.try_into()?, &mut contents(file, range)?, &mut bytes)?;
            others.insert(id, bytes);
        }
        // This comes last, since it keeps the file's position.
        let rest_of_info = contents(file, info)?;
        Ok(Self {
            others,
            info: Vec::new(),
            units_end: 0,
            rest_of_info,
            info_bytes: info.uncompressed_size.try_into()?,
        })
    }

    /// Inflates the units up to the last that `.debug_aranges` gives for one of the addresses.
    ///
    /// That is not always enough. The index may lack an address, and link-time optimization makes a unit refer to later ones.
    pub fn inflate_units_for(&mut self, addresses: &[u64]) -> Result<()> {
        let Some(start) = self.last_unit_for(addresses)? else { return Ok(()) };
        self.inflate_up_to(start.saturating_add(MAX_LENGTH_BYTES))?;
        let mut unit = EndianSlice::new(self.info.get(start..).context("no such unit")?, LittleEndian);
        let (length, format) = unit.read_initial_length()?;
        let end = length.saturating_add(start + usize::from(format.initial_length_size()));
        self.inflate_up_to(end)?;
        self.units_end = end.min(self.info.len());
        Ok(())
    }

    /// Inflates the remaining units.
    pub fn inflate_all_units(&mut self) -> Result<()> {
        self.inflate_up_to(self.info_bytes)?;
        self.units_end = self.info.len();
        Ok(())
    }

    /// An index of the units that have been inflated.
    pub fn context(&self) -> Result<Context<EndianSlice<'_, LittleEndian>>> {
        let Ok(mut dwarf) = Dwarf::load(|id| Ok::<_, Infallible>(EndianSlice::new(self.section(id), LittleEndian)));
        dwarf.populate_abbreviations_cache(AbbreviationsCacheStrategy::Duplicates);
        Ok(Context::from_dwarf(dwarf)?)
    }

    fn section(&self, id: SectionId) -> &[u8] {
        match id {
            SectionId::DebugInfo => &self.info[..self.units_end],
            _ => self.others.get(&id).map_or(&[], Vec::as_slice),
        }
    }

    /// The offset of the last unit whose code has one of the addresses.
    fn last_unit_for(&self, addresses: &[u64]) -> Result<Option<usize>> {
        let mut addresses = addresses.to_vec();
        addresses.sort_unstable();
        let mut last = None;
        let mut units = DebugAranges::new(self.section(SectionId::DebugAranges), LittleEndian).headers();
        while let Some(unit) = units.next()? {
            let mut entries = unit.entries();
            while let Some(entry) = entries.next()? {
                let code = entry.range();
                let first_within = addresses.get(addresses.partition_point(|address| *address < code.begin));
                if first_within.is_some_and(|address| *address < code.end) {
                    last = last.max(Some(unit.debug_info_offset().0));
                }
            }
        }
        Ok(last)
    }

    fn inflate_up_to(&mut self, length: usize) -> Result<()> {
        read_up_to(length.min(self.info_bytes), &mut self.rest_of_info, &mut self.info)
    }
}

/// A reader of a section's inflated bytes. It moves the file's position.
fn contents(file: &File, section: CompressedFileRange) -> Result<Box<dyn Read>> {
    let mut file = file.try_clone()?;
    file.seek(SeekFrom::Start(section.offset))?;
    let stored = file.take(section.compressed_size);
    match section.format {
        // A linker leaves a section as it is if that is smaller.
        CompressionFormat::None => Ok(Box::new(stored)),
        CompressionFormat::Zlib => Ok(Box::new(Inflater::new(BufReader::with_capacity(READ_BYTES, stored)))),
        _ => bail!("a section is not compressed with zlib"),
    }
}

/// Extends `bytes` to a length, or until the reader ends. It fails if the limit on memory does not allow that length.
fn read_up_to(length: usize, reader: &mut dyn Read, bytes: &mut Vec<u8>) -> Result<()> {
    let missing = length.saturating_sub(bytes.len());
    bytes.try_reserve_exact(missing)?;
    reader.take(missing as u64).read_to_end(bytes)?;
    Ok(())
}
