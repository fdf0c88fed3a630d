//! A sampled thread and its frames, and the checks that every way of leaving a frame shares.

use crate::arch::{self, FRAME_POINTER, INSTRUCTION_POINTER, Registers, STACK_POINTER};
use crate::binary::{Point, Step};
use crate::interpreter::Position;
use crate::process::{Image, Place, Remote};
use crate::sample::Stack;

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

impl Thread<'_> {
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

    pub(super) fn step_at(&self, point: Point) -> Step {
        match self.image.place(point.address()) {
            Place::File(binary, address) => binary.step(point.moved_to(address)),
            Place::Generated | Place::Unknown => Step::Unknown,
        }
    }

    /// The cursor for a caller, if a step from a frame can have led to its registers.
    ///
    /// A stack never grows on the way out, unless a signal handler or Go has moved to another. It may stay as it is,
    /// since a leaf whose return address is in a link register needs no frame.
    pub(super) fn advance(&self, step: &Step, from: &Cursor, registers: Registers) -> Option<Cursor> {
        let address = self.code_address(registers[INSTRUCTION_POINTER]?);
        let (before, after) = (from.registers[STACK_POINTER]?, registers[STACK_POINTER]?);
        let is_outwards = after > before || (after == before && matches!(from.point, Point::Interrupted(_)));
        let changes_stack = step.is_signal() || matches!(step, Step::Go(frame) if frame.switches_stacks);
        let point = if step.is_signal() { Point::Interrupted(address) } else { Point::Calling(address) };
        (address != 0 && (is_outwards || changes_stack)).then_some(Cursor { point, registers })
    }

    pub(super) fn is_outermost(&self, step: &Step, cursor: &Cursor, caller: Option<&Registers>) -> bool {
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
