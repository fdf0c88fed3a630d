// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the agent has found out about each process that is an interpreter.
#pragma once

#include "../scratch.h"

// By PID in the agent's namespace.
MAP(layouts, LRU_HASH, 2048, __u32, struct interpreter_layout);

// The layout for the program that is being sampled, if there is one.
static __always_inline struct interpreter_layout *get_layout(struct scratch *scratch)
{
    struct record_header *header = &scratch->sample.header;
    struct interpreter_layout *layout = bpf_map_lookup_elem(&layouts, &header->pid);
    if (!layout || layout->start_time != header->start_time || layout->exec_id != header->exec_id)
        return 0;
    return layout;
}
