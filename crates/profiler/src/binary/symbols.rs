//! Function names from an ELF symbol table. Only addresses are kept; a name is read when it is asked for.

use object::LittleEndian as LE;
use object::elf::{self, Sym64};

use super::debug_file::embedded_symbols;
use super::demangle::demangle;
use super::elf::{Elf, Extent, read_array};
use super::source::Source;
use crate::arch::{self, Flow};

const MAX_SYMBOLS: u64 = 2 << 20;
const SYMBOLS_PER_READ: u64 = 8192;
/// How many symbols before an address are tried, since a function may have several.
const MAX_ALIASES: usize = 8;
/// How many functions without a size are measured, and how long each may be.
const MAX_UNSIZED: usize = 4096;
const MAX_UNSIZED_BYTES: usize = 2048;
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
        if !matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC)
            || start == 0
            || symbol.st_shndx.get(LE) == elf::SHN_UNDEF
        {
            return None;
        }
        let size = u32::try_from(symbol.st_size.get(LE)).unwrap_or(0) & !Self::WEAK;
        let binding = if symbol.st_bind() == elf::STB_WEAK { Self::WEAK } else { 0 };
        Some(Self { start, size_and_binding: size | binding, name: symbol.st_name.get(LE) })
    }

    fn is_weak(&self) -> bool {
        self.size_and_binding & Self::WEAK != 0
    }

    fn size(&self) -> u32 {
        self.size_and_binding & !Self::WEAK
    }

    fn contains(&self, address: u64) -> bool {
        address.checked_sub(self.start).is_some_and(|offset| offset < self.size().into())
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
    /// The functions that were stripped from the file and packed into it, with the file that has their strings.
    embedded: Option<Box<(Self, Source)>>,
}

/// The entries of a symbol table.
pub fn entries(source: &Source, table: Extent) -> impl Iterator<Item = Sym64<LE>> {
    let entry_bytes = size_of::<Sym64<LE>>() as u64;
    let count = (table.size / entry_bytes).min(MAX_SYMBOLS);
    let read_from = move |first: u64| {
        read_array(source, table.offset.checked_add(first * entry_bytes)?, SYMBOLS_PER_READ.min(count - first))
    };
    (0..count).step_by(SYMBOLS_PER_READ as usize).map_while(read_from).flatten()
}

impl Symbols {
    /// Reads the full symbol table, or in a stripped file the dynamic one.
    pub fn read(source: &Source, elf: &Elf) -> Self {
        let unpack = |inner: Source| Some(Box::new((Self::read_table(&inner, &Elf::read(&inner)?), inner)));
        Self { embedded: embedded_symbols(source, elf).and_then(unpack), ..Self::read_table(source, elf) }
    }

    fn read_table(source: &Source, elf: &Elf) -> Self {
        let both = |table, strings| elf.section(table).zip(elf.section(strings));
        let Some((table, strings)) = both(".symtab", ".strtab").or(both(".dynsym", ".dynstr")) else {
            return Self::default();
        };
        let mut functions: Vec<Function> = entries(source, table).filter_map(Function::of).collect();
        functions.sort_unstable();
        functions.shrink_to_fit();
        for function in functions.iter_mut().filter(|function| function.size() == 0).take(MAX_UNSIZED) {
            function.size_and_binding |= size_by_code(source, elf, function.start);
        }
        Self { functions, strings: strings.offset, embedded: None }
    }

    /// The name of the function at an address. `None` between functions, where the nearest name would be a wrong one.
    pub fn name(&self, source: &Source, address: u64) -> Option<String> {
        let in_embedded = || self.embedded.as_deref().and_then(|(symbols, source)| symbols.name(source, address));
        self.name_in_table(source, address).or_else(in_embedded)
    }

    fn name_in_table(&self, source: &Source, address: u64) -> Option<String> {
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
        let embedded =
            self.embedded.as_deref().map_or(0, |(symbols, source)| symbols.bytes() + source.length() as usize);
        size_of_val(&self.functions[..]) + embedded
    }
}

/// The size of a function whose symbol has none, as is usual in assembly: up to the last return that it can reach.
fn size_by_code(source: &Source, elf: &Elf, start: u64) -> u32 {
    let code = elf.offset_of(start).map(|offset| source.read_up_to(offset, MAX_UNSIZED_BYTES)).unwrap_or_default();
    let (mut size, mut furthest_target) = (0, 0);
    while let Some(instruction) = code.get(size as usize..).and_then(|rest| arch::decode(rest, size)) {
        size += instruction.length;
        match instruction.flow {
            Flow::Branch(target) if target < code.len() as u64 => furthest_target = furthest_target.max(target),
            Flow::Jump(_) | Flow::ComputedJump | Flow::Return | Flow::Stop if furthest_target < size => {
                return size as u32;
            }
            _ => {}
        }
    }
    1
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
        let (symbols, source) = (Symbols { functions, ..Symbols::default() }, Source::Memory(strings));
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
