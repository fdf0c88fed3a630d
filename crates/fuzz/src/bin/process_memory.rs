//! Each runtime's reading of a process. The input is a list of edits to what is read from a real one that is stopped.
//!
//! `BINNACLE_STOPPED` has the IDs of such processes, and the first byte picks one. An edit names a read by its number, so
//! it reaches the tables, objects and metadata wherever they are.
#![no_main]

use std::cell::Cell;
use std::sync::LazyLock;

use binnacle_linux::maps::Maps;
use binnacle_linux::memory::Memory;
use binnacle_profiler::abi::InterpretedFrame;
use binnacle_profiler::arch::{self, WORD};
use binnacle_profiler::binary::{Binaries, Point};
use binnacle_profiler::interpreter::{RuntimeFile, StillThread, attach};
use binnacle_profiler::process::{Image, Remote};
use binnacle_profiler::sample::Stack;
use binnacle_profiler::unwind::{Cursor, Thread};

const STACK_BYTES: usize = 8192;
const MAX_FRAMES: usize = 12;
/// An interpreter's functions are searched for among the objects that are so many pointers away from the stack.
const SEARCH_DEPTH: usize = 3;

struct Stopped {
    memory: Memory,
    image: Image,
    stacks: Vec<Stack>,
    interpreted: Vec<InterpretedFrame>,
}

static STOPPED: LazyLock<Vec<Stopped>> = LazyLock::new(|| {
    let pids = std::env::var("BINNACLE_STOPPED").expect("BINNACLE_STOPPED is set");
    pids.split_whitespace().map(|pid| Stopped::read(pid.parse().expect("a PID")).expect("a stopped runtime")).collect()
});

impl Stopped {
    fn read(pid: u32) -> Option<Self> {
        let (memory, image) = (Memory::of(pid)?, Image::of(&Maps::read(pid)?, pid, &Binaries::new(usize::MAX)));
        let stack_of = |task: std::fs::DirEntry| {
            // This file ends with the stack pointer and the instruction pointer.
            let state = std::fs::read_to_string(task.path().join("syscall")).ok()?;
            let start = u64::from_str_radix(state.split_whitespace().nth_back(1)?.strip_prefix("0x")?, 16).ok()?;
            let copy = (0..4).find_map(|halvings| memory.read(start, STACK_BYTES >> halvings))?;
            Some(Stack { start, memory: copy, ..Stack::default() })
        };
        let stacks =
            Vec::from_iter(std::fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten().filter_map(stack_of));

        let mut runtime = attach(&RuntimeFile::all(&image).pop()?, &Remote::of(pid, pid)).ok()?;
        let mut objects = Vec::from_iter(stacks.iter().map(|stack| stack.start));
        for _ in 0..SEARCH_DEPTH {
            let contents = objects.iter().filter_map(|object| memory.read(*object, 256)).collect::<Vec<_>>().concat();
            objects.extend(contents.as_chunks().0.iter().copied().map(u64::from_le_bytes));
        }
        let frames = objects.into_iter().map(|code| InterpretedFrame {
            code,
            details: [code; 2],
            instruction: 70,
            ..Default::default()
        });
        let interpreted =
            frames.filter(|frame| runtime.symbolize(frame, &Remote::of(pid, pid)).is_some()).take(MAX_FRAMES).collect();
        Some(Self { memory, image, stacks, interpreted })
    }

    /// The memory, with a few bytes of some reads replaced.
    fn edited(&'static self, edits: Vec<[u8; 8]>) -> Remote {
        let reads = Cell::new(0u8);
        Remote::reading(move |address, length| {
            let (mut bytes, number) = (self.memory.read(address, length)?, reads.replace(reads.get().wrapping_add(1)));
            for [_, run, low, high, value @ ..] in edits.iter().filter(|[read, ..]| *read == number) {
                let start = usize::from(u16::from_le_bytes([*low, *high])) % length.max(1);
                bytes[start..].iter_mut().zip(&value[..=usize::from(run % 4)]).for_each(|(byte, value)| *byte = *value);
            }
            Some(bytes)
        })
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choice, edits)) = input.split_first() else { return };
    let process = &STOPPED[usize::from(choice & 0x7f) % STOPPED.len()];
    let edits = Vec::from(edits.as_chunks().0);
    // The top bit says whether the edits hit the tables that attaching reads, or what the frames lead to.
    let (at_attach, later) = if choice >> 7 == 1 { (edits, Vec::new()) } else { (Vec::new(), edits) };
    let file = RuntimeFile::all(&process.image).pop().expect("a runtime");
    let Ok(mut runtime) = attach(&file, &process.edited(at_attach)) else { return };
    let memory = process.edited(later);

    for frame in &process.interpreted {
        assert!(runtime.symbolize(frame, &memory).is_none_or(|position| position.function.name.len() < 1 << 16));
    }
    for stack in &process.stacks {
        let thread = Thread { stack, image: &process.image, memory: &memory, start_stack: stack.start };
        // Each address of code on the stack is taken for a frame, with the word before it as its frame pointer.
        let words = (stack.start + WORD..).step_by(WORD as usize).map_while(|slot| Some((slot, stack.word(slot)?)));
        let frames = words.filter(|(_, address)| process.image.has_mapping_for(*address));
        for (slot, address) in frames.take(MAX_FRAMES) {
            let registers = arch::only(address, slot + WORD, stack.word(slot - WORD));
            for point in [Point::Calling(address), Point::Interrupted(address)] {
                assert!(
                    runtime.step(&Cursor { point, registers }, &thread).is_none_or(|step| step.functions.len() <= 65)
                );
            }
        }
    }
    let thread = StillThread { pointer: process.stacks[0].start, is_first: true };
    if runtime.walker(thread.pointer, &memory).is_some() {
        runtime.walk(thread, &memory).take(MAX_FRAMES).for_each(drop);
    }
});
