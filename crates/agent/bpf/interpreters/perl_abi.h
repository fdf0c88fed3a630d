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
// In a stack of contexts: their array.
#define PERL_STACK_CONTEXTS 8
// In a stack of contexts: the stack before.
#define PERL_STACK_PREVIOUS 16
// In a stack of contexts: the index of the newest.
#define PERL_STACK_TOP 32
// The size of a context, which starts with flags.
#define PERL_CONTEXT_BYTES 104
// The flags that give a context's kind.
#define PERL_KIND_MASK 15
// The kind of a subroutine's context.
#define PERL_KIND_SUBROUTINE 9
// The kind for `require` and `eval`, which run another file or a string.
#define PERL_KIND_EVAL 11
// A flag: the `eval` runs only a block.
#define PERL_EVAL_OF_BLOCK 64
// In a context: the calling statement.
#define PERL_CONTEXT_STATEMENT 16
// In a context: the instruction that it returns to.
#define PERL_CONTEXT_RETURN 48
// In a subroutine's context: that subroutine.
#define PERL_CONTEXT_SUBROUTINE 72
// In a statement: its line.
#define PERL_STATEMENT_LINE 36
// In a statement: its file.
#define PERL_STATEMENT_FILE 48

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
