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
// In a frame: its program counter.
#define RUBY_FRAME_COUNTER 0
// In a frame: its sequence of instructions.
#define RUBY_FRAME_SEQUENCE 16
// In a frame: its environment, which starts with flags.
#define RUBY_FRAME_ENVIRONMENT 32
// An environment has the method's entry this far below its flags.
#define RUBY_ENVIRONMENT_ENTRY 16
// A flag: C code has called this frame.
#define RUBY_ENDS_RUN 32
// A flag: the frame is of a method in C.
#define RUBY_RUNS_C 128
// The flags that give the frame's kind.
#define RUBY_KIND_MASK 2147418113
// The kind of a frame that runs nothing.
#define RUBY_KIND_DUMMY 2040070145
// In the body of a sequence: its instructions.
#define RUBY_BODY_INSTRUCTIONS 8

// How to walk a thread's frames.
struct ruby_layout {
    // The distance from the thread pointer to a thread's pointer to its execution context.
    __u64 thread_slot;
    // The size of a frame.
    __u64 frame_bytes;
};
_Static_assert(sizeof(struct ruby_layout) == 16, "it has padding");
