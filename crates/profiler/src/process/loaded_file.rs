//! One stretch of a process's addresses that holds code of a file.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use binnacle_linux::maps::{self, Mapping};

use crate::binary::{Binaries, Binary};
use crate::in_use::InUse;

/// An executable mapping of a file.
pub struct LoadedFile {
    pub(super) range: Range<u64>,
    offset: u64,
    /// The file.
    pub binary: InUse<Binary>,
    /// The file's path, if the mapping is the file's own and no copy.
    path: Option<Box<str>>,
    /// Whether a stack has passed through it lately.
    was_met: AtomicBool,
}

impl LoadedFile {
    /// Opens the file of an executable mapping of process `pid`.
    pub(super) fn open(mapping: &Mapping<'_>, pid: u32, binaries: &Binaries) -> Option<Self> {
        let path = (mapping.inode != 0).then(|| mapping.path.into());
        let binary = binaries.open(pid, mapping)?;
        Some(Self { range: mapping.range.clone(), offset: mapping.offset, binary, path, was_met: false.into() })
    }

    /// Recognizes code that a program has copied to anonymous memory in place, as it does to get huge pages.
    ///
    /// Such memory lies where the file of a neighbouring mapping has its code.
    pub(super) fn moved_to<'a>(
        memory: &Mapping<'_>,
        neighbours: impl Iterator<Item = &'a Mapping<'a>>,
        pid: u32,
        binaries: &Binaries,
    ) -> Option<Self> {
        /// A linker leaves at most one huge page between two segments.
        const MAX_GAP: u64 = 2 << 20;
        let Range { start, end } = memory.range;
        let is_near =
            |file: &&Mapping<'_>| start.abs_diff(file.range.end).min(end.abs_diff(file.range.start)) <= MAX_GAP;
        neighbours.filter(|file| file.inode != 0 && !memory.is_writable).filter(is_near).find_map(|file| {
            let neighbour = Self::open(file, pid, binaries)?;
            let bias = neighbour.to_process_address(0);
            let offset = neighbour.binary.offset_of_code(start.wrapping_sub(bias)..end.wrapping_sub(bias))?;
            Some(Self { range: start..end, offset, path: None, ..neighbour })
        })
    }

    /// The address in the process of an address in the ELF file.
    pub fn to_process_address(&self, address: u64) -> u64 {
        address.wrapping_add(self.range.start.wrapping_sub(self.binary.address_of_page(self.offset)))
    }

    pub(super) fn to_file_address(&self, address: u64) -> u64 {
        self.binary.address_at(address.wrapping_sub(self.range.start).wrapping_add(self.offset))
    }

    pub(super) fn mark_met(&self) {
        self.was_met.store(true, Relaxed);
    }

    /// Whether a stack has passed through it since the last call.
    pub(super) fn take_met(&self) -> bool {
        self.was_met.load(Relaxed) && self.was_met.swap(false, Relaxed)
    }

    /// Whether process `pid` now has another file at exactly these addresses.
    pub(super) fn is_replaced(&self, pid: u32) -> bool {
        self.path.as_ref().is_some_and(|path| maps::is_other_file(pid, &self.range, path, || self.binary.inode()))
    }
}
