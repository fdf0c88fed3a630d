//! Executables and libraries. Each is open only while a process that maps it lives, and is read only as it is needed.

mod cfi;
mod elf;
mod go;
mod registry;
mod source;
mod symbols;

use std::collections::HashMap;
use std::fs::File;
use std::sync::atomic::{AtomicIsize, AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use binnacle_profile::Line;

pub use self::cfi::Row;
use self::elf::Elf;
pub use self::go::GoFrame;
pub use self::registry::{Binaries, Mapped, open_in_root, root_of};
pub use self::source::Source;
use self::symbols::Symbols;
pub use self::symbols::demangle;
use crate::in_use::Users;
use crate::{arch, lock};

const MOST_CACHED: usize = 16384;

/// How to get from a frame to its caller's.
#[derive(Clone)]
pub enum Step {
    Table(Arc<Row>),
    Go(GoFrame),
    SignalReturn,
    Unknown,
}

impl Step {
    /// Whether the caller was interrupted and made no call, so that its address is exact.
    pub fn is_signal(&self) -> bool {
        matches!(self, Self::SignalReturn) || matches!(self, Self::Table(row) if row.is_signal)
    }
}

pub struct Binary {
    pub path: String,
    /// A process in whose root its separate debug file may be.
    opened_by: AtomicU32,
    source: Source,
    users: Users,
    elf: OnceLock<Option<Elf>>,
    go: OnceLock<Option<go::Table>>,
    python: OnceLock<Option<[u64; 2]>>,
    unwinding: Mutex<Unwinding>,
    naming: Mutex<Naming>,
    /// Sweeps since it was last used.
    idle: AtomicU64,
    /// The bytes of tables that all files may still read before the next sweep.
    table_room: Arc<AtomicIsize>,
}

#[derive(Default)]
struct Unwinding {
    index: Option<cfi::Index>,
    steps: HashMap<u64, Step>,
}

#[derive(Default)]
struct Naming {
    debug_file: DebugFile,
    symbols: Option<Symbols>,
    /// What the debug information said, even if that was nothing.
    lines: HashMap<u64, Vec<Line>>,
}

/// A separate file with a binary's symbols and debug information.
#[derive(Default)]
enum DebugFile {
    #[default]
    NotSought,
    Absent,
    Open(Box<Binary>),
}

impl Binary {
    pub fn new(path: &str, opened_by: u32, source: Source) -> Self {
        Self {
            path: path.into(),
            opened_by: opened_by.into(),
            source,
            users: Users::default(),
            elf: OnceLock::new(),
            go: OnceLock::new(),
            python: OnceLock::new(),
            unwinding: Mutex::default(),
            naming: Mutex::default(),
            idle: AtomicU64::new(0),
            table_room: Arc::new(isize::MAX.into()),
        }
    }

    /// Takes its descriptors, if no process uses it and `is_named` then agrees. What was read stays, for the next process.
    pub(crate) fn close_if_unused(&self, is_named: impl FnOnce() -> bool) -> Vec<Arc<File>> {
        let Some(file) = self.source.close_if(|| self.users.is_empty() && is_named()) else { return Vec::new() };
        let mut descriptors = vec![file];
        let mut naming = lock(&self.naming);
        if let DebugFile::Open(debug_file) = &naming.debug_file {
            descriptors.extend(debug_file.source.file());
            // The symbols are offsets into that file.
            naming.symbols = None;
        }
        // The next process may have a debug file in its root, which this one's exit has put out of reach.
        if naming.symbols.is_none() {
            naming.debug_file = DebugFile::NotSought;
        }
        descriptors
    }

    fn load<'t, T>(&self, table: &'t mut Option<T>, read: impl FnOnce() -> T, bytes: fn(&T) -> usize) -> Option<&'t T> {
        if table.is_none() && self.table_room.load(Ordering::Relaxed) > 0 {
            self.table_room.fetch_sub(bytes(table.insert(read())).cast_signed(), Ordering::Relaxed);
        }
        table.as_ref()
    }

    fn elf(&self) -> Option<&Elf> {
        self.elf.get_or_init(|| Elf::read(&self.source)).as_ref()
    }

    fn go(&self) -> Option<&go::Table> {
        self.go.get_or_init(|| go::Table::read(&self.source, self.elf()?)).as_ref()
    }

    /// The address that a place in the file is loaded at. For a file that is not ELF, the place itself.
    pub fn address_at(&self, offset: u64) -> u64 {
        self.elf().and_then(|elf| elf.address_at(offset)).unwrap_or(offset)
    }

    pub fn describe(&self) -> binnacle_profile::File {
        let described = self.elf().map(|elf| elf.description.clone()).unwrap_or_default();
        binnacle_profile::File { path: self.path.clone(), ..described }
    }

    pub fn step(&self, address: u64) -> Step {
        self.idle.store(0, Ordering::Relaxed);
        let Some(elf) = self.elf() else { return Step::Unknown };
        let Unwinding { index, steps } = &mut *lock(&self.unwinding);
        if steps.len() >= MOST_CACHED {
            steps.clear();
        }
        if let Some(step) = steps.get(&address) {
            return step.clone();
        }
        let Some(index) = self.load(index, || cfi::Index::read(&self.source, elf), cfi::Index::bytes) else {
            return Step::Unknown;
        };
        let find = || {
            if let Some(frame) = self.go().and_then(|go| go.frame(&self.source, address)) {
                return Step::Go(frame);
            }
            if let Some(row) = index.row(&self.source, elf, address) {
                return Step::Table(row.into());
            }
            // From just before it, as a return address is looked up, to just after it, while the kernel restores.
            let length = arch::SIGNAL_RETURN.len();
            let code = elf
                .offset_of(address)
                .map(|offset| self.source.read_some(offset.saturating_sub(length as u64), 2 * length + 1));
            let is_return = code
                .is_some_and(|code| code.windows(arch::SIGNAL_RETURN.len()).any(|code| code == arch::SIGNAL_RETURN));
            if is_return { Step::SignalReturn } else { Step::Unknown }
        };
        steps.entry(address).or_insert_with(find).clone()
    }

    /// If it is CPython 3.11 or later: its version as in `sys.hexversion`, and the address of its runtime's state.
    pub fn python(&self) -> Option<[u64; 2]> {
        *self.python.get_or_init(|| {
            let elf = self.elf()?;
            let [version, runtime] = symbols::find(&self.source, elf, ["Py_Version", "_PyRuntime"])?;
            Some([self.source.word(elf.offset_of(version)?)?, runtime])
        })
    }

    /// Installed by build ID, in the process's root or else in ours.
    fn find_debug_file(&self) -> Option<Box<Self>> {
        let id = &self.elf().filter(|elf| !elf.has_dwarf())?.description.build_id;
        let path = format!("usr/lib/debug/.build-id/{}/{}.debug", id.get(..2)?, id.get(2..)?);
        let file = [self.opened_by.load(Ordering::Relaxed), std::process::id()]
            .into_iter()
            .find_map(|pid| open_in_root(&root_of(pid)?, &path))?;
        let found = Self::new(&path, 0, Source::of(file)?);
        (found.elf()?.description.build_id == *id).then(|| found.into())
    }

    /// The file to read names from: the separate debug file if there is one, and otherwise this.
    fn richest<'a>(&'a self, debug_file: &'a mut DebugFile) -> &'a Self {
        if matches!(debug_file, DebugFile::NotSought) {
            *debug_file = self.find_debug_file().map_or(DebugFile::Absent, DebugFile::Open);
        }
        if let DebugFile::Open(debug_file) = debug_file { debug_file } else { self }
    }

    /// The size of the file that has its debug information, or 0. The time to name its frames grows with that.
    pub fn debug_bytes(&self) -> u64 {
        let mut naming = lock(&self.naming);
        let richest = self.richest(&mut naming.debug_file);
        if richest.elf().is_some_and(Elf::has_dwarf) { richest.source.length() } else { 0 }
    }

    /// Inlined functions first. `None` if the address is not in Go code.
    pub fn go_lines(&self, address: u64) -> Option<Vec<Line>> {
        self.go()?.lines(&self.source, address)
    }

    /// Names for each address, inlined functions first. `dwarf` is asked, once, about those that it has not answered.
    pub fn lines(&self, addresses: &[u64], dwarf: impl FnOnce(&File, &[u64]) -> Vec<Vec<Line>>) -> Vec<Vec<Line>> {
        self.idle.store(0, Ordering::Relaxed);
        let Naming { debug_file, symbols, lines } = &mut *lock(&self.naming);
        let richest = self.richest(debug_file);
        let Some(elf) = richest.elf() else { return vec![Vec::new(); addresses.len()] };
        if lines.len() >= MOST_CACHED {
            lines.clear();
        }
        let new: Vec<u64> = addresses.iter().copied().filter(|address| !lines.contains_key(address)).collect();
        if let Some(file) = richest.source.file().filter(|_| elf.has_dwarf() && !new.is_empty()) {
            lines.extend(new.iter().copied().zip(dwarf(&file, &new)));
        }
        let of_address = |address: &u64| {
            let mut lines = lines.get(address).cloned().unwrap_or_default();
            // The symbol names the outermost function, so that it has one name with and without debug information.
            let symbol = self
                .load(symbols, || Symbols::read(&richest.source, elf), Symbols::bytes)
                .and_then(|symbols| symbols.name(&richest.source, *address));
            let outermost = lines.pop().unwrap_or_default();
            let function = symbol.or(Some(outermost.function).filter(|name| !name.is_empty()));
            let function = function.or_else(|| self.step(*address).is_signal().then(|| "[signal]".into()));
            lines.extend(function.map(|function| Line { function, ..outermost }));
            lines
        };
        addresses.iter().map(of_address).collect()
    }

    /// Roughly. What is in use counts as nothing.
    fn table_bytes(&self) -> usize {
        let unwinding = self
            .unwinding
            .try_lock()
            .map_or(0, |each| each.index.as_ref().map_or(0, cfi::Index::bytes) + each.steps.len() * 250);
        unwinding
            + self
                .naming
                .try_lock()
                .map_or(0, |each| each.symbols.as_ref().map_or(0, Symbols::bytes) + each.lines.len() * 400)
    }
}
