//! Function names from an ELF symbol table. Only addresses are kept; a name is read when it is asked for.

use std::fmt::Write;

use object::LittleEndian as LE;
use object::elf::{self, Sym64};

use super::Source;
use super::elf::{Elf, Extent, table};

const MOST_SYMBOLS: u64 = 2 << 20;
/// A symbol's version, and what compilers add to the parts and copies of a function.
const ENDINGS: [&str; 7] = ["@", ".cold", ".part.", ".isra.", ".constprop.", ".lto_priv.", ".llvm."];
const MOST_ALIASES: usize = 8;
/// A bit of the size.
const WEAK: u32 = 1 << 31;
const CHUNK: u64 = 8192;
const LONGEST_NAME: usize = 2048;

#[derive(Default)]
pub struct Symbols {
    /// The start, the size and the offset of the name, by start.
    functions: Vec<(u64, u32, u32)>,
    names: u64,
}

fn entries(source: &Source, symbols: Extent) -> impl Iterator<Item = Sym64<LE>> {
    let size = size_of::<Sym64<LE>>() as u64;
    let count = (symbols.size / size).min(MOST_SYMBOLS);
    let chunks = (0..count).step_by(CHUNK as usize);
    chunks
        .map_while(move |first| table(source, symbols.offset.checked_add(first * size)?, CHUNK.min(count - first)))
        .flatten()
}

/// The addresses of exported variables.
pub fn find<const N: usize>(source: &Source, elf: &Elf, wanted: [&str; N]) -> Option<[u64; N]> {
    let names = elf.section(".dynstr")?;
    let names = source.read(names.offset, names.size)?;
    let mut found = [0; N];
    for symbol in entries(source, elf.section(".dynsym")?).filter(|symbol| symbol.st_type() == elf::STT_OBJECT) {
        let name = names.get(symbol.st_name.get(LE) as usize..).unwrap_or_default();
        let is_it = |wanted: &&str| name.strip_prefix(wanted.as_bytes()).is_some_and(|rest| rest.first() == Some(&0));
        if let Some(index) = wanted.iter().position(is_it) {
            found[index] = symbol.st_value.get(LE);
        }
    }
    (!found.contains(&0)).then_some(found)
}

impl Symbols {
    pub fn read(source: &Source, elf: &Elf) -> Self {
        let pair = |symbols, names| elf.section(symbols).zip(elf.section(names));
        let Some((symbols, names)) = pair(".symtab", ".strtab").or(pair(".dynsym", ".dynstr")) else {
            return Self::default();
        };
        let is_function = |symbol: &Sym64<LE>| {
            matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC) && symbol.st_value.get(LE) != 0
        };
        let entry = |symbol: Sym64<LE>| {
            let size = u32::try_from(symbol.st_size.get(LE)).unwrap_or(0) & !WEAK;
            let weak = if symbol.st_bind() == elf::STB_WEAK { WEAK } else { 0 };
            (symbol.st_value.get(LE), size | weak, symbol.st_name.get(LE))
        };
        let mut functions: Vec<(u64, u32, u32)> = entries(source, symbols).filter(is_function).map(entry).collect();
        functions.sort_unstable();
        functions.shrink_to_fit();
        Self { functions, names: names.offset }
    }

    /// None for an address between functions: in a stripped file, the nearest name would be a wrong one.
    pub fn name(&self, source: &Source, address: u64) -> Option<String> {
        let before = self.functions[..self.functions.partition_point(|function| function.0 <= address)]
            .iter()
            .rev()
            .take(MOST_ALIASES);
        let holding = before.filter(|(start, size, _)| address - start < u64::from((size & !WEAK).max(1)));
        let names = holding.filter_map(|(start, size, name)| {
            Some((address - start, size & WEAK, source.text(self.names.checked_add((*name).into())?)?))
        });
        // Of a function's several names, the one that its callers would write.
        let (.., name) = names.min_by_key(|(offset, weak, name)| {
            (*offset, name.len() - name.trim_start_matches('_').len(), *weak, name.find('@').unwrap_or(name.len()))
        })?;
        let end = ENDINGS.iter().filter_map(|ending| name.find(ending)).min();
        Some(demangle(&name[..end.unwrap_or(name.len())]))
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.functions[..])
    }
}

/// A short mangled name can stand for an enormous one.
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > LONGEST_NAME { Err(std::fmt::Error) } else { Ok(()) }
    }
}

/// Rust names lose their hash, and C++ names their parameters. Any other is given back.
pub fn demangle(name: &str) -> String {
    let mut out = Bounded(String::new());
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let is_done = match rustc_demangle::try_demangle(name) {
        Ok(rust) => write!(out, "{rust:#}").is_ok(),
        Err(_) if name.starts_with("_Z") => {
            cpp_demangle::Symbol::new(name).is_ok_and(|symbol| symbol.structured_demangle(&mut out, &options).is_ok())
        }
        Err(_) => false,
    };
    if is_done { out.0 } else { name[..name.floor_char_boundary(LONGEST_NAME)].into() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn rust_and_cpp_names_are_demangled() {
        for (mangled, plain) in [
            ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
            ("_ZN4shop4Cart3addEi", "shop::Cart::add"),
            ("f", "f"),
            ("_Z", "_Z"),
        ] {
            assert_eq!(super::demangle(mangled), plain);
        }
    }
}
