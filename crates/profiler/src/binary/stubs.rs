//! Names the stubs through which a file calls the functions of other files. They have no symbols of their own.

use binnacle_profile::marker::{STUB, STUB_SUFFIX};
use object::LittleEndian as LE;
use object::elf::{Rela64, Sym64};

use super::demangle::demangle;
use super::elf::{Elf, Extent, read_array};
use super::source::Source;
use crate::arch::slot_of_stub;

/// The sections of stubs. Each has its table of relocations, and the usual size of a stub.
const SECTIONS: [(&str, &str, u64); 3] =
    [(".plt", ".rela.plt", 16), (".plt.sec", ".rela.plt", 16), (".plt.got", ".rela.dyn", 8)];

/// A name such as `memcpy@plt`, if the address is in a stub.
pub fn stub_name(source: &Source, elf: &Elf, address: u64) -> Option<String> {
    SECTIONS.into_iter().find_map(|(stubs, relocations, stub_bytes)| {
        let stubs = elf.section(stubs)?;
        let start = address.checked_sub(stubs.address).filter(|within| *within < stubs.size)? / stub_bytes * stub_bytes;
        let code = source.read_up_to(stubs.offset.checked_add(start)?, 16);
        let slot = slot_of_stub(&code, stubs.address + start);
        let target = slot.and_then(|slot| target_of(source, elf, elf.section(relocations)?, slot));
        // The first stub, and one for a function that the file itself picks at start, have no target with a name.
        Some(target.map_or(STUB.into(), |target| demangle(&target) + STUB_SUFFIX))
    })
}

/// The symbol whose address the dynamic linker writes to a slot.
fn target_of(source: &Source, elf: &Elf, relocations: Extent, slot: u64) -> Option<String> {
    let count = relocations.size / size_of::<Rela64<LE>>() as u64;
    let relocations: Vec<Rela64<LE>> = read_array(source, relocations.offset, count)?;
    let index = relocations.iter().find(|relocation| relocation.r_offset.get(LE) == slot)?.r_sym(LE, false);
    let offset = elf.section(".dynsym")?.offset.checked_add(u64::from(index) * size_of::<Sym64<LE>>() as u64)?;
    let symbol: Sym64<LE> = read_array(source, offset, 1)?.pop()?;
    source.text_at(elf.section(".dynstr")?.offset.checked_add(symbol.st_name.get(LE).into())?)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_stub_has_the_name_that_objdump_gives_it() {
        let folder = tempfile::tempdir().unwrap();
        let script = "echo 'int puts(const char *); int main(void) { return puts(\"\"); }' | cc -x c -s -o program -
            objdump -d program | sed -n 's/ <puts@plt>:$//p'";
        let ran = Command::new("sh").args(["-ec", script]).current_dir(&folder).output().unwrap();
        let address = u64::from_str_radix(String::from_utf8(ran.stdout).unwrap().trim(), 16).unwrap();
        let source = Source::Memory(std::fs::read(folder.path().join("program")).unwrap());
        let elf = Elf::read(&source).unwrap();
        assert_eq!(stub_name(&source, &elf, address + 1).as_deref(), Some("puts@plt"));
        assert_eq!(stub_name(&source, &elf, elf.section(".text").unwrap().address), None);
    }
}
