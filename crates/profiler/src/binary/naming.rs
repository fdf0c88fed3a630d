//! Names the addresses of one file, from its symbols and debug information or those of its separate debug file.

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use binnacle_linux::root::Folder;
use binnacle_profile::Line;

use super::elf::Elf;
use super::source::Source;
use super::symbols::Symbols;
use super::table_budget::TableBudget;

const MAX_CACHED_ADDRESSES: usize = 16384;
/// Roughly what the cached lines of one address take.
const ADDRESS_BYTES: usize = 400;

/// An ELF file whose addresses are to be named.
#[derive(Clone, Copy)]
pub struct ElfFile<'a> {
    /// Its bytes.
    pub source: &'a Source,
    /// Its headers.
    pub elf: &'a Elf,
    /// A process in whose root its separate debug file may be.
    pub opened_by: u32,
}

/// A separate file with a binary's symbols and debug information.
#[derive(Default)]
enum DebugFile {
    #[default]
    NotSought,
    Absent,
    Open {
        source: Source,
        elf: Box<Elf>,
    },
}

impl DebugFile {
    /// Looks for one that is installed by build ID, in the process's root or else in ours.
    fn find(binary: ElfFile<'_>) -> Option<Self> {
        if binary.elf.has_dwarf() {
            return None;
        }
        let id = &binary.elf.description.build_id;
        let path = format!("usr/lib/debug/.build-id/{}/{}.debug", id.get(..2)?, id.get(2..)?);
        let file =
            [binary.opened_by, std::process::id()].into_iter().find_map(|pid| Folder::root_of(pid)?.open(&path))?;
        let source = Source::of(file)?;
        let elf = Elf::read(&source).filter(|elf| elf.description.build_id == *id)?;
        Some(Self::Open { source, elf: elf.into() })
    }

    /// The file to read names from: the debug file if there is one, and otherwise the binary.
    fn or_binary<'a>(&'a mut self, binary: ElfFile<'a>) -> ElfFile<'a> {
        if matches!(self, Self::NotSought) {
            *self = Self::find(binary).unwrap_or(Self::Absent);
        }
        match self {
            Self::Open { source, elf } => ElfFile { source, elf, ..binary },
            Self::NotSought | Self::Absent => binary,
        }
    }
}

/// What has been read of one file for naming.
#[derive(Default)]
pub struct Naming {
    debug_file: DebugFile,
    symbols: Option<Symbols>,
    /// What the debug information said of each address, even if that was nothing.
    lines: HashMap<u64, Vec<Line>>,
    /// The time that the last reader of the debug information had.
    time_limit: Duration,
}

impl Naming {
    /// Notes the time that the next reader has. What a reader with less time left unanswered is then asked again.
    pub fn set_time_limit(&mut self, time_limit: Duration) {
        if time_limit > self.time_limit {
            self.lines.retain(|_, lines| !lines.is_empty());
        }
        self.time_limit = time_limit;
    }

    /// The size of the file that has the debug information, or 0.
    pub fn debug_bytes(&mut self, binary: ElfFile<'_>) -> u64 {
        let file = self.debug_file.or_binary(binary);
        if file.elf.has_dwarf() { file.source.length() } else { 0 }
    }

    /// The names for each address, inlined functions first. `fallback` may name one that the files do not.
    pub fn lines(
        &mut self,
        addresses: &[u64],
        binary: ElfFile<'_>,
        budget: &TableBudget,
        dwarf: impl FnOnce(&File, &[u64]) -> Vec<Vec<Line>>,
        fallback: impl Fn(u64) -> Option<String>,
    ) -> Vec<Vec<Line>> {
        let ElfFile { source, elf, .. } = self.debug_file.or_binary(binary);
        if self.lines.len() >= MAX_CACHED_ADDRESSES {
            self.lines.clear();
        }
        let new: Vec<u64> = addresses.iter().copied().filter(|address| !self.lines.contains_key(address)).collect();
        if elf.has_dwarf()
            && !new.is_empty()
            && let Some(file) = source.file()
        {
            let answers = dwarf(&file, &new);
            self.lines.extend(new.into_iter().zip(answers));
        }

        let mut named = Vec::with_capacity(addresses.len());
        for &address in addresses {
            let mut lines = self.lines.get(&address).cloned().unwrap_or_default();
            let mut outermost = lines.pop().unwrap_or_default();
            let symbols = budget.load(&mut self.symbols, || Symbols::read(source, elf), Symbols::bytes);
            // The symbol names the outermost function, so that it has one name with and without debug information.
            if let Some(symbol) = symbols.and_then(|symbols| symbols.name(source, address)) {
                outermost.function = symbol;
                lines.push(outermost);
            } else if !outermost.function.is_empty() {
                lines.push(outermost);
            } else if let Some(function) = fallback(address) {
                lines.push(Line { function, ..outermost });
            }
            named.push(lines);
        }
        named
    }

    /// Takes the debug file's descriptor, if there is one.
    pub fn close_debug_file(&mut self) -> Option<Arc<File>> {
        let mut descriptor = None;
        if let DebugFile::Open { source, .. } = &self.debug_file {
            descriptor = source.file();
            // The symbols are offsets into that file.
            self.symbols = None;
        }
        // The next process may have a debug file in its root, which this one's exit has put out of reach.
        if self.symbols.is_none() {
            self.debug_file = DebugFile::NotSought;
        }
        descriptor
    }

    /// Frees what can be read again.
    pub fn drop_tables(&mut self) {
        self.symbols = None;
        self.lines = HashMap::new();
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.symbols.as_ref().map_or(0, Symbols::bytes) + self.lines.len() * ADDRESS_BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_reader_with_more_time_is_asked_what_went_unanswered() {
        for (seconds, expected) in [(1, 2), (2, 2), (8, 1)] {
            let lines = HashMap::from([(1, Vec::new()), (2, vec![Line::named("f")])]);
            let mut naming = Naming { lines, time_limit: Duration::from_secs(2), ..Naming::default() };
            naming.set_time_limit(Duration::from_secs(seconds));
            assert_eq!(naming.lines.len(), expected, "{seconds} s");
            assert!(naming.lines.contains_key(&2));
        }
    }
}
