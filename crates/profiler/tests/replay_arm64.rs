//! Replays samples that a program for arm64 records of itself under QEMU, on a machine of any architecture.
//!
//! `just test-arm64` runs this, with the feature that it needs.
#![cfg(feature = "replay-arm64")]
#![allow(clippy::unwrap_used)]

use std::fs::File;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use binnacle_linux::maps::Maps;
use binnacle_linux::process::ProgramAddresses;
use binnacle_profile::Line;
use binnacle_profiler::arch::REGISTERS;
use binnacle_profiler::binary::Binaries;
use binnacle_profiler::interpreter::Runtime;
use binnacle_profiler::process::{Image, ProcessView, Remote};
use binnacle_profiler::profile::{Dwarf, Hit, KernelTable, Namer, Recording, Trace};
use binnacle_profiler::sample::{Sample, Spent, Stack, User};
use zerocopy::FromBytes;

const NO_TABLES: &str = "-fno-asynchronous-unwind-tables -fno-unwind-tables";
const SIGNED: &str = "-mbranch-protection=standard";

/// What the program writes before the copy of its stack. Its mappings follow that copy.
#[derive(FromBytes)]
#[repr(C)]
struct Recorded {
    registers: [u64; REGISTERS],
    start: u64,
    length: u64,
    start_stack: u64,
}

struct NoDwarf;

impl Dwarf for NoDwarf {
    fn time_limit(&self) -> Duration {
        Duration::ZERO
    }

    fn lines(&mut self, _: &File, _: &[u64]) -> Vec<Vec<Line>> {
        Vec::new()
    }
}

/// The functions in the recorded stack from the root, and whether any word of it has a signature.
fn replay(program: &std::path::Path, mode: &str) -> (String, bool) {
    let mut qemu = Command::new("qemu-aarch64");
    qemu.args(["-cpu", "max", "-L", "/usr/aarch64-linux-gnu"]).arg(program).arg(mode).stdin(Stdio::null());
    let output = qemu.output().unwrap().stdout;
    let (Recorded { registers, start, length, start_stack }, rest) = Recorded::read_from_prefix(&output).unwrap();
    let (memory, maps) = rest.split_at(length as usize);
    let stack = Stack { registers, start, memory: memory.into(), ..Stack::default() };

    let maps = Maps::from(String::from_utf8(maps.into()).unwrap());
    let image = Image::of(&maps, std::process::id(), &Binaries::new(usize::MAX));
    let in_code = |word: u64| image.has_mapping_for(word & 0xffff_ffff_ffff);
    let has_signature =
        (start..).step_by(8).map_while(|address| stack.word(address)).any(|word| word >> 48 != 0 && in_code(word));
    let view = ProcessView { image: Arc::new(image), ..ProcessView::default() };
    let program = ProgramAddresses { start_code: 1, start_stack };
    let sample = Sample { program, user: User::Stack(stack), ..Sample::default() };
    let trace = Trace::of(&sample, &view, &mut Runtime::NotReady, &Remote::of(0, 0));

    let recording =
        Recording::new(1 << 20, Namer::new(Box::new(NoDwarf), Box::new(NoDwarf), Box::new(KernelTable::default())));
    assert!(recording.add(Hit {
        process: &view.process,
        thread: "",
        labels: &sample.labels,
        trace,
        spent: Spent::TICK,
        time: 0
    }));
    let profile = recording.take().name();
    let name = |index: &usize| profile.locations[*index].lines.last().map_or("?", |line| &line.function);
    (Vec::from_iter(profile.samples[0].stack.iter().rev().map(name)).join(";"), has_signature)
}

#[test]
fn an_arm64_stack_is_whole_from_the_link_register_with_or_without_tables_and_signatures() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().canonicalize().unwrap().join("sample_self");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/sample_self.c");
    let deep = format!(";main;{}leaf", "deep;".repeat(50));
    for flags in [
        "-static",
        "-fomit-frame-pointer",
        SIGNED,
        &format!("{NO_TABLES} {SIGNED}"),
        &format!("{NO_TABLES} -fomit-frame-pointer"),
    ] {
        let mut cc = Command::new("aarch64-linux-gnu-gcc");
        assert!(
            cc.args(["-O1", "-pthread", source, "-o"]).arg(&program).args(flags.split(' ')).status().unwrap().success()
        );
        for (mode, outer, inner) in [
            ("plain", "_start;", ";main;middle;leaf"),
            ("deep", "_start;", deep.as_str()),
            ("alloca", "_start;", ";main;with_alloca;leaf"),
            ("libc", ";main;sort;", ";compare;leaf"),
            ("thread", ";in_thread;", ";middle;leaf"),
        ] {
            let (stack, has_signature) = replay(&program, mode);
            assert!(
                stack.contains(outer) && stack.ends_with(inner) && !stack.contains("[cut off]"),
                "{flags}, {mode}: {stack}"
            );
            // A signature has seven bits, so a single one may be zero by chance.
            assert!(mode != "deep" || has_signature == flags.contains(SIGNED), "{flags}");
        }
    }
}
