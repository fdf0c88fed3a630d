// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What goes through the ring buffer. binnacle_profiler::sample has the same layout.
#pragma once

#include "kernel.h"

#define REGISTERS 17
#define CHAIN_FRAMES 127
#define PYTHON_FRAMES 256
#define PATH_BYTES 1024
#define NAME_BYTES 256

enum flag {
    EXITED = 1,         // No sample: the process is gone, and no sample of it will follow.
    HAS_REGISTERS = 2,  // It has a 64-bit user stack.
    KERNEL_THREAD = 4,
    PYTHON_KNOWN = 8,   // The interpreter's layout is installed.
    PYTHON_CUT_OFF = 16,
    FOREIGN = 32,       // It runs code of another architecture, such as 32-bit x86.
    PROGRAM_ENDED = 64, // No sample: the process has exited or run another program, and so maps none of this one's files.
};

struct identity {
    __u32 flags, pid;
    __u64 start_time, exec_id, executable_pages;
};

struct python_frame {
    __u64 code;
    // An address on the native stack, if this frame ends what one call of the interpreter runs.
    __u64 anchor;
    __u32 instruction, fingerprint;
};

// The copy of the stack follows it.
struct sample {
    struct identity process;
    // Nanoseconds on the monotonic clock.
    __u64 time;
    __u32 tid, parent;
    __u64 start_code, start_stack;
    char process_name[16], thread_name[16];
    __u64 registers[REGISTERS];
    __u64 stack_start;
    __u32 stack_bytes, kernel_frames, chain_frames, python_frames;
    // Of the v1 and the v2 cgroup, in a process's first sample: the names from the leaf up, each ended by a zero.
    __u32 path_bytes[2];
    char paths[2][PATH_BYTES + NAME_BYTES];
    __u64 kernel[CHAIN_FRAMES], chain[CHAIN_FRAMES];
    struct python_frame python[PYTHON_FRAMES];
};

_Static_assert(sizeof(struct sample) == 11000, "the layout differs from the reader's");
