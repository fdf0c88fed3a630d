// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The buffer in which a sample is put together, section by section. Only the user stack goes straight to the ring.
#pragma once

#include ARCHITECTURE
#include "abi.h"
#include "kernel.h"

// A cgroup's path is cut after the name that passes PATH_BYTES.
#define PATH_BYTES 1024
#define NAME_BYTES 256
#define PATH_ROOM (PATH_BYTES + NAME_BYTES)

#define REGISTER_BYTES (REGISTERS * 8)
#define CHAIN_ROOM (MAX_CHAIN_FRAMES * 8)
#define FRAMES_ROOM (MAX_INTERPRETED_FRAMES * sizeof(struct interpreted_frame))
#define SECTIONS_ROOM \
    (REGISTER_BYTES + FRAMES_ROOM + 3 * CHAIN_ROOM + MAX_LABELS * sizeof(struct label) + 2 * PATH_ROOM)

// How far the walk over an interpreter's frames has come. Its walker says what `context` and `end` hold.
struct walk {
    // Where the next step starts, or 0 after the last.
    __u64 next;
    __u64 context, end;
};

struct scratch {
    // Whether a sample is being put together. The clock can interrupt one of a wait, and must then leave it alone.
    __u32 is_busy;
    // Whether the thread that has just got this CPU has ended a wait that is to be sampled.
    __u32 is_wait_due;
    // The sampled task, and where the kernel has saved its user registers.
    __u64 task, saved_registers;
    // The bytes of `sections` that are filled.
    __u64 used;
    // Where the kernel writes the addresses on a stack.
    __u64 chain[MAX_CHAIN_FRAMES];
    // The layout for the sampled program. Its `interpreter` is 0 if there is none.
    struct interpreter_layout layout;
    struct walk walk;
    struct sample_record sample;
    union {
        char sections[SECTIONS_ROOM];
        // The first two sections have fixed places, since a sample without registers has no interpreted frames.
        struct {
            __u64 registers[REGISTERS];
            struct interpreted_frame frames[MAX_INTERPRETED_FRAMES];
        };
    };
};

MAP(scratches, PERCPU_ARRAY, 1, __u32, struct scratch);

// Before Linux 5.12 a global function takes no pointer to a map's value, so each one calls this.
static __always_inline struct scratch *get_scratch(void)
{
    __u32 zero = 0;
    return bpf_map_lookup_elem(&scratches, &zero);
}

// Where the next section starts. The buffer has room for all of them, but the verifier needs the check.
static __always_inline char *next_section(struct scratch *scratch, const __u64 room)
{
    __u64 used = scratch->used;
    KEEP_IN_REGISTER(used);
    return used <= SECTIONS_ROOM - room ? scratch->sections + used : 0;
}
