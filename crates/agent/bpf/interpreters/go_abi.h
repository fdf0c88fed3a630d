// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Generated from binnacle_profiler::interpreter::go::abi by `BINNACLE_WRITE_HEADERS=1 cargo test c_header`.
#pragma once

#include <linux/types.h>

// Go's tag in layouts.
#define INTERPRETER_GO 5

// The offsets in the runtime's structures that vary by version.
struct go_layout {
    // In a goroutine: its saved link register, which its saved frame pointer follows.
    __u32 saved_link;
    // In a thread: the goroutine that it works for.
    __u32 current_goroutine;
    // In a goroutine: its profiler labels.
    __u32 labels;
    // 1 if the labels are a map, as before 1.24. Otherwise 0, and they are a list.
    __u32 has_label_map;
};
_Static_assert(sizeof(struct go_layout) == 16, "it has padding");
