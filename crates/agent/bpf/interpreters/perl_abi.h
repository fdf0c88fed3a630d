// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Generated from binnacle_profiler::interpreter::perl::abi by `BINNACLE_WRITE_HEADERS=1 cargo test c_header`.
#pragma once

#include <linux/types.h>

// Perl's tag in layouts.
#define INTERPRETER_PERL 4
// What a frame has as its `code` if it runs a file's own statements, outside any subroutine.
#define PERL_TOP_LEVEL 1
// In the body of a subroutine: its glob, or its own name.
#define PERL_SUBROUTINE_GLOB 56

// Where the newest statement and context are. A build without threads has no interpreter, and so addresses here.
struct perl_layout {
    // The distance from the thread pointer to a thread's pointer to its interpreter, or 0.
    __u64 thread_slot;
    // Failing that, the address of the pointer to the first interpreter, or 0.
    __u64 first_interpreter;
    // In an interpreter: the current statement.
    __u64 statement;
    // In an interpreter: the current stack of contexts.
    __u64 contexts;
};
_Static_assert(sizeof(struct perl_layout) == 32, "it has padding");
