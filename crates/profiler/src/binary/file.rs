//! One executable or library, and what has been read of it.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use binnacle_linux::runtime::Runtime;
use binnacle_profile::Line;
use parking_lot::Mutex;

use super::elf::{Elf, ElfFile};
use super::go;
use super::lookup::{Found, find_symbols};
use super::naming::Naming;
use super::point::Point;
use super::source::Source;
use super::stubs::stub_name;
use super::table_budget::TableBudget;
use super::unwinding::{Step, Unwinding};
use crate::in_use::{InUse, Users};

/// An executable or library, shared by all processes that map it. Its addresses are those in the ELF file.
pub struct Binary {
    /// Its path, as the first of those processes saw it.
    pub path: String,
    /// A process in whose root its separate debug file may be.
    opened_by: AtomicU32,
    source: Source,
    users: Users,
    budget: Arc<TableBudget>,
    /// The number of sweeps since it was last used.
    idle_sweeps: AtomicU64,
    elf: OnceLock<Option<Elf>>,
    go: OnceLock<Option<go::Table>>,
    runtime: OnceLock<Option<Runtime>>,
    /// The symbols that attaching to that runtime needs.
    runtime_symbols: OnceLock<Arc<Found>>,
    unwinding: Mutex<Unwinding>,
    naming: Mutex<Naming>,
}

impl Binary {
    /// A binary that may read tables of any size. `opened_by` is a process that maps it, or 0.
    pub fn new(path: &str, opened_by: u32, source: Source) -> Self {
        Self::with_budget(path, opened_by, source, TableBudget::new(usize::MAX).into())
    }

    pub(super) fn with_budget(path: &str, opened_by: u32, source: Source, budget: Arc<TableBudget>) -> Self {
        Self {
            path: path.into(),
            opened_by: opened_by.into(),
            source,
            users: Users::default(),
            budget,
            idle_sweeps: AtomicU64::new(0),
            elf: OnceLock::new(),
            go: OnceLock::new(),
            runtime: OnceLock::new(),
            runtime_symbols: OnceLock::new(),
            unwinding: Mutex::default(),
            naming: Mutex::default(),
        }
    }

    fn elf(&self) -> Option<&Elf> {
        self.elf.get_or_init(|| Elf::read(&self.source)).as_ref()
    }

