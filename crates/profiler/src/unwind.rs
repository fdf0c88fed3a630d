//! From registers and a copy of the stack to the calls that led there.
//!
//! Each frame is left by its runtime, by Go's table or by an unwind table, and by its frame pointer only if none of them
//! knows its code.

use crate::abi::InterpretedFrame;
use crate::arch::{self, FRAME_POINTER, INSTRUCTION_POINTER, Registers, STACK_POINTER};
use crate::binary::Step;
use crate::interpreter::{Attached, JitStep};
use crate::process::{Image, Place};
use crate::sample::Stack;

const MAX_FRAMES: usize = 1024;
/// A program's entry, which may have no table, runs within this many bytes of where the kernel left the stack pointer.
const ENTRY_FRAME_BYTES: u64 = 64;

/// One native frame.
pub struct Frame<'a> {
    /// Its address in the process. A return address is lowered by one, to lie within the call.
    pub address: u64,
    /// What is mapped at that address.
    pub place: Place<'a>,
    /// The address at which its part of the stack ends, if that is known.
    pub top: Option<u64>,
    /// The functions that its runtime says run in it, inlined ones first. Empty if there is none, or it does not say.
    pub functions: Box<[InterpretedFrame]>,
}

/// The native frames of one sample.
pub struct Calls<'a> {
    /// The frames, leaf first.
    pub frames: Vec<Frame<'a>>,
    /// Whether the last frame is the thread's outermost.
    pub is_whole: bool,
}

/// Walks a stack. `start_stack` is where the kernel left the first thread's stack pointer.
///
/// `jit` is the runtime that compiles code in the process, if one is attached.
pub fn unwind<'a>(stack: &Stack, image: &'a Image, start_stack: u64, mut jit: Option<&mut dyn Attached>) -> Calls<'a> {
    let mut frames = Vec::new();
    let mut registers = stack.registers.map(Some);
    let mut address = stack.registers[INSTRUCTION_POINTER];
    while frames.len() < MAX_FRAMES {
        let place = image.place(address);
        // The sampled address is certain, but a return address outside all code shows that a step went wrong.
        if matches!(place, Place::Unknown) && !frames.is_empty() {
            break;
        }
        let (step, caller, functions) = match jit.as_mut().and_then(|jit| jit.step(address, &registers, stack)) {
            Some(JitStep { caller, functions }) => (Step::Unknown, Some(caller), functions.into()),
            None => {
                let step = step_at(&place);
                let caller = caller(&step, &registers, stack);
                (step, caller, Box::default())
            }
        };
        let caller = caller.filter(|caller| is_plausible(&step, &registers, caller));
        frames.push(Frame { address, place, top: caller.and_then(|caller| caller[STACK_POINTER]), functions });
        if is_outermost(&step, &registers, start_stack) {
            return Calls { frames, is_whole: true };
        }
        let return_address = caller.and_then(|caller| caller[INSTRUCTION_POINTER]);
        let (Some(caller), Some(return_address @ 1..)) = (caller, return_address) else {
            return finish_by_chain(frames, &step, &registers, stack, image);
        };
        registers = caller;
        address = if step.is_signal() { return_address } else { return_address - 1 };
    }
    Calls { frames, is_whole: false }
}

fn step_at(place: &Place<'_>) -> Step {
    match place {
        Place::File(binary, address) => binary.step(*address),
        Place::Generated | Place::Unknown => Step::Unknown,
    }
}

/// The registers in the caller's frame.
fn caller(step: &Step, registers: &Registers, stack: &Stack) -> Option<Registers> {
    let read = |address| stack.word(address);
    match step {
        Step::Table(row) => row.caller(registers, stack),
        Step::SignalReturn => arch::interrupted_by_signal(registers, read),
        Step::Go(frame) if !frame.switches_stacks => arch::caller_of_go_frame(frame.size, registers, read),
        Step::Go(_) | Step::Unknown => arch::caller_by_frame_pointer(registers, read),
    }
}

/// Whether a step from a frame can have led to these registers of its caller.
///
/// A stack never grows on the way out, unless a signal handler ran on one of its own. It may stay as it is, since a leaf
/// whose return address is in a link register needs no frame.
fn is_plausible(step: &Step, registers: &Registers, caller: &Registers) -> bool {
    let Some(stack_pointer) = registers[STACK_POINTER] else { return false };
    step.is_signal() || caller[STACK_POINTER] >= Some(stack_pointer)
}

fn is_outermost(step: &Step, registers: &Registers, start_stack: u64) -> bool {
    match step {
        Step::Table(row) => row.is_outermost(),
        // Go's scheduler clears the frame pointer when it leaves a goroutine for good.
        Step::Go(frame) => frame.is_outermost || (frame.switches_stacks && registers[FRAME_POINTER] == Some(0)),
        Step::SignalReturn => false,
        Step::Unknown => start_stack.wrapping_sub(registers[STACK_POINTER].unwrap_or(0)) < ENTRY_FRAME_BYTES,
    }
}

/// Goes on from the last frame with the return addresses that the kernel found, since it can leave the copy.
fn finish_by_chain<'a>(
    mut frames: Vec<Frame<'a>>,
    last_step: &Step,
    registers: &Registers,
    stack: &Stack,
    image: &'a Image,
) -> Calls<'a> {
    // Code with an unwind table may use the frame pointer for anything.
    let (Step::Go(_) | Step::Unknown, Some(frame_pointer)) = (last_step, registers[FRAME_POINTER]) else {
        return Calls { frames, is_whole: false };
    };
    for return_address in chain_from(frame_pointer, stack) {
        let address = return_address.wrapping_sub(1);
        let place = image.place(address);
        if matches!(place, Place::Unknown) {
            break;
        }
        let is_whole = match step_at(&place) {
            Step::Go(frame) => frame.is_outermost,
            Step::Table(row) => row.is_outermost(),
            Step::SignalReturn | Step::Unknown => false,
        };
        frames.push(Frame { address, place, top: None, functions: Box::default() });
        if is_whole {
            return Calls { frames, is_whole };
        }
    }
    Calls { frames, is_whole: false }
}

/// The return addresses that the kernel found from a frame pointer onwards. Empty if its walk did not pass there.
fn chain_from(frame_pointer: u64, stack: &Stack) -> &[u64] {
    let records = std::iter::successors(Some(stack.registers[FRAME_POINTER]), |record| stack.word(*record));
    match records.take(stack.chain.len()).position(|record| record == frame_pointer) {
        // The chain starts with the sampled address, which is in no record.
        Some(position) => &stack.chain[position + 1..],
        None => &[],
    }
}
