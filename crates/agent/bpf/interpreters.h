// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// An interpreter's frames change within microseconds, so they are walked here. The agent reads their names later.
#pragma once

#include "interpreters/cpython.h"
#include "interpreters/layouts.h"
#include "scratch.h"

// Adds the interpreted frames of the current thread, if the agent has installed a layout for its program.
static __always_inline void add_interpreted_frames(struct scratch *scratch, __u64 thread_pointer)
{
    struct interpreter_layout *layout = get_layout(scratch);
    if (!layout)
        return;
    scratch->sample.flags |= INTERPRETER_KNOWN;
    // Each walker fills `scratch->frames` and counts them. It is a global function, so that it is verified only once.
    switch (layout->interpreter) {
    case INTERPRETER_CPYTHON:
        walk_cpython(thread_pointer);
        break;
    }
    scratch->used += scratch->sample.lengths.interpreted_frames * sizeof(struct interpreted_frame);
}
