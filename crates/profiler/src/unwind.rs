//! From registers and a copy of the stack to the calls that led there.
//!
//! Unwind tables come first, then Go's, and frame pointers only for code that has neither.

use crate::arch::{FRAME_POINTER, FRAME_RECORD, INSTRUCTION_POINTER, REGISTERS, SIGNAL_CONTEXT, STACK_POINTER, WORD};
use crate::binary::Step;
use crate::process::{Image, Place};
use crate::sample::Stack;

const MOST_FRAMES: usize = 1024;
/// A program's entry, which may have no table, runs within this of where the kernel left the stack pointer.
const ENTRY_FRAME: u64 = 64;

/// `None` for one whose value is lost.
pub type Registers = [Option<u64>; REGISTERS];

pub struct Frame<'a> {
    /// In the process. For a return address it is lowered by one, to lie within the call.
    pub address: u64,
    pub place: Place<'a>,
    /// Where its part of the stack ends. 0 if that is unknown.
    pub top: u64,
}

pub struct Calls<'a> {
    /// Leaf first.
    pub frames: Vec<Frame<'a>>,
    pub is_whole: bool,
}

fn step_at(place: &Place<'_>) -> Step {
    if let Place::File(binary, address) = place { binary.step(*address) } else { Step::Unknown }
}

/// For code that says nothing of the other registers.
fn only(stack_pointer: u64, frame_pointer: Option<u64>, stack: &Stack) -> Option<Registers> {
    let mut caller = [None; REGISTERS];
    caller[INSTRUCTION_POINTER] = Some(stack.word(stack_pointer.checked_sub(WORD)?)?);
    (caller[STACK_POINTER], caller[FRAME_POINTER]) = (Some(stack_pointer), frame_pointer);
    Some(caller)
}

fn caller(step: &Step, registers: &Registers, stack: &Stack) -> Option<Registers> {
    let (stack_pointer, frame_pointer) = (registers[STACK_POINTER]?, registers[FRAME_POINTER]);
    match step {
        Step::Table(row) => row.caller(registers, stack),
        Step::SignalReturn => Some(SIGNAL_CONTEXT.map(|word| stack.word(stack_pointer.checked_add(word * WORD)?))),
        Step::Go(frame) if !frame.switches_stacks => {
            let top = stack_pointer.checked_add(frame.size + WORD)?;
            only(top, if frame.size > 0 { stack.word(top - FRAME_RECORD) } else { frame_pointer }, stack)
        }
        Step::Go(_) | Step::Unknown => {
            let record = frame_pointer.filter(|record| record % WORD == 0)?;
            only(record.checked_add(FRAME_RECORD)?, stack.word(record), stack)
        }
    }
}

/// The return addresses that the kernel found from a frame pointer onwards. It can follow them out of the copy.
fn chain_from(frame_pointer: u64, stack: &Stack) -> &[u64] {
    let records = std::iter::successors(Some(stack.registers[FRAME_POINTER]), |record| stack.word(*record));
    let position = records.take(stack.chain.len()).position(|record| record == frame_pointer);
    position.and_then(|position| stack.chain.get(position + 1..)).unwrap_or_default()
}

/// `stack_start` is where the kernel left the first thread's stack pointer.
pub fn unwind<'a>(stack: &Stack, image: &'a Image, stack_start: u64) -> Calls<'a> {
    let mut registers = stack.registers.map(Some);
    let (mut frames, mut address) = (Vec::new(), stack.registers[INSTRUCTION_POINTER]);
    let step = loop {
        let place = image.place(address);
        if matches!(place, Place::Unknown) && !frames.is_empty() || frames.len() == MOST_FRAMES {
            return Calls { frames, is_whole: false };
        }
        let (step, stack_pointer) = (step_at(&place), registers[STACK_POINTER].unwrap_or(0));
        let is_signal = step.is_signal();
        let is_outermost = match &step {
            Step::Table(row) => row.is_outermost(),
            // Go's scheduler clears the frame pointer when it leaves a goroutine for good.
            Step::Go(frame) => frame.is_outermost || frame.switches_stacks && registers[FRAME_POINTER] == Some(0),
            Step::SignalReturn => false,
            Step::Unknown => stack_start.wrapping_sub(stack_pointer) < ENTRY_FRAME,
        };
        // A stack only shrinks on the way out, unless a signal handler ran on one of its own.
        let next =
            caller(&step, &registers, stack).filter(|next| is_signal || next[STACK_POINTER] >= Some(stack_pointer));
        frames.push(Frame { address, place, top: next.and_then(|next| next[STACK_POINTER]).unwrap_or(0) });
        if is_outermost {
            return Calls { frames, is_whole: true };
        }
        let Some((next, to)) = next.and_then(|next| Some((next, next[INSTRUCTION_POINTER].filter(|to| *to != 0)?)))
        else {
            break step;
        };
        (registers, address) = (next, to - u64::from(!is_signal));
    };
    // Code with an unwind table may use the frame pointer for anything.
    let rest = registers[FRAME_POINTER].filter(|_| matches!(step, Step::Go(_) | Step::Unknown));
    for address in rest.map_or(&[][..], |record| chain_from(record, stack)).iter().map(|to| to.wrapping_sub(1)) {
        let place = image.place(address);
        let is_whole = match (&place, step_at(&place)) {
            (Place::Unknown, _) => break,
            (_, Step::Go(frame)) => frame.is_outermost,
            (_, Step::Table(row)) => row.is_outermost(),
            _ => false,
        };
        frames.push(Frame { address, place, top: 0 });
        if is_whole {
            return Calls { frames, is_whole };
        }
    }
    Calls { frames, is_whole: false }
}
