//! Walks the frames of a thread that is off its CPU, as `interpreters/ruby.h` does for one that runs.

use super::abi::*;
use crate::abi::{ANCHOR_UNKNOWN, InterpretedFrame, mix};
use crate::arch::WORD;
use crate::process::Remote;

/// A thread's frames, newest first.
pub fn frames(layout: &RubyLayout, thread_pointer: u64, memory: &Remote) -> impl Iterator<Item = InterpretedFrame> {
    let context = memory.field(thread_pointer, layout.thread_slot);
    let [stack, words, newest] =
        [RUBY_CONTEXT_STACK, RUBY_CONTEXT_WORDS, RUBY_CONTEXT_FRAME].map(|field| memory.field(context, field));
    // Every stack starts with a frame that runs nothing.
    let end = stack.wrapping_add(words.wrapping_mul(WORD)).wrapping_sub(layout.frame_bytes);
    let all = if stack < newest { newest..end } else { 0..0 };
    all.step_by(layout.frame_bytes as usize).map(|frame| read_frame(frame, memory))
}

fn read_frame(frame: u64, memory: &Remote) -> InterpretedFrame {
    let environment = memory.field(frame, RUBY_FRAME_ENVIRONMENT);
    let flags = memory.field(environment, 0u64);
    // A method in C shows among the native frames.
    if flags & RUBY_RUNS_C != 0 || flags & RUBY_KIND_MASK == RUBY_KIND_DUMMY {
        return InterpretedFrame::default();
    }
    let code = memory.field(frame, RUBY_FRAME_SEQUENCE);
    let body = memory.field(code, RUBY_SEQUENCE_BODY);
    let counter = memory.field(frame, RUBY_FRAME_COUNTER);
    InterpretedFrame {
        code,
        details: [memory.field(environment, RUBY_ENVIRONMENT_ENTRY.wrapping_neg()), 0],
        anchor: if flags & RUBY_ENDS_RUN != 0 { ANCHOR_UNKNOWN } else { 0 },
        instruction: (counter.wrapping_sub(memory.field(body, RUBY_BODY_INSTRUCTIONS)) / WORD) as u32,
        fingerprint: mix(mix(0, body), memory.field(body, RUBY_BODY_LABEL)),
    }
}
