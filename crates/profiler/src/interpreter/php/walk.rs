//! Walks the frames of a thread that is off its CPU, as `interpreters/php.h` does for one that runs.

use std::iter::successors;

use super::abi::*;
use crate::abi::{ANCHOR_UNKNOWN, InterpretedFrame, mix};
use crate::arch::WORD;
use crate::process::{Remote, as_pointer};

/// A thread's frames, newest first. Any thread but the first is a library's, and runs no PHP.
pub fn frames(layout: &PhpLayout, is_first_thread: bool, memory: &Remote) -> impl Iterator<Item = InterpretedFrame> {
    let newest = memory.pointer(layout.current_frame).filter(|_| is_first_thread);
    successors(newest, |frame| memory.pointer(frame + PHP_FRAME_CALLER)).map(|frame| read_frame(frame, layout, memory))
}

fn read_frame(frame: u64, layout: &PhpLayout, memory: &Remote) -> InterpretedFrame {
    let Some(function) = memory.pointer(frame + PHP_FRAME_FUNCTION) else { return InterpretedFrame::default() };
    let name = memory.field(function, PHP_NAME);
    let class = memory.pointer(function + PHP_FUNCTION_CLASS).map_or(0, |class| memory.field(class, PHP_NAME));
    let mut read = InterpretedFrame { details: [name, class], ..InterpretedFrame::default() };
    if memory.field(function, 0u64) & 0xff == PHP_BUILT_IN {
        read.code = if name == 0 { 0 } else { PHP_NO_FILE };
    } else {
        read.code = memory.field(function, layout.function_file);
        let lines = memory.field(function, layout.function_file + WORD);
        let (first, last) = (lines as u32, (lines >> 32) as u32);
        let line = memory.field(memory.field(frame, PHP_FRAME_INSTRUCTION), PHP_INSTRUCTION_LINE) as u32;
        // The JIT does not set a frame's instruction until that calls out.
        read.instruction = if (first..=last).contains(&line) { line } else { first };
        read.anchor = if memory.field(frame, PHP_FRAME_FLAGS) & PHP_ENDS_RUN != 0 { ANCHOR_UNKNOWN } else { 0 };
    }
    read.fingerprint = fingerprint_of([read.code, name, class], memory).unwrap_or(0);
    read
}

/// The fingerprint of the names of a file, a function and a class: their hashes, lengths and last eight bytes.
pub fn fingerprint_of(strings: [u64; 3], memory: &Remote) -> Option<u32> {
    strings.into_iter().filter(|string| *string > PHP_NO_FILE).try_fold(0, |fingerprint, string| {
        let length_field = as_pointer(string)? + PHP_STRING_LENGTH;
        let length = memory.word(length_field)?;
        let end = length.wrapping_add(memory.word(length_field.wrapping_add(length))?);
        Some(mix(mix(fingerprint, memory.word(string + PHP_STRING_HASH)?), end))
    })
}
