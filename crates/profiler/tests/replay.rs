//! Replays samples of a real program through the process table, the unwinder and the namer. It needs `cc`, and no root.
//!
//! The program, `programs/sample_self.c`, records each sample of itself.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![allow(clippy::unwrap_used)]

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use binnacle_linux::process::ProgramAddresses;
use binnacle_profile::marker::CUT_OFF;
use binnacle_profile::{Line, Profile};
use binnacle_profiler::arch::{FRAME_POINTER, INSTRUCTION_POINTER, REGISTERS};
use binnacle_profiler::binary::{Binaries, Binary, Source};
use binnacle_profiler::interpreter::Interpreters;
use binnacle_profiler::process::{Remote, SubscriptionId, Table};
use binnacle_profiler::profile::{Dwarf, Hit, KernelTable, Namer, Recording, Trace, close_unused};
use binnacle_profiler::sample::{ProcessKey, Sample, Spent, Stack, User};
use zerocopy::FromBytes;

const SUBSCRIPTION: SubscriptionId = SubscriptionId(0);
const WITH_TABLES: &str = "-fomit-frame-pointer";
const WITH_FRAME_POINTERS: &str = "-O0 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables";

/// The test program, built in a folder of its own.
struct Program {
    path: PathBuf,
    _folder: tempfile::TempDir,
}

/// A process that has recorded a sample of itself. It waits until this is dropped.
struct Waiting(Child);

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

/// What the program writes before the copy of its stack.
#[derive(FromBytes)]
#[repr(C)]
struct Recorded {
    registers: [u64; REGISTERS],
    start: u64,
    length: u64,
}

impl Program {
    fn build(flags: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().canonicalize().unwrap().join("sample_self");
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/sample_self.c");
        let mut cc = Command::new("cc");
        assert!(
            cc.args(["-O1", "-pthread", source, "-o"]).arg(&path).args(flags.split(' ')).status().unwrap().success()
        );
        Self { path, _folder: folder }
    }

    /// Runs it, and lets `edit` change the stack that it has recorded.
    fn record(&self, mode: &str, edit: impl FnOnce(&mut Stack)) -> (Waiting, Sample) {
        let mut child =
            Command::new(&self.path).arg(mode).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = Vec::new();
        child.stdout.take().unwrap().read_to_end(&mut output).unwrap();
        let (Recorded { registers, start, length }, memory) = Recorded::read_from_prefix(&output).unwrap();
        assert_eq!(memory.len() as u64, length);
        let mut stack = Stack { registers, start, memory: memory.into(), ..Stack::default() };
        edit(&mut stack);
        let sample = Sample {
            key: ProcessKey { pid: child.id(), start_time: 0 },
            program: ProgramAddresses::of(child.id()).unwrap(),
            user: User::Stack(stack),
            ..Sample::default()
        };
        (Waiting(child), sample)
    }

    /// The functions in a sample's stack from the root, as in `main;middle;leaf`.
    fn replay(&self, mode: &str, edit: impl FnOnce(&mut Stack)) -> String {
        let (_process, sample) = self.record(mode, edit);
        let recording = recording();
        count(&sample, &mut Table::new(Vec::new(), Binaries::new(usize::MAX).into()), &recording);
        only_stack(&recording.take().name())
    }