    fn elf_file(&self) -> Option<ElfFile<'_>> {
        Some(ElfFile {
            path: &self.path,
            source: &self.source,
            elf: self.elf()?,
            opened_by: self.opened_by.load(Relaxed),
        })
    }

    fn go(&self) -> Option<&go::Table> {
        self.go.get_or_init(|| go::Table::read(&self.source, self.elf()?)).as_ref()
    }

    /// The address that an offset in the file is loaded at. For a file that is not ELF, the offset itself.
    pub fn address_at(&self, offset: u64) -> u64 {
        self.elf().and_then(|elf| elf.address_at(offset)).unwrap_or(offset)
    }

    /// What a profile says of the file.
    pub fn describe(&self) -> binnacle_profile::File {
        let described = self.elf().map(|elf| elf.description.clone()).unwrap_or_default();
        binnacle_profile::File { path: self.path.clone(), ..described }
    }

    /// The address at which the mapping that starts at an offset is loaded.
    pub fn address_of_page(&self, offset: u64) -> u64 {
        self.elf().and_then(|elf| elf.address_of_page(offset)).unwrap_or(offset)
    }

    /// The offset in the file at which some addresses start, if they hold code. They may start a little before it does.
    pub fn offset_of_code(&self, addresses: Range<u64>) -> Option<u64> {
        let elf = self.elf()?;
        let first = addresses.start.max(elf.description.start);
        let is_code = first < addresses.end.min(elf.description.limit);
        elf.offset_of(first).filter(|_| is_code)?.checked_sub(first - addresses.start)
    }

    /// The language runtime that is linked into the file, whatever the file is called.
    pub fn runtime(&self, is_executable: bool) -> Option<&Runtime> {
        let find = if is_executable { Runtime::in_program } else { Runtime::in_library };
        let read = || find(self.source.file()?.try_clone().ok()?);
        self.runtime.get_or_init(read).as_ref()
    }

    /// The symbols whose names start with one of some prefixes. A file has one runtime, so the first answer is kept.
    pub fn runtime_symbols(&self, prefixes: &[&str]) -> Arc<Found> {
        let find = || self.elf().map(|elf| find_symbols(&self.source, elf, prefixes)).unwrap_or_default().into();
        self.runtime_symbols.get_or_init(find).clone()
    }

    /// The bytes that the file has for an address.
    pub fn bytes_at(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        self.source.read(self.elf()?.offset_of(address)?, length as u64)
    }

    /// Whether an unwind table covers an address. Unlike [`Self::step`], this never looks at the code.
    pub fn has_table_for(&self, address: u64) -> bool {
        self.elf().is_some_and(|elf| self.unwinding.lock().has_table_for(address, &self.source, elf, &self.budget))
    }

    /// How to leave a frame at a point.
    pub fn step(&self, point: Point) -> Step {
        self.mark_used();
        let Some(elf) = self.elf() else { return Step::Unknown };
        self.unwinding.lock().step(point, &self.source, elf, &self.budget, || self.go())
    }

    /// The size of the file that has its debug information, or 0. The time to name its frames grows with that.
    pub fn debug_bytes(&self) -> u64 {
        self.elf_file().map_or(0, |file| self.naming.lock().debug_bytes(file))
    }

    /// The names of an address, inlined functions first. `None` if it is not in Go code.
    pub fn go_lines(&self, address: u64) -> Option<Vec<Line>> {
        self.go()?.lines(&self.source, address)
    }

    /// The names of each address, inlined functions first.
    ///
    /// `dwarf` is asked, once, about those that have no answer yet. It takes `time_limit` at most, and so gets a try
    /// where a reader with less time failed. It runs under no lock, so that other readers do not wait for it.
    pub fn lines(
        &self,
        addresses: &[u64],
        time_limit: Duration,
        dwarf: impl FnOnce(&File, &[u64]) -> Vec<Vec<Line>>,
    ) -> Vec<Vec<Line>> {
        self.mark_used();
        let Some(file) = self.elf_file() else { return vec![Vec::new(); addresses.len()] };
        let mut lookup = self.naming.lock().begin(addresses, file, time_limit);
        lookup.ask(dwarf);
        let as_signal =
            |address: u64| self.step(Point::Calling(address.wrapping_add(1))).is_signal().then(|| "[signal]".into());
        let fallback = |address| stub_name(file.source, file.elf, address).or_else(|| as_signal(address));
        self.naming.lock().finish(lookup, file, &self.budget, fallback)
    }

    /// A reference that keeps the file open.
    pub(super) fn add_user(self: &Arc<Self>) -> InUse<Self> {
        self.users.add(self)
    }

    /// Whether its file could not be opened at all.
    pub(crate) fn is_unreadable(&self) -> bool {
        self.source.length() == 0
    }

    /// The inode of its file, while that is open.
    pub(crate) fn inode(&self) -> Option<u64> {
        Some(self.source.file()?.metadata().ok()?.ino())
    }

    pub(super) fn is_open(&self) -> bool {
        self.source.file().is_some()
    }

    pub(super) fn is_open_and_unused(&self) -> bool {
        self.users.is_empty() && self.is_open()
    }

    /// Gives a closed binary a new descriptor of the same file, which process `pid` maps.
    pub(super) fn reopen(&self, file: File, pid: u32) {
        self.source.reopen(file);
        self.opened_by.store(pid, Relaxed);
    }

    /// Closes the file, if no process uses it and `is_named` then agrees. What was read stays, for the next process.
    pub(crate) fn close_if_unused(&self, is_named: impl FnOnce() -> bool) {
        let Some(descriptor) = self.source.close_if(|| self.users.is_empty() && is_named()) else { return };
        let debug_descriptor = self.naming.lock().close_debug_file();
        // Closing the last descriptor of an unmounted filesystem waits for its disk, so it is done under no lock.
        drop((descriptor, debug_descriptor));
    }

    pub(super) fn mark_used(&self) {
        self.idle_sweeps.store(0, Relaxed);
    }

    /// Counts a sweep, and gives the number of sweeps since the file was last used.
    pub(super) fn count_sweep(&self) -> u64 {
        self.idle_sweeps.fetch_add(1, Relaxed) + 1
    }

    /// Roughly the memory that its tables take. One that is being used counts as nothing.
    pub(super) fn table_bytes(&self) -> usize {
        let unwinding = self.unwinding.try_lock().map_or(0, |unwinding| unwinding.bytes());
        let naming = self.naming.try_lock().map_or(0, |naming| naming.bytes());
        unwinding + naming
    }

    /// Frees the tables that are not being used. They are read again when needed.
    pub(super) fn drop_tables(&self) {
        if let Some(mut unwinding) = self.unwinding.try_lock() {
            *unwinding = Unwinding::default();
        }
        if let Some(mut naming) = self.naming.try_lock() {
            naming.drop_tables();
        }
    }
}
