//! From registers and a copy of the stack to the calls that led there.
//!
//! Each frame is left by its runtime, by Go's table or by an unwind table. Only code that none of them knows is left by
//! the guesses in `guess.rs`, each of which is checked.

mod chain;
mod guess;

use crate::arch::{self, FRAME_POINTER, INSTRUCTION_POINTER, Registers, STACK_POINTER};
use crate::binary::{Point, Step};
use crate::interpreter::{Attached, JitStep, Position};
use crate::process::{Image, Place, Remote};
use crate::sample::Stack;

const MAX_FRAMES: usize = 2048;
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
    pub functions: Vec<Position>,
}

/// The native frames of one sample.
pub struct Calls<'a> {
    /// The frames, leaf first.
    pub frames: Vec<Frame<'a>>,
    /// Whether the last frame is the thread's outermost.
    pub is_whole: bool,
}

/// The frame that is to be left next.
#[derive(Clone, Copy)]
pub struct Cursor {
    /// Where it stands in its code.
    pub point: Point,
    /// Its registers.
    pub registers: Registers,
}

/// All that unwinding one sample can look at.
pub struct Thread<'a> {
    /// The sampled registers and stack.
    pub stack: &'a Stack,
    /// The process's code.
    pub image: &'a Image,
    /// The process's memory as it is now, a little after the sample.
    pub memory: &'a Remote,
    /// Where the kernel left the first thread's stack pointer.
    pub start_stack: u64,
}

impl<'a> Thread<'a> {
    /// Walks the stack. `runtime` is the one in the process, if one is attached.
    pub fn unwind(&self, mut runtime: Option<&mut (dyn Attached + '_)>) -> Calls<'a> {
        let mut frames = Vec::new();
        let point = Point::Interrupted(self.stack.registers[INSTRUCTION_POINTER]);
        let mut cursor = Cursor { point, registers: self.stack.registers.map(Some) };
        while frames.len() < MAX_FRAMES {
            let address = cursor.point.address();
            let place = self.image.place(address);
            // The sampled address is certain, but a return address outside all code shows that a step went wrong.
            if matches!(place, Place::Unknown) && !frames.is_empty() {
                break;
            }
            let by_runtime = runtime.as_mut().and_then(|runtime| runtime.step(&cursor, self));
            let is_runtimes = by_runtime.is_some();
            let step = if is_runtimes { Step::Unknown } else { self.step_at(cursor.point) };
            let JitStep { caller, functions } =
                by_runtime.unwrap_or_else(|| JitStep { caller: self.caller(&step, &cursor), functions: Vec::new() });
            let next = caller.and_then(|caller| self.advance(&step, &cursor, caller));
            let top = caller.and_then(|caller| caller[STACK_POINTER]);
            frames.push(Frame { address, place, top, functions });

            if let Some(goroutine) = self.goroutine_behind(&step) {
                return self.finish_with(frames, goroutine);
            }
            if self.is_outermost(&step, &cursor, caller.as_ref()) {
                return Calls { frames, is_whole: true };
            }
            match next {
                Some(next) => cursor = next,
                // The kernel's walk would skip the frames of a runtime that keeps no frame pointers, and name none.
                None if is_runtimes => break,
                None => return self.finish_with(frames, self.chain_after(&step, &cursor)),
            }
        }
        Calls { frames, is_whole: false }
    }

    /// A word of the copy of the stack.
    pub fn word(&self, address: u64) -> Option<u64> {
        self.stack.word(address)
    }

    /// The word that lies so many words below a frame's frame pointer.
    pub fn frame_slot(&self, words: u64, cursor: &Cursor) -> Option<u64> {
        self.word(cursor.registers[FRAME_POINTER]?.checked_sub(words * arch::WORD)?)
    }

    /// The caller that a frame's frame pointer leads to.
    pub fn linked_caller(&self, cursor: &Cursor) -> Option<Registers> {
        arch::caller_by_frame_pointer(&cursor.registers, |address| self.word(address))
    }

    /// Whether the process has ended since the sample, so that nothing more can be read of it.
    pub fn is_gone(&self) -> bool {
        self.memory.u8(self.start_stack).is_none()
    }

    /// The address in some code that a saved return address stands for.
    pub fn code_address(&self, saved: u64) -> u64 {
        arch::strip_signature(saved, self.start_stack)
    }

    fn step_at(&self, point: Point) -> Step {
        match self.image.place(point.address()) {
            Place::File(binary, address) => binary.step(point.moved_to(address)),
            Place::Generated | Place::Unknown => Step::Unknown,
        }
    }

    /// The registers in the caller's frame.
    fn caller(&self, step: &Step, cursor: &Cursor) -> Option<Registers> {
        let (registers, read) = (&cursor.registers, |address| self.word(address));
        match step {
            Step::Table(row) => row.caller(registers, self.stack),
            Step::SignalReturn => arch::interrupted_by_signal(registers, read),
            Step::Go(frame) if frame.switches_stacks => arch::caller_of_go_switch(registers, read),
            Step::Go(frame) => arch::caller_of_go_frame(frame.size, registers, read),
            Step::Derived(row) => self.guess_caller(Some(row), cursor),
            Step::Unknown => self.guess_caller(None, cursor),
            Step::ThreadExit => None,
        }
    }

    /// The cursor for a caller, if a step from a frame can have led to its registers.
    ///
    /// A stack never grows on the way out, unless a signal handler or Go has moved to another. It may stay as it is,
    /// since a leaf whose return address is in a link register needs no frame.
    fn advance(&self, step: &Step, from: &Cursor, registers: Registers) -> Option<Cursor> {
        let address = self.code_address(registers[INSTRUCTION_POINTER]?);
        let (before, after) = (from.registers[STACK_POINTER]?, registers[STACK_POINTER]?);
        let is_outwards = after > before || (after == before && matches!(from.point, Point::Interrupted(_)));
        let changes_stack = step.is_signal() || matches!(step, Step::Go(frame) if frame.switches_stacks);
        let point = if step.is_signal() { Point::Interrupted(address) } else { Point::Calling(address) };
        (address != 0 && (is_outwards || changes_stack)).then_some(Cursor { point, registers })
    }

    fn is_outermost(&self, step: &Step, cursor: &Cursor, caller: Option<&Registers>) -> bool {
        let registers = &cursor.registers;
        match step {
            // A coroutine's first function is commonly given zero as its return address.
            Step::Table(row) => {
                row.is_outermost() || caller.is_some_and(|caller| caller[INSTRUCTION_POINTER] == Some(0))
            }
            // Go's scheduler clears the frame pointer when it leaves a goroutine for good.
            Step::Go(frame) => frame.is_outermost || (frame.switches_stacks && registers[FRAME_POINTER] == Some(0)),
            Step::SignalReturn => false,
            Step::ThreadExit => true,
            Step::Derived(_) | Step::Unknown => {
                self.start_stack.wrapping_sub(registers[STACK_POINTER].unwrap_or(0)) < ENTRY_FRAME_BYTES
            }
        }
    }
}
