//! Function names from an ELF symbol table. Only addresses are kept; a name is read when it is asked for.

use object::LittleEndian as LE;
use object::elf::{self, Sym64};

use super::demangle::demangle;
use super::elf::{Elf, Extent, read_array};
use super::source::Source;

const MAX_SYMBOLS: u64 = 2 << 20;
const SYMBOLS_PER_READ: u64 = 8192;
/// How many symbols before an address are tried, since a function may have several.
const MAX_ALIASES: usize = 8;
/// A symbol's version, and what compilers add to the parts and copies of a function.
const SUFFIXES: [&str; 7] = ["@", ".cold", ".part.", ".isra.", ".constprop.", ".lto_priv.", ".llvm."];

/// One function's symbol, in 16 bytes.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Function {
    start: u64,
    /// The size, with [`Function::WEAK`] set for a weak symbol.
    size_and_binding: u32,
    /// The offset of the name among the strings.
    name: u32,
}

impl Function {
    const WEAK: u32 = 1 << 31;

    fn of(symbol: Sym64<LE>) -> Option<Self> {
        let start = symbol.st_value.get(LE);
        if !matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC) || start == 0 {
            return None;
        }
        let size = u32::try_from(symbol.st_size.get(LE)).unwrap_or(0) & !Self::WEAK;
        let binding = if symbol.st_bind() == elf::STB_WEAK { Self::WEAK } else { 0 };
        Some(Self { start, size_and_binding: size | binding, name: symbol.st_name.get(LE) })
    }

    fn is_weak(&self) -> bool {
        self.size_and_binding & Self::WEAK != 0
    }

    fn contains(&self, address: u64) -> bool {
        let size = (self.size_and_binding & !Self::WEAK).max(1);
        address.checked_sub(self.start).is_some_and(|offset| offset < size.into())
    }
}

/// Orders the names of an address, field by field. The least is the one that the function's callers would write.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    distance: u64,
    leading_underscores: usize,
    is_weak: bool,
    length_without_version: usize,
}

impl Rank {
    fn of(function: &Function, name: &str, address: u64) -> Self {
        Self {
            distance: address - function.start,
            leading_underscores: name.len() - name.trim_start_matches('_').len(),
            is_weak: function.is_weak(),
            length_without_version: name.find('@').unwrap_or(name.len()),
        }
    }
}

/// The functions of one file.
#[derive(Default)]
pub struct Symbols {
    /// By rising start.
    functions: Vec<Function>,
    /// The offset of the strings in the file.
    strings: u64,
}

fn entries(source: &Source, table: Extent) -> impl Iterator<Item = Sym64<LE>> {
    let entry_bytes = size_of::<Sym64<LE>>() as u64;
    let count = (table.size / entry_bytes).min(MAX_SYMBOLS);
    let read_from = move |first: u64| {
        read_array(source, table.offset.checked_add(first * entry_bytes)?, SYMBOLS_PER_READ.min(count - first))
    };
    (0..count).step_by(SYMBOLS_PER_READ as usize).map_while(read_from).flatten()
}

/// The address of a variable that a file exports.
pub fn find_variable(source: &Source, elf: &Elf, name: &str) -> Option<u64> {
    let strings = elf.section(".dynstr")?;
    let strings = source.read(strings.offset, strings.size)?;
    let wanted = [name.as_bytes(), b"\0"].concat();
    let is_wanted = |symbol: &Sym64<LE>| {
        let text = strings.get(symbol.st_name.get(LE) as usize..).unwrap_or_default();
        symbol.st_type() == elf::STT_OBJECT && text.starts_with(&wanted)
    };
    let symbol = entries(source, elf.section(".dynsym")?).filter(is_wanted).last()?;
    // A variable that the file only imports has no address.
    Some(symbol.st_value.get(LE)).filter(|address| *address != 0)
}

impl Symbols {
    /// Reads the full symbol table, or in a stripped file the dynamic one.
    pub fn read(source: &Source, elf: &Elf) -> Self {
        let both = |table, strings| elf.section(table).zip(elf.section(strings));
        let Some((table, strings)) = both(".symtab", ".strtab").or(both(".dynsym", ".dynstr")) else {
            return Self::default();
        };
        let mut functions: Vec<Function> = entries(source, table).filter_map(Function::of).collect();
        functions.sort_unstable();
        functions.shrink_to_fit();
        Self { functions, strings: strings.offset }
    }

    /// The name of the function at an address. `None` between functions, where the nearest name would be a wrong one.
    pub fn name(&self, source: &Source, address: u64) -> Option<String> {
        let before = &self.functions[..self.functions.partition_point(|function| function.start <= address)];
        let candidates = before.iter().rev().take(MAX_ALIASES).filter(|function| function.contains(address));
        let with_name = |function: &Function| {
            let name = source.text_at(self.strings.checked_add(function.name.into())?)?;
            Some((Rank::of(function, &name, address), name))
        };
        let (_, name) = candidates.filter_map(with_name).min_by(|(one, _), (other, _)| one.cmp(other))?;
        let end = SUFFIXES.iter().filter_map(|suffix| name.find(suffix)).min().unwrap_or(name.len());
        Some(demangle(&name[..end]))
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.functions[..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_gets_the_name_that_callers_would_write() {
        let mut strings = Vec::new();
        let mut functions = Vec::new();
        for (start, size_and_binding, name) in [
            (100, 10, "__libc_read"),
            (100, 10 | Function::WEAK, "read"),
            (200, 10, "strong_name"),
            (200, 10 | Function::WEAK, "weak"),
            (300, 50, "outer.part.0"),
            (310, 10, "inner@@V1"),
        ] {
            functions.push(Function { start, size_and_binding, name: strings.len() as u32 });
            strings.extend(name.bytes().chain([0]));
        }
        let (symbols, source) = (Symbols { functions, strings: 0 }, Source::Memory(strings));
        for (address, expected) in [
            (99, None),
            (109, Some("read")),
            (110, None),
            (200, Some("strong_name")),
            (315, Some("inner")),
            (320, Some("outer")),
        ] {
            assert_eq!(symbols.name(&source, address).as_deref(), expected, "{address}");
        }
    }
}
