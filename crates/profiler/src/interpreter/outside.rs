//! Completes a sample of a thread that is off its CPU.
//!
//! A BPF program reads only the memory of the task that it runs in. So it sends such a thread's registers, and the rest
//! is read here. That is soon enough, since the thread stands still.

use super::attachments::Runtime;
use super::traits::StillThread;
use crate::abi::MAX_INTERPRETED_FRAMES;
use crate::process::Remote;
use crate::sample::{Sample, User, Walk};

const PAGE_BYTES: usize = 4096;
/// Not every step of a walk gives a frame.
const MAX_STEPS: usize = 2 * MAX_INTERPRETED_FRAMES;

/// Reads the stack and the interpreter's frames of a sample from outside. Any other sample stays as it is.
pub fn read_from_outside(sample: &mut Sample, runtime: &mut Runtime, memory: &Remote) {
    let User::Stack(stack) = &mut sample.user else { return };
    let Some(bytes) = stack.unread_bytes.take() else { return };
    // The top of a stack is partly a guess, so the copy ends at the first page that cannot be read.
    let pages = (stack.start..stack.start.saturating_add(bytes)).step_by(PAGE_BYTES);
    stack.memory = pages.map_while(|page| memory.bytes(page, PAGE_BYTES)).collect::<Vec<_>>().concat();

    let Runtime::Attached { state, .. } = runtime else { return };
    if state.walker(stack.thread_pointer, memory).is_none() {
        return;
    }
    let thread = StillThread { pointer: stack.thread_pointer, is_first: sample.tid == sample.key.pid };
    let mut steps = state.walk(thread, memory);
    let frames = steps.by_ref().take(MAX_STEPS).filter(|frame| frame.code != 0 || frame.anchor != 0);
    stack.interpreted = frames.take(MAX_INTERPRETED_FRAMES).collect();
    stack.walk = if steps.next().is_some() { Walk::CutOff } else { Walk::Whole };
}
