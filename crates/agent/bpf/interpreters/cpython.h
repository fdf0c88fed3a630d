// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Walks CPython's frames. binnacle_profiler::interpreter::cpython is its counterpart.
#pragma once

#include "cpython_abi.h"
#include "layouts.h"

#define MAX_CPYTHON_THREADS 256

_Static_assert(sizeof(struct cpython_layout) <= LAYOUT_WORDS * 8, "the layout does not fit");

// The address of a thread's state, or 0.
static __always_inline __u64 find_cpython_thread(const struct cpython_layout *layout, __u64 thread_pointer)
{
    __u64 thread = user_word(user_word(layout->main_interpreter) + layout->first_thread);
    for (int tried = 0; tried < MAX_CPYTHON_THREADS && thread; tried++) {
        if (user_word(thread + layout->thread_id) == thread_pointer)
            return thread;
        thread = user_word(thread + layout->next_thread);
    }
    return 0;
}

// Tells a code object from a later one at its address. The agent computes the same before it trusts what it reads.
static __always_inline __u32 cpython_fingerprint(const struct cpython_layout *layout, __u64 code)
{
    return user_word(code + layout->code_name) + (user_word(code + layout->code_file) << 1) +
           (user_word(code + layout->code_lines) << 2);
}

__attribute__((noinline)) int walk_cpython(__u64 thread_pointer)
{
    struct scratch *scratch = get_scratch();
    struct interpreter_layout *installed = scratch ? get_layout(scratch) : 0;
    if (!installed)
        return 0;
    const struct cpython_layout *layout = (void *)installed->words;
    __u64 thread = find_cpython_thread(layout, thread_pointer);
    if (!thread)
        return 0;
    __u64 cframe = user_word(thread + layout->current_frame);
    __u64 frame = layout->has_cframe ? user_word(cframe + layout->cframe_current) : cframe;
    for (__u32 count = 0; count < MAX_INTERPRETED_FRAMES && frame; count++) {
        struct interpreted_frame *out = &scratch->frames[count];
        out->interpreter = INTERPRETER_CPYTHON;
        // From 3.14 the low bits of a reference are a tag.
        out->code = user_word(frame + layout->code) & ~3ULL;
        out->instruction = user_word(frame + layout->instruction) - out->code;
        out->fingerprint = cpython_fingerprint(layout, out->code);
        out->anchor = 0;
        bool is_entry = (user_word(frame + layout->entry_mark) & 0xff) >= layout->min_entry_mark;
        if (is_entry && layout->has_shim) {
            out->code = 0;
            out->anchor = frame;
        } else if (is_entry) {
            out->anchor = cframe;
            cframe = user_word(cframe + layout->cframe_previous);
        }
        scratch->sample.lengths.interpreted_frames = count + 1;
        frame = user_word(frame + layout->previous_frame);
    }
    if (frame)
        scratch->sample.flags |= INTERPRETER_CUT_OFF;
    return 0;
}