    fn is_open(&self) -> bool {
        let descriptors = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
        descriptors.filter_map(|entry| entry.path().read_link().ok()).any(|target| target == self.path)
    }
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

fn recording() -> Arc<Recording> {
    Recording::new(1 << 20, Namer::new(Box::new(NoDwarf), Box::new(NoDwarf), Box::new(KernelTable::default()))).into()
}

fn count(sample: &Sample, table: &mut Table, recording: &Recording) {
    let view = table.view(sample, SUBSCRIPTION);
    let memory = Remote::of(sample.key.pid, sample.tid);
    let trace = Trace::of(sample, &view, Interpreters::default().runtime_of(&view, &memory), &memory);
    assert!(recording.add(Hit {
        process: &view.process,
        thread: "",
        labels: &sample.labels,
        trace,
        spent: Spent::TICK,
        time: 0
    }));
}

fn only_stack(profile: &Profile) -> String {
    assert_eq!(profile.samples.len(), 1);
    let name = |index: &usize| profile.locations[*index].lines.last().map_or("?", |line| &line.function);
    Vec::from_iter(profile.samples[0].stack.iter().rev().map(name)).join(";")
}

#[test]
fn a_stack_is_whole_however_the_program_is_built() {
    for flags in [WITH_TABLES, &format!("{WITH_TABLES} -no-pie"), WITH_FRAME_POINTERS] {
        let stack = Program::build(flags).replay("plain", |_| {});
        assert!(stack.starts_with("_start;") && stack.ends_with(";main;middle;leaf"), "{flags}: {stack}");
    }
}

#[test]
fn a_stack_is_whole_through_whatever_lies_between() {
    let program = Program::build(WITH_TABLES);
    let deep = format!(";main;{}leaf", "deep;".repeat(50));
    for (mode, outer, inner) in [
        ("deep", "_start;", deep.as_str()),
        ("alloca", "_start;", ";main;with_alloca;leaf"),
        ("libc", ";main;sort;", ";compare;leaf"),
        ("signal", ";main;interrupt;", ";handler;leaf"),
        ("thread", ";in_thread;", ";middle;leaf"),
    ] {
        let stack = program.replay(mode, |_| {});
        assert!(stack.contains(outer) && stack.ends_with(inner) && !stack.contains(CUT_OFF), "{mode}: {stack}");
    }
}

#[test]
fn a_short_or_overwritten_copy_gives_the_inner_frames_and_is_marked() {
    let program = Program::build(WITH_TABLES);
    // A frame of `deep` has a little over 1 KiB, so the return addresses of two of them are in the first 3 KiB.
    let expected = "[cut off];deep;deep;deep;leaf";
    assert_eq!(program.replay("deep", |stack| stack.memory.truncate(3072)), expected);
    assert_eq!(program.replay("deep", |stack| stack.memory[3072..].fill(0x11)), expected);
}

#[test]
fn the_kernels_chain_of_frame_pointers_leads_on_where_the_copy_ends() {
    let keep_only_the_chain = |stack: &mut Stack| {
        // This is the kernel's walk, up to the return into `main`.
        let records = std::iter::successors(Some(stack.registers[FRAME_POINTER]), |record| stack.word(*record));
        let returns = records.take(51).map(|record| stack.word(record + 8).unwrap());
        stack.chain = [stack.registers[INSTRUCTION_POINTER]].into_iter().chain(returns).collect();
        stack.memory.truncate(3072);
    };
    let stack = Program::build(WITH_FRAME_POINTERS).replay("deep", keep_only_the_chain);
    assert_eq!(stack, format!("[cut off];main;{}leaf", "deep;".repeat(50)));
}

#[test]
fn a_file_is_closed_after_its_last_process_and_every_recording_keeps_its_names() {
    let program = Program::build(WITH_TABLES);
    let (_process, sample) = program.record("plain", |_| {});
    let binaries = Arc::new(Binaries::new(usize::MAX));
    let mut table = Table::new(Vec::new(), binaries.clone());
    let recordings = vec![recording(), recording()];
    for recording in &recordings {
        count(&sample, &mut table, recording);
    }
    close_unused(&binaries, || recordings.clone());
    assert!(program.is_open());

    table.end_program(sample.key, sample.exec_id);
    close_unused(&binaries, || recordings.clone());
    assert!(!program.is_open());
    for recording in &recordings {
        assert!(only_stack(&recording.take().name()).ends_with(";main;middle;leaf"));
    }
}

#[test]
fn a_file_can_be_named_while_a_slower_reader_has_its_debug_information() {
    let program = Program::build("-g");
    let binary = Binary::new("program", 0, Source::of(File::open(&program.path).unwrap()).unwrap());
    let (short, long) = (Duration::from_secs(1), Duration::from_secs(8));
    let found = vec![vec![Line::named("found")]];
    // No symbol covers address 1, so its name is the reader's.
    let slow = binary.lines(&[1], long, |_, _| {
        assert_eq!(binary.lines(&[1], short, |_, _| vec![Vec::new()]), [[]]);
        found.clone()
    });
    assert_eq!(slow, found);
    assert_eq!(binary.lines(&[1], short, |_, _| panic!("the answer is cached")), found);

    // The empty answer of a reader with less time does not replace one that came meanwhile.
    binary.lines(&[2], short, |_, _| {
        binary.lines(&[2], long, |_, _| found.clone());
        vec![Vec::new()]
    });
    assert_eq!(binary.lines(&[2], short, |_, _| panic!("the answer is cached")), found);
}

#[test]
fn a_subscriptions_first_sample_of_a_process_reads_its_mappings_anew() {
    let program = Program::build(WITH_TABLES);
    let (_process, sample) = program.record("plain", |_| {});
    let mut table = Table::new(Vec::new(), Binaries::new(usize::MAX).into());
    let [first, same, renewed, kept] = [0, 0, 1, 1].map(|id| table.view(&sample, SubscriptionId(id)).image);
    assert!(Arc::ptr_eq(&first, &same) && Arc::ptr_eq(&renewed, &kept));
    assert!(!Arc::ptr_eq(&first, &renewed));
}

#[test]
fn a_recording_that_is_being_named_holds_back_only_its_own_files() {
    let programs = [WITH_TABLES; 3].map(Program::build);
    let [taken, next, unrelated] = programs.each_ref().map(|program| program.record("plain", |_| {}));
    let binaries = Arc::new(Binaries::new(usize::MAX));
    let mut table = Table::new(Vec::new(), binaries.clone());
    let (busy, idle) = (recording(), recording());
    count(&taken.1, &mut table, &busy);
    let unnamed = busy.take();
    count(&next.1, &mut table, &busy);
    count(&unrelated.1, &mut table, &idle);
    table.end_subscription(SUBSCRIPTION);
    let open_after_closing = || {
        close_unused(&binaries, || vec![busy.clone(), idle.clone()]);
        programs.each_ref().map(Program::is_open)
    };

    assert_eq!(open_after_closing(), [true, true, false]);
    let first = unnamed.name();
    assert_eq!(open_after_closing(), [false; 3]);
    for profile in [first, busy.take().name(), idle.take().name()] {
        assert!(only_stack(&profile).ends_with(";main;middle;leaf"));
    }
}
