//! Walks the frames of a thread that is off its CPU, as `interpreters/cpython.h` does for one that runs.

use std::iter::successors;

use super::abi::{MAX_DESCRIPTOR_BYTES, WalkLayout};
use crate::abi::{ANCHOR_UNKNOWN, InterpretedFrame, mix};
use crate::process::{Remote, as_pointer};

/// The list of threads is searched only so far.
const MAX_THREADS: usize = 4096;

/// A thread's frames, newest first.
pub fn frames(layout: &WalkLayout, thread_pointer: u64, memory: &Remote) -> impl Iterator<Item = InterpretedFrame> {
    let mut c_frame =
        state_of(thread_pointer, layout, memory).map_or(0, |state| memory.field(state, layout.current_frame));
    let newest = if layout.has_cframe == 1 { memory.field(c_frame, layout.cframe_current) } else { c_frame };
    successors(as_pointer(newest), |frame| as_pointer(memory.field(*frame, layout.previous_frame))).map(move |frame| {
        // From 3.14 the low bits of a reference are a tag.
        let code = memory.field(frame, layout.code) & !3;
        let instruction = memory.field(frame, layout.instruction) as u32;
        let parts = [layout.code_name, layout.code_file, layout.code_lines].map(|part| memory.field(code, part));
        let plain =
            InterpretedFrame { code, instruction, fingerprint: parts.into_iter().fold(0, mix), ..Default::default() };
        if layout.min_entry_mark == 0 {
            return InterpretedFrame { anchor: ANCHOR_UNKNOWN, ..plain };
        }
        let plain = InterpretedFrame { instruction: instruction.wrapping_sub(code as u32), ..plain };
        let is_entry = memory.field(frame, layout.entry_mark) & 0xff >= u64::from(layout.min_entry_mark);
        if !is_entry {
            plain
        } else if layout.has_shim == 1 {
            InterpretedFrame { code: 0, anchor: frame, ..plain }
        } else {
            let anchor = c_frame;
            c_frame = memory.field(c_frame, layout.cframe_previous);
            InterpretedFrame { anchor, ..plain }
        }
    })
}

/// A thread's state. Some versions clear the thread's own pointer to it while the thread does not hold the interpreter's lock.
fn state_of(thread_pointer: u64, layout: &WalkLayout, memory: &Remote) -> Option<u64> {
    let in_slot = (layout.thread_slot != 0).then(|| memory.field(thread_pointer, layout.thread_slot));
    let first = memory.field(memory.field(layout.main_interpreter, 0u64), layout.first_thread);
    let listed = successors(as_pointer(first), |state| as_pointer(memory.field(*state, layout.next_thread)));
    let is_own =
        |state: &u64| thread_pointer.wrapping_sub(memory.field(*state, layout.thread_id)) < MAX_DESCRIPTOR_BYTES;
    in_slot.into_iter().chain(listed.take(MAX_THREADS)).find(is_own)
}
