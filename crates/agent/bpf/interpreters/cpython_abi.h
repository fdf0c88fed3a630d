// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Generated from binnacle_profiler::interpreter::cpython::abi by `BINNACLE_WRITE_HEADERS=1 cargo test c_header`.
#pragma once

#include <linux/types.h>

// CPython's tag in layouts.
#define INTERPRETER_CPYTHON 1
// What `pthread_self` gives is the thread pointer on x86-64, and lies less than this below it on arm64.
#define MAX_DESCRIPTOR_BYTES 4096

// How to walk a thread's frames. Fields are offsets in CPython's structures unless they say otherwise.
struct cpython_layout {
    // The address at which the runtime keeps its pointer to the main interpreter.
    __u64 main_interpreter;
    // The distance from the thread pointer to a thread's pointer to its state, or 0 if that is unknown.
    __u64 thread_slot;
    // In an interpreter: its first thread.
    __u32 first_thread;
    // In a thread: the next thread.
    __u32 next_thread;
    // In a thread: what `pthread_self` gives it.
    __u32 thread_id;
    // In a thread: the current frame, or with `has_cframe` the current C frame.
    __u32 current_frame;
    // 1 if a thread points to a C frame, and that to the current frame, as before 3.13. Otherwise 0.
    __u32 has_cframe;
    // In a C frame: the current frame.
    __u32 cframe_current;
    // In a C frame: the one before.
    __u32 cframe_previous;
    // In a frame: its caller.
    __u32 previous_frame;
    // In a frame: its code object.
    __u32 code;
    // In a frame: the address of its instruction, or before 3.11 its index.
    __u32 instruction;
    // In a code object: its name, which is qualified from 3.11.
    __u32 code_name;
    // In a code object: its file's name.
    __u32 code_file;
    // In a code object: its table of lines.
    __u32 code_lines;
    // In a frame: the byte that marks an entry frame, through which C code entered the interpreter.
    __u32 entry_mark;
    // The least value of that byte in an entry frame. It is 0 before 3.11, where each frame is one.
    __u32 min_entry_mark;
    // 1 if an entry frame is a shim on the native stack, as from 3.12. Before, the C frame is on that stack.
    __u32 has_shim;
};
_Static_assert(sizeof(struct cpython_layout) == 80, "it has padding");
