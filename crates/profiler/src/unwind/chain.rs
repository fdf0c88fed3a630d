//! Goes on where the copy of the stack ends, with return addresses that were found in the kernel.

use super::thread::{Calls, Cursor, Frame, Thread};
use crate::arch::FRAME_POINTER;
use crate::binary::{Errand, Point, Step};
use crate::process::Place;

impl<'a> Thread<'a> {
    /// The return addresses of the goroutine for which a frame has moved to its thread's own stack, if it has.
    pub(super) fn goroutine_behind(&self, step: &Step) -> Option<&'a [u64]> {
        let Step::Go(frame) = step else { return None };
        // The first two are those of a function that has no frame yet, and of its caller.
        let first = match frame.errand? {
            Errand::GrowStack => 0,
            Errand::Call => 2,
        };
        self.stack.goroutine.get(first..).filter(|addresses| !addresses.is_empty())
    }

    /// The return addresses along the frame pointers from a frame onwards. Empty if the kernel's walk did not pass there.
    pub(super) fn chain_after(&self, step: &Step, cursor: &Cursor) -> &'a [u64] {
        // Code with an unwind table may use the frame pointer for anything.
        let (Step::Go(_) | Step::Derived(_) | Step::Unknown, Some(frame_pointer)) =
            (step, cursor.registers[FRAME_POINTER])
        else {
            return &[];
        };
        let chain = &self.stack.chain;
        let records = std::iter::successors(Some(self.stack.registers[FRAME_POINTER]), |record| self.word(*record));
        // The chain starts with the sampled address, which is in no record.
        records
            .take(chain.len())
            .position(|record| record == frame_pointer)
            .map_or(&[], |position| &chain[position + 1..])
    }

    /// Adds a frame for each return address, up to the outermost.
    pub(super) fn finish_with(&self, mut frames: Vec<Frame<'a>>, return_addresses: &[u64]) -> Calls<'a> {
        for saved in return_addresses {
            let point = Point::Calling(self.code_address(*saved));
            let place = self.image.place(point.address());
            if matches!(place, Place::Unknown) {
                break;
            }
            frames.push(Frame { address: point.address(), place, top: None, functions: Vec::new() });
            let is_whole = match self.step_at(point) {
                Step::Go(frame) => frame.is_outermost,
                Step::Table(row) => row.is_outermost(),
                Step::ThreadExit => true,
                Step::Derived(_) | Step::SignalReturn | Step::Unknown => false,
            };
            if is_whole {
                return Calls { frames, is_whole };
            }
        }
        Calls { frames, is_whole: false }
    }
}
