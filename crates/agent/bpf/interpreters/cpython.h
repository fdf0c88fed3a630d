// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Walks CPython's frames. binnacle_profiler::interpreter::cpython is its counterpart.
//
// The walk's `context` is the C frame, in the versions that have one.
#pragma once

#include "cpython_abi.h"
#include "layouts.h"

// The list of threads is searched in so many parts of so many threads, since the verifier bounds the length of a loop.
#define THREAD_LIST_PARTS 32
#define THREADS_PER_PART 128

_Static_assert(sizeof(struct cpython_layout) <= LAYOUT_WORDS * 8, "the layout does not fit");

static __always_inline bool is_own_state(const struct cpython_layout *layout, __u64 state, __u64 thread_pointer)
{
    return thread_pointer - user_word(state + layout->thread_id) < MAX_DESCRIPTOR_BYTES;
}

// Moves the walk's `next` along the list of threads. True once it is at the current thread's state, or at the end.
__attribute__((noinline)) int search_cpython_threads(void)
{
    struct scratch *scratch = get_scratch();
    if (!scratch)
        return true;
    const struct cpython_layout *layout = (void *)scratch->layout.words;
    for (int tried = 0; tried < THREADS_PER_PART; tried++) {
        if (!scratch->walk.next || is_own_state(layout, scratch->walk.next, scratch->sample.thread_pointer))
            return true;
        scratch->walk.next = user_word(scratch->walk.next + layout->next_thread);
    }
    return false;
}

static __always_inline void begin_cpython(const struct cpython_layout *layout, struct walk *walk, __u64 thread_pointer)
{
    walk->next = layout->thread_slot ? user_word(thread_pointer + layout->thread_slot) : 0;
    // Some versions clear that slot while the thread does not hold the interpreter's lock.
    if (!is_own_state(layout, walk->next, thread_pointer)) {
        walk->next = user_word(user_word(layout->main_interpreter) + layout->first_thread);
        for (int part = 0; part < THREAD_LIST_PARTS; part++) {
            if (search_cpython_threads())
                break;
        }
    }
    __u64 state = is_own_state(layout, walk->next, thread_pointer) ? walk->next : 0;
    walk->context = user_word(state + layout->current_frame);
    walk->next = layout->has_cframe ? user_word(walk->context + layout->cframe_current) : walk->context;
}

static __always_inline void step_cpython(const struct cpython_layout *layout, struct walk *walk,
                                         struct interpreted_frame *out)
{
    __u64 frame = walk->next;
    walk->next = user_word(frame + layout->previous_frame);
    // From 3.14 the low bits of a reference are a tag.
    __u64 code = user_word(frame + layout->code) & ~3ULL;
    out->code = code;
    out->instruction = user_word(frame + layout->instruction);
    out->fingerprint = mix(mix(mix(0, user_word(code + layout->code_name)), user_word(code + layout->code_file)),
                           user_word(code + layout->code_lines));
    if (!layout->min_entry_mark) {
        out->anchor = ANCHOR_UNKNOWN;
        return;
    }
    out->instruction -= code;
    bool is_entry = (user_word(frame + layout->entry_mark) & 0xff) >= layout->min_entry_mark;
    if (is_entry && layout->has_shim) {
        out->code = 0;
        out->anchor = frame;
    } else if (is_entry) {
        out->anchor = walk->context;
        walk->context = user_word(walk->context + layout->cframe_previous);
    }
}
