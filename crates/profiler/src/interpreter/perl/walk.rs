//! Walks the contexts of a thread that is off its CPU, as `interpreters/perl.h` does for one that runs.

use std::iter::successors;

use super::abi::*;
use crate::abi::{ANCHOR_UNKNOWN, InterpretedFrame, mix};
use crate::interpreter::traits::StillThread;
use crate::process::{Remote, as_pointer};

/// A thread's frames, newest first.
pub fn frames(layout: &PerlLayout, thread: StillThread, memory: &Remote) -> impl Iterator<Item = InterpretedFrame> {
    let slot = if layout.thread_slot == 0 {
        layout.first_interpreter
    } else {
        thread.pointer.wrapping_add(layout.thread_slot)
    };
    let interpreter = memory.field(slot, 0u64);
    // The global variables are those of the first thread.
    let runs_perl = layout.thread_slot != 0 || thread.is_first;
    let newest_stack = as_pointer(memory.field(interpreter, layout.contexts)).filter(|_| runs_perl);
    let stacks = successors(newest_stack, |stack| memory.pointer(stack + PERL_STACK_PREVIOUS));
    let contexts = stacks.flat_map(|stack| contexts_of(stack, memory));

    // A context has the statement that called it, which is where the next frame is. The file's own statements come last.
    let mut statement = memory.field(interpreter, layout.statement);
    contexts.map(Some).chain(newest_stack.map(|_| None)).map(move |context| {
        let Some(context) = context else { return frame_at(statement, PERL_TOP_LEVEL, ANCHOR_UNKNOWN, memory) };
        let Some(code) = code_of(context, memory) else { return InterpretedFrame::default() };
        // Code that C has called has no instruction to return to.
        let anchor = if memory.field(context, PERL_CONTEXT_RETURN) == 0 { ANCHOR_UNKNOWN } else { 0 };
        frame_at(std::mem::replace(&mut statement, memory.field(context, PERL_CONTEXT_STATEMENT)), code, anchor, memory)
    })
}

fn contexts_of(stack: u64, memory: &Remote) -> impl Iterator<Item = u64> {
    let first = memory.field(stack, PERL_STACK_CONTEXTS);
    let count = (memory.field(stack, PERL_STACK_TOP) as u32).wrapping_add(1);
    (0..count).rev().map(move |index| first.wrapping_add(u64::from(index) * PERL_CONTEXT_BYTES))
}

/// What a context runs. `None` for one that is no frame, such as a loop's.
fn code_of(context: u64, memory: &Remote) -> Option<u64> {
    let flags = memory.field(context, 0u64);
    match flags & PERL_KIND_MASK {
        PERL_KIND_SUBROUTINE => Some(memory.field(context, PERL_CONTEXT_SUBROUTINE)),
        PERL_KIND_EVAL if flags & PERL_EVAL_OF_BLOCK == 0 => Some(PERL_TOP_LEVEL),
        _ => None,
    }
}

fn frame_at(statement: u64, code: u64, anchor: u64, memory: &Remote) -> InterpretedFrame {
    let file = memory.field(statement, PERL_STATEMENT_FILE);
    if file == 0 {
        return InterpretedFrame::default();
    }
    let glob = if code == PERL_TOP_LEVEL { 0 } else { memory.field(memory.field(code, 0u64), PERL_SUBROUTINE_GLOB) };
    InterpretedFrame {
        code,
        details: [file, 0],
        anchor,
        instruction: memory.field(statement, PERL_STATEMENT_LINE) as u32,
        fingerprint: mix(mix(0, glob), memory.field(file, 0u64)),
    }
}
