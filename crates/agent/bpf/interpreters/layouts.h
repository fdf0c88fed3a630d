// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the agent has found out about each process that is an interpreter.
#pragma once

#include "../scratch.h"

// By PID in the agent's namespace.
MAP(layouts, LRU_HASH, 4096, __u32, struct interpreter_layout);
// By executable: the layout of the last process that ran it. That serves a new process until it has its own.
MAP(templates, LRU_HASH, 256, __u64, struct interpreter_layout);

// Copies the layout for the sampled program to the scratch buffer. False if there is none.
static __always_inline bool load_layout(struct scratch *scratch)
{
    struct sample_record *sample = &scratch->sample;
    struct interpreter_layout *layout = bpf_map_lookup_elem(&layouts, &sample->header.pid);
    if (layout && layout->start_time == sample->header.start_time && layout->exec_id == sample->header.exec_id)
        sample->flags |= INTERPRETER_KNOWN;
    else
        layout = bpf_map_lookup_elem(&templates, &sample->executable);
    if (layout)
        scratch->layout = *layout;
    return layout;
}

static __always_inline bool is_first_thread(void)
{
    __u64 ids = bpf_get_current_pid_tgid();
    return (__u32)ids == ids >> 32;
}

// Adds a word to a fingerprint, which tells an object from a later one at its address. The agent computes the same
// before it trusts what it reads.
static __always_inline __u32 mix(__u32 fingerprint, __u64 word)
{
    return ((fingerprint ^ word) * FINGERPRINT_FACTOR) >> 32;
}
