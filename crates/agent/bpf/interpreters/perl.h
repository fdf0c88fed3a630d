// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Walks Perl's contexts. binnacle_profiler::interpreter::perl is its counterpart.
//
// The walk's `next` is a stack of contexts, `end` the number that are left on it, and `context` the current statement.
#pragma once

#include "layouts.h"
#include "perl_abi.h"

static __always_inline void enter_perl_stack(struct walk *walk, __u64 stack)
{
    walk->next = stack;
    walk->end = (__u32)(user_word(stack + PERL_STACK_TOP) + 1);
}

static __always_inline void begin_perl(const struct perl_layout *layout, struct walk *walk, __u64 thread_pointer)
{
    // The global variables are those of the first thread.
    if (!layout->thread_slot && !is_first_thread())
        return;
    __u64 interpreter = user_word(layout->thread_slot ? thread_pointer + layout->thread_slot : layout->first_interpreter);
    walk->context = user_word(interpreter + layout->statement);
    enter_perl_stack(walk, user_word(interpreter + layout->contexts));
}

static __always_inline void add_perl_statement(__u64 statement, __u64 glob, struct interpreted_frame *out)
{
    out->details[0] = user_word(statement + PERL_STATEMENT_FILE);
    out->instruction = user_word(statement + PERL_STATEMENT_LINE);
    out->fingerprint = mix(mix(0, glob), user_word(out->details[0]));
}

static __always_inline void step_perl(struct walk *walk, struct interpreted_frame *out)
{
    if (!walk->end) {
        enter_perl_stack(walk, user_word(walk->next + PERL_STACK_PREVIOUS));
        if (!walk->next && user_word(walk->context + PERL_STATEMENT_FILE)) {
            out->code = PERL_TOP_LEVEL;
            out->anchor = ANCHOR_UNKNOWN;
            add_perl_statement(walk->context, 0, out);
        }
        return;
    }
    walk->end--;
    __u64 context = user_word(walk->next + PERL_STACK_CONTEXTS) + walk->end * PERL_CONTEXT_BYTES;
    __u8 flags = user_word(context), kind = flags & PERL_KIND_MASK;
    if (kind == PERL_KIND_SUBROUTINE) {
        out->code = user_word(context + PERL_CONTEXT_SUBROUTINE);
        add_perl_statement(walk->context, user_word(user_word(out->code) + PERL_SUBROUTINE_GLOB), out);
    } else if (kind == PERL_KIND_EVAL && !(flags & PERL_EVAL_OF_BLOCK)) {
        out->code = PERL_TOP_LEVEL;
        add_perl_statement(walk->context, 0, out);
    } else {
        return;
    }
    // Code that C has called has no instruction to return to.
    out->anchor = user_word(context + PERL_CONTEXT_RETURN) ? 0 : ANCHOR_UNKNOWN;
    walk->context = user_word(context + PERL_CONTEXT_STATEMENT);
}
