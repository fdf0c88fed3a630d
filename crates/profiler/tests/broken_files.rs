//! Executables and symbols that are broken.
#![allow(clippy::unwrap_used)]

use std::time::Duration;

use binnacle_profiler::arch::{REGISTERS, STACK_POINTER};
use binnacle_profiler::binary::{Binary, Point, Source, Step, demangle};
use binnacle_profiler::sample::Stack;
use object::read::elf::{FileHeader, SectionHeader};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// What was found at the addresses that were asked for.
#[derive(Debug, PartialEq)]
struct Found {
    /// The caller's stack pointer, if there is a rule for it.
    callers: Vec<Option<u64>>,
    names: Vec<Option<String>>,
}

/// Does everything that is done with a file.
fn use_fully(bytes: Vec<u8>, addresses: &[u64]) -> Found {
    let binary = Binary::new("file", 0, Source::Memory(bytes));
    let stack = Stack { memory: vec![8; 4096], ..Stack::default() };
    let caller = |address: &u64| match binary.step(Point::Interrupted(*address)) {
        Step::Table(row) => row.caller(&[Some(64); REGISTERS], &stack)?[STACK_POINTER],
        _ => None,
    };
    assert!(
        binary.runtime_symbols(&["no_such_symbol"]).is_empty() && binary.go_lines(binary.describe().start).is_none()
    );
    let lines = binary.lines(addresses, Duration::ZERO, |_, _| Vec::new());
    Found {
        callers: addresses.iter().map(caller).collect(),
        names: lines.into_iter().map(|mut lines| Some(lines.pop()?.function)).collect(),
    }
}

/// A real library, and addresses all over its code.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn libc() -> (Vec<u8>, Vec<u64>) {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let bytes = std::fs::read(maps.split_whitespace().find(|word| word.contains("/libc.")).unwrap()).unwrap();
    let file = Binary::new("file", 0, Source::Memory(bytes.clone())).describe();
    (bytes, (1..40).map(|part| file.start + (file.limit - file.start) / 40 * part).collect())
}

/// Runs of bytes to write: the offset, the byte and the length.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn damage(place: impl Strategy<Value = usize>) -> impl Strategy<Value = Vec<(usize, u8, usize)>> {
    prop::collection::vec((place, prop_oneof![Just(0xff), any::<u8>()], 1..9usize), 1..24)
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn damaged(whole: &[u8], damage: &[(usize, u8, usize)]) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    for (at, byte, run) in damage {
        bytes[*at..].iter_mut().take(*run).for_each(|each| *each = *byte);
    }
    bytes
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn a_damaged_section_table_costs_only_names() {
    let (whole, addresses) = libc();
    let intact = use_fully(whole.clone(), &addresses);
    assert!(intact.callers.iter().flatten().count() > 30 && intact.names.iter().flatten().count() > 3, "{intact:?}");
    // The table is at the file's end, and the header has its offset.
    let table = usize::from_le_bytes(whole[40..48].try_into().unwrap())..whole.len();
    proptest!(config(75), |(damage in damage(table))| {
        prop_assert_eq!(&use_fully(damaged(&whole, &damage), &addresses).callers, &intact.callers);
    });
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn damaged_unwind_tables_cost_no_names() {
    let (whole, addresses) = libc();
    let intact = use_fully(whole.clone(), &addresses);
    let header = object::elf::FileHeader64::<object::LittleEndian>::parse(&*whole).unwrap();
    let sections = header.sections(object::LittleEndian, &*whole).unwrap();
    let [index, entries] = [".eh_frame_hdr", ".eh_frame"].map(|name| {
        let (_, section) = sections.section_by_name(object::LittleEndian, name.as_bytes()).unwrap();
        let (start, size) = section.file_range(object::LittleEndian).unwrap();
        start as usize..(start + size) as usize - 8
    });
    // All of the index depends on its first bytes, and most entries on the first one.
    let place = prop_oneof![index.start..index.start + 12, entries.start..entries.start + 64, index, entries];
    proptest!(config(75), |(damage in damage(place))| {
        let found = use_fully(damaged(&whole, &damage), &addresses);
        for (name, expected) in found.names.iter().zip(&intact.names).filter(|(_, expected)| expected.is_some()) {
            prop_assert_eq!(name, expected);
        }
    });
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn a_file_with_a_damaged_header_gives_an_answer_for_each_address_and_nothing_unless_it_is_elf() {
    let (whole, addresses) = libc();
    let nothing = Found { callers: vec![None; addresses.len()], names: vec![None; addresses.len()] };
    proptest!(config(150), |(damage in damage(prop_oneof![0..64usize, 0..1024usize, 0..whole.len()]))| {
        let bytes = damaged(&whole, &damage);
        let is_elf = bytes[..5] == whole[..5];
        let found = use_fully(bytes, &addresses);
        prop_assert_eq!(found.names.len(), addresses.len());
        prop_assert!(is_elf || found == nothing);
    });
    assert_eq!(use_fully(whole[..40].into(), &addresses), nothing);
}

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn a_mangled_name_gives_its_parts_and_any_other_stays(
        parts in prop::collection::vec("[a-z]{1,12}", 2..6),
        plain in "[a-z][a-zA-Z0-9_.]{0,3000}",
        noise in "(_Z|_R|N|E|[0-9]|.){0,12}",
    ) {
        let path: String = parts.iter().map(|part| format!("{}{part}", part.len())).collect();
        prop_assert_eq!(demangle(&format!("_ZN{path}Ei")), parts.join("::"));
        prop_assert_eq!(demangle(&format!("_ZN{path}17h0123456789abcdefE")), parts.join("::"));
        prop_assert_eq!(demangle(&plain), &plain[..plain.len().min(2048)]);
        prop_assert!(demangle(&noise).len() <= 2048);
    }
}
