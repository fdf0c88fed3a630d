//! Cgroup paths of every runtime, and files that are broken.
#![allow(clippy::unwrap_used)]

use binnacle_profiler::arch::STACK_POINTER;
use binnacle_profiler::binary::{Binary, Source, Step, demangle};
use binnacle_profiler::python::line_at;
use binnacle_profiler::sample::{Record, Stack, User};
use object::read::elf::{FileHeader, SectionHeader};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use zerocopy::IntoBytes;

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
    let caller = |address: &u64| match binary.step(*address) {
        Step::Table(row) => row.caller(&[Some(64); 17], &stack)?[STACK_POINTER],
        _ => None,
    };
    assert!(binary.python().is_none() && binary.go_lines(binary.describe().start).is_none());
    let lines = binary.lines(addresses, |_, _| Vec::new());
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

/// The size of a sample before its copy of the stack, and the offset of the field with that copy's length.
const SAMPLE_BYTES: usize = 11000;
const STACK_BYTES_AT: usize = 240;

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn a_record_gives_its_own_fields_and_no_more_of_a_stack_than_it_holds(
        pid: u32,
        filler: u8,
        claimed in prop_oneof![0..200u32, any::<u32>()],
        stack in prop::collection::vec(any::<u8>(), 0..200),
        cut in 0..SAMPLE_BYTES,
    ) {
        // A record is aligned to 8 bytes.
        let mut words = vec![0u64; SAMPLE_BYTES / 8 + 25];
        let bytes = &mut words.as_mut_bytes()[..SAMPLE_BYTES + stack.len()];
        bytes.fill(filler);
        let has_registers = 2u32;
        bytes[..8].copy_from_slice([has_registers, pid].as_bytes());
        bytes[STACK_BYTES_AT..][..4].copy_from_slice(claimed.as_bytes());
        bytes[SAMPLE_BYTES..].copy_from_slice(&stack);

        prop_assert!(Record::parse(&bytes[..cut]).is_none());
        let Some(Record::Sample(sample)) = Record::parse(bytes) else { return Err(TestCaseError::fail("no sample")) };
        let User::Stack(copy) = &sample.user else { return Err(TestCaseError::fail("no stack")) };
        prop_assert_eq!((sample.key.pid, sample.time), (pid, u64::from_le_bytes([filler; 8])));
        prop_assert_eq!(&copy.memory, &stack[..stack.len().min(claimed as usize)]);
        prop_assert_eq!(sample.kernel.len(), if filler == 0 { 0 } else { 127 });
    }

    #[test]
    fn a_line_table_gives_each_instruction_its_line_and_noise_gives_none_past_its_end(
        entries in prop::collection::vec((1..=8u8, 0..3u8), 1..40),
        noise in prop::collection::vec(any::<u8>(), 0..200),
    ) {
        // CPython's forms 10 to 12 move the line on by 0 to 2, and are followed by two columns.
        let table = Vec::from_iter(entries.iter().flat_map(|(length, step)| [0x80 | (10 + step) << 3 | (length - 1), 0, 0]));
        let (mut line, mut instruction) = (7, 0);
        for (length, step) in entries {
            line += u32::from(step);
            for _ in 0..length {
                prop_assert_eq!(line_at(&table, 7, instruction), line);
                instruction += 1;
            }
        }
        prop_assert_eq!(line_at(&table, 7, instruction), 0);
        prop_assert_eq!(line_at(&noise, 1, u32::MAX), 0);
    }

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
