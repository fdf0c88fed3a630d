//! Leaves frames that no table describes. A guess counts only if it finds an address that follows a call.

use super::thread::{Cursor, Thread};
use crate::arch::{self, CALL_BYTES, INSTRUCTION_POINTER, LINK_REGISTER, Registers, STACK_POINTER, WORD};
use crate::binary::{Point, Reach, Row, Step, derive_row};
use crate::process::Place;

/// How far up the stack a return address is searched for.
const MAX_SCANNED_WORDS: u64 = 64;
/// A return address that was found by search must lead through this many further frames.
const PROVING_FRAMES: usize = 3;

impl Thread<'_> {
    /// The caller of a frame, by the row that was derived for it if there is one, by its frame pointer, or by search.
    pub(super) fn guess_caller(&self, derived: Option<&Row>, cursor: &Cursor) -> Option<Registers> {
        let by_row = derived.and_then(|row| self.checked(row.caller(&cursor.registers, self.stack)?));
        if by_row.is_some() {
            return by_row;
        }
        let by_frame_pointer = self.linked_caller(cursor);
        // Past the end of the copy, the kernel's own walk along the frame pointers is better than a search.
        let chain_goes_on = by_frame_pointer.is_none() && !self.chain_after(&Step::Unknown, cursor).is_empty();
        if chain_goes_on {
            return None;
        }
        let is_outwards = |caller: &Registers| caller[STACK_POINTER] > cursor.registers[STACK_POINTER];
        by_frame_pointer
            .filter(is_outwards)
            .and_then(|caller| self.checked(caller))
            .or_else(|| self.scanned_caller(cursor))
    }

    /// The caller of a frame in generated code, found by following that code to its return. It is not checked.
    pub fn derived_caller(&self, cursor: &Cursor, reach: Reach) -> Option<Registers> {
        let row = derive_row(cursor.point, reach, |address, length| self.memory.bytes(address, length))?;
        row.caller(&cursor.registers, self.stack)
    }

    /// The caller's registers, if its address follows a call.
    pub fn checked(&self, caller: Registers) -> Option<Registers> {
        self.follows_call(caller[INSTRUCTION_POINTER]?).then_some(caller)
    }

    /// Whether a word can be a return address.
    pub fn follows_call(&self, saved: u64) -> bool {
        let point = Point::Calling(self.code_address(saved));
        let start = |address: u64| address.wrapping_sub(CALL_BYTES as u64 - 1);
        let code = match self.image.likely_place(point.address()) {
            Place::File(binary, address) => binary.bytes_at(start(address), CALL_BYTES),
            Place::Generated => self.memory.bytes(start(point.address()), CALL_BYTES),
            Place::Unknown => return false,
        };
        match code {
            Some(code) => arch::ends_with_call(&code) || self.step_at(point).is_signal(),
            // Code that is gone by now cannot be checked, and a perf map can still name it.
            None => self.image.has_mapping_for(point.address()) || self.is_gone(),
        }
    }

    /// The caller of a frame whose size is unknown: the first return address into a file that leads on from there.
    ///
    /// The frame is taken to have left the preserved registers alone.
    pub fn scanned_caller(&self, cursor: &Cursor) -> Option<Registers> {
        let bottom = cursor.registers[STACK_POINTER]?;
        let slots = (0..MAX_SCANNED_WORDS).map_while(|index| bottom.checked_add(index * WORD));
        let returns =
            slots.filter_map(|slot| Some((slot, self.word(slot)?))).filter(|(_, saved)| self.returns_into_file(*saved));
        let mut callers = returns.flat_map(|(slot, saved)| {
            // A call pushes its return address at the top of a frame, but a link register may be saved lower down.
            let above = if LINK_REGISTER.is_some() { 0..MAX_SCANNED_WORDS } else { 0..1 };
            above.step_by(2).map(move |words| {
                let mut caller = cursor.registers;
                caller[INSTRUCTION_POINTER] = Some(saved);
                caller[STACK_POINTER] = slot.checked_add((words + 1) * WORD);
                caller
            })
        });
        callers.find(|caller| self.unwinds_further(*caller, cursor))
    }

    fn returns_into_file(&self, saved: u64) -> bool {
        matches!(self.image.likely_place(self.code_address(saved)), Place::File(..)) && self.follows_call(saved)
    }

    /// Whether the next few steps from a caller succeed. A stack has many return addresses that earlier calls left behind.
    pub fn unwinds_further(&self, caller: Registers, from: &Cursor) -> bool {
        self.try_steps(caller, from).is_some()
    }

    fn try_steps(&self, caller: Registers, from: &Cursor) -> Option<()> {
        let mut cursor = self.advance(&Step::Unknown, from, caller)?;
        for depth in 0..PROVING_FRAMES {
            let step = self.step_at(cursor.point);
            if self.is_outermost(&step, &cursor, None) {
                break;
            }
            let (Step::Table(row) | Step::Derived(row)) = &step else { return (depth > 0).then_some(()) };
            cursor = self.advance(&step, &cursor, self.checked(row.caller(&cursor.registers, self.stack)?)?)?;
        }
        Some(())
    }
}
