// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Walks Ruby's frames, which are an array. binnacle_profiler::interpreter::ruby is its counterpart.
//
// The walk's `end` is the address of the frames that every stack starts with, which run nothing.
#pragma once

#include "layouts.h"
#include "ruby_abi.h"

static __always_inline void begin_ruby(const struct ruby_layout *layout, struct walk *walk, __u64 thread_pointer)
{
    __u64 context = user_word(thread_pointer + layout->thread_slot);
    __u64 stack = user_word(context + RUBY_CONTEXT_STACK), frame = user_word(context + RUBY_CONTEXT_FRAME);
    walk->end = stack + 8 * user_word(context + RUBY_CONTEXT_WORDS) - layout->frame_bytes;
    walk->next = stack < frame && frame < walk->end ? frame : 0;
}

static __always_inline void step_ruby(const struct ruby_layout *layout, struct walk *walk,
                                      struct interpreted_frame *out)
{
    __u64 frame = walk->next;
    walk->next = frame + layout->frame_bytes < walk->end ? frame + layout->frame_bytes : 0;
    __u64 environment = user_word(frame + RUBY_FRAME_ENVIRONMENT), flags = user_word(environment);
    // A method in C shows among the native frames.
    if (flags & RUBY_RUNS_C || (flags & RUBY_KIND_MASK) == RUBY_KIND_DUMMY)
        return;
    out->code = user_word(frame + RUBY_FRAME_SEQUENCE);
    __u64 body = user_word(out->code + RUBY_SEQUENCE_BODY);
    out->details[0] = user_word(environment - RUBY_ENVIRONMENT_ENTRY);
    out->instruction = (user_word(frame + RUBY_FRAME_COUNTER) - user_word(body + RUBY_BODY_INSTRUCTIONS)) / 8;
    out->fingerprint = mix(mix(0, body), user_word(body + RUBY_BODY_LABEL));
    out->anchor = flags & RUBY_ENDS_RUN ? ANCHOR_UNKNOWN : 0;
}
