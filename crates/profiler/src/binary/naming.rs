//! Names the addresses of one file, from its symbols and debug information or those of its separate debug file.

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use binnacle_profile::Line;

use super::debug_file::DebugFile;
use super::elf::ElfFile;
use super::symbols::Symbols;
use super::table_budget::TableBudget;

const MAX_CACHED_ADDRESSES: usize = 16384;
/// Roughly what the cached lines of one address take.
const ADDRESS_BYTES: usize = 400;

/// What the debug information said of an address, even if that was nothing.
struct Answer {
    lines: Vec<Line>,
    /// The time that its reader had.
    time_limit: Duration,
}

impl Answer {
    /// Whether a reader with this much time need not ask again.
    fn holds_for(&self, time_limit: Duration) -> bool {
        !self.lines.is_empty() || time_limit <= self.time_limit
    }
}

/// What has been read of one file for naming.
#[derive(Default)]
pub struct Naming {
    debug_file: DebugFile,
    symbols: Option<Symbols>,
    lines: HashMap<u64, Answer>,
}

/// The lines that debug information has for some addresses. They are gathered in steps, so that no lock is held while
/// it is read.
pub struct Lookup<'a> {
    addresses: &'a [u64],
    /// For each address, its lines, or `None` if they are not known yet.
    lines: Vec<Option<Vec<Line>>>,
    /// The file with the debug information, if there is one.
    file: Option<Arc<File>>,
    /// The time that the reader has.
    time_limit: Duration,
}

impl Lookup<'_> {
    /// Asks `dwarf`, once, about the addresses whose lines are not known.
    pub fn ask(&mut self, dwarf: impl FnOnce(&File, &[u64]) -> Vec<Vec<Line>>) {
        let Some(file) = self.file.take() else { return };
        let unknown = self.addresses.iter().zip(&self.lines).filter(|(_, lines)| lines.is_none());
        let unknown: Vec<u64> = unknown.map(|(address, _)| *address).collect();
        if unknown.is_empty() {
            return;
        }
        for (slot, answer) in self.lines.iter_mut().filter(|lines| lines.is_none()).zip(dwarf(&file, &unknown)) {
            *slot = Some(answer);
        }
    }
}

impl Naming {
    /// The size of the file that has the debug information, or 0.
    pub fn debug_bytes(&mut self, binary: ElfFile<'_>) -> u64 {
        let file = self.debug_file.or_binary(binary);
        if file.elf.has_dwarf() { file.source.length() } else { 0 }
    }

    /// Starts a lookup with the lines that are cached. What a reader with less time left unanswered counts as unknown.
    pub fn begin<'a>(&mut self, addresses: &'a [u64], binary: ElfFile<'_>, time_limit: Duration) -> Lookup<'a> {
        if self.lines.len() >= MAX_CACHED_ADDRESSES {
            self.lines.clear();
        }
        let ElfFile { source, elf, .. } = self.debug_file.or_binary(binary);
        let file = if elf.has_dwarf() { source.file() } else { None };
        let cached = |address| self.lines.get(address).filter(|cached| cached.holds_for(time_limit));
        let lines = addresses.iter().map(|address| cached(address).map(|cached| cached.lines.clone())).collect();
        Lookup { addresses, lines, file, time_limit }
    }

    /// Caches what a lookup has found, and gives the names for each address, inlined functions first.
    ///
    /// `fallback` may name an address that the files do not.
    pub fn finish(
        &mut self,
        lookup: Lookup<'_>,
        binary: ElfFile<'_>,
        budget: &TableBudget,
        fallback: impl Fn(u64) -> Option<String>,
    ) -> Vec<Vec<Line>> {
        let ElfFile { source, elf, .. } = self.debug_file.or_binary(binary);
        let Lookup { addresses, lines, time_limit, .. } = lookup;
        let mut named = Vec::with_capacity(addresses.len());
        for (&address, found) in addresses.iter().zip(lines) {
            // Another reader may have cached a better answer meanwhile.
            let is_cached = self.lines.get(&address).is_some_and(|cached| cached.holds_for(time_limit));
            if let Some(lines) = &found
                && !is_cached
            {
                self.lines.insert(address, Answer { lines: lines.clone(), time_limit });
            }
            let mut lines = found.unwrap_or_default();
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
        let answer = |lines| Answer { lines, time_limit: Duration::from_secs(2) };
        for (seconds, empty_answer_holds) in [(1, true), (2, true), (8, false)] {
            let time_limit = Duration::from_secs(seconds);
            assert_eq!(answer(Vec::new()).holds_for(time_limit), empty_answer_holds, "{seconds} s");
            assert!(answer(vec![Line::named("f")]).holds_for(time_limit));
        }
    }
}
