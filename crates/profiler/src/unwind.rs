//! From registers and a copy of the stack to the calls that led there.
//!
//! Each frame is left by its runtime, by Go's table or by an unwind table. Only code that none of them knows is left by
//! the guesses in `guess.rs`, each of which is checked.

mod chain;
mod guess;
mod thread;

pub use self::thread::{Calls, Cursor, Frame, Thread};
use crate::arch::{self, INSTRUCTION_POINTER, Registers, STACK_POINTER};
use crate::binary::{Point, Step};
use crate::interpreter::{Attached, JitStep};
use crate::process::Place;

const MAX_FRAMES: usize = 2048;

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
}
