// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// An interpreter's frames change within microseconds, so they are walked here. The agent reads their names later.
//
// Each walker has a function that finds the newest frame, and one that takes a step from there. See `struct walk`.
#pragma once

#include "interpreters/cpython.h"
#include "interpreters/go.h"
#include "interpreters/layouts.h"
#include "interpreters/perl.h"
#include "interpreters/php.h"
#include "interpreters/ruby.h"

// Not every step adds a frame.
#define MAX_STEPS (2 * MAX_INTERPRETED_FRAMES)

// Takes one step of the walk. False if that was the last. It is a global function, so that it is verified only once.
__attribute__((noinline)) int take_step(void)
{
    struct scratch *scratch = get_scratch();
    if (!scratch || !scratch->walk.next)
        return false;
    __u64 count = scratch->sample.lengths.interpreted_frames;
    KEEP_IN_REGISTER(count);
    if (count >= MAX_INTERPRETED_FRAMES)
        return false;
    struct interpreted_frame *frame = &scratch->frames[count];
    __builtin_memset(frame, 0, sizeof(*frame));
    void *layout = scratch->layout.words;
    switch (scratch->layout.interpreter) {
    case INTERPRETER_CPYTHON:
        step_cpython(layout, &scratch->walk, frame);
        break;
    case INTERPRETER_RUBY:
        step_ruby(layout, &scratch->walk, frame);
        break;
    case INTERPRETER_PHP:
        step_php(layout, &scratch->walk, frame);
        break;
    case INTERPRETER_PERL:
        step_perl(&scratch->walk, frame);
        break;
    }
    if (frame->code || frame->anchor)
        scratch->sample.lengths.interpreted_frames++;
    return true;
}

__attribute__((noinline)) int begin_walk(void)
{
    struct scratch *scratch = get_scratch();
    if (!scratch)
        return 0;
    __builtin_memset(&scratch->walk, 0, sizeof(scratch->walk));
    void *layout = scratch->layout.words;
    __u64 thread_pointer = scratch->sample.thread_pointer;
    switch (scratch->layout.interpreter) {
    case INTERPRETER_CPYTHON:
        begin_cpython(layout, &scratch->walk, thread_pointer);
        break;
    case INTERPRETER_RUBY:
        begin_ruby(layout, &scratch->walk, thread_pointer);
        break;
    case INTERPRETER_PHP:
        begin_php(layout, &scratch->walk);
        break;
    case INTERPRETER_PERL:
        begin_perl(layout, &scratch->walk, thread_pointer);
        break;
    }
    return 0;
}

// Adds the interpreted frames of the current thread, if there is a layout for its program.
__attribute__((noinline)) int add_interpreted_frames(void)
{
    struct scratch *scratch = get_scratch();
    if (!scratch || !load_layout(scratch))
        return 0;
    begin_walk();
    for (int steps = 0; steps < MAX_STEPS; steps++) {
        if (!take_step())
            break;
    }
    struct sample_record *sample = &scratch->sample;
    if (scratch->walk.next)
        sample->flags |= INTERPRETER_CUT_OFF;
    if (sample->lengths.interpreted_frames && !(sample->flags & INTERPRETER_KNOWN))
        sample->flags |= INTERPRETER_GUESSED;
    scratch->used += sample->lengths.interpreted_frames * sizeof(struct interpreted_frame);
    return 0;
}
