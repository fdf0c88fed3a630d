// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Generated from binnacle_profiler::interpreter::ruby::abi by `BINNACLE_WRITE_HEADERS=1 cargo test c_header`.
#pragma once

#include <linux/types.h>

// Ruby's tag in layouts.
#define INTERPRETER_RUBY 2
// In an execution context: its stack.
#define RUBY_CONTEXT_STACK 0
// In an execution context: the number of words in its stack.
#define RUBY_CONTEXT_WORDS 8
// In an execution context: its newest frame.
#define RUBY_CONTEXT_FRAME 16
// In a sequence of instructions: its body.
#define RUBY_SEQUENCE_BODY 16
// In that body: its label, such as a method's name.
#define RUBY_BODY_LABEL 80

// How to walk a thread's frames.
struct ruby_layout {
    // The distance from the thread pointer to a thread's pointer to its execution context.
    __u64 thread_slot;
    // The size of a frame.
    __u64 frame_bytes;
};
_Static_assert(sizeof(struct ruby_layout) == 16, "it has padding");
