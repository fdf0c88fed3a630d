// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// CPython's frames change within microseconds, so they are walked here. Their names are read later.
#pragma once

#include "sample.h"

#define PYTHON_THREADS 256

// binnacle_profiler::python::Layout. All but the first three are offsets of fields.
struct python_layout {
    __u64 start_time, exec_id;
    // Where the runtime keeps its pointer to the main interpreter.
    __u64 interpreter;
    __u32 first_thread, next_thread, thread_id;
    // With `has_cframe`, as before 3.13, the thread points to a C frame, and that to the current frame.
    __u32 current, has_cframe, cframe_current, cframe_previous;
    __u32 previous, code, instruction, code_name, code_file, code_lines;
    // The byte at `mark` is at least `entry_mark` in a frame through which C code entered the interpreter.
    __u32 mark, entry_mark;
    // From 3.12 that frame is a shim on the native stack. Before, it is a real one, and the C frame is there.
    __u32 has_shim;
};

MAP(pythons, LRU_HASH, 2048, __u32, struct python_layout);

static __always_inline __u64 find_python_thread(const struct python_layout *layout, __u64 id)
{
    __u64 thread = user_word(user_word(layout->interpreter) + layout->first_thread);
    for (int tried = 0; tried < PYTHON_THREADS && thread; tried++) {
        if (user_word(thread + layout->thread_id) == id)
            return thread;
        thread = user_word(thread + layout->next_thread);
    }
    return 0;
}

// Global, so that the verifier checks it once and not for each path that leads here.
__attribute__((noinline)) int walk_python(__u64 thread_id)
{
    __u32 zero = 0;
    struct sample *sample = bpf_map_lookup_elem(&scratch, &zero);
    struct python_layout *layout = sample ? bpf_map_lookup_elem(&pythons, &sample->process.pid) : 0;
    if (!layout || layout->start_time != sample->process.start_time || layout->exec_id != sample->process.exec_id)
        return 0;
    sample->process.flags |= PYTHON_KNOWN;
    __u64 thread = find_python_thread(layout, thread_id);
    if (!thread)
        return 0;
    __u64 cframe = user_word(thread + layout->current);
    __u64 frame = layout->has_cframe ? user_word(cframe + layout->cframe_current) : cframe;
    for (__u32 count = 0; count < PYTHON_FRAMES && frame; count++) {
        struct python_frame *out = &sample->python[count];
        // From 3.14 the low bits of a reference are a tag.
        out->code = user_word(frame + layout->code) & ~3ULL;
        out->instruction = user_word(frame + layout->instruction) - out->code;
        out->fingerprint = user_word(out->code + layout->code_name) + (user_word(out->code + layout->code_file) << 1) +
                           (user_word(out->code + layout->code_lines) << 2);
        out->anchor = 0;
        if ((user_word(frame + layout->mark) & 0xff) >= layout->entry_mark) {
            if (layout->has_shim) {
                out->code = 0, out->anchor = frame;
            } else {
                out->anchor = cframe;
                cframe = user_word(cframe + layout->cframe_previous);
            }
        }
        sample->python_frames = count + 1;
        frame = user_word(frame + layout->previous);
    }
    if (frame)
        sample->process.flags |= PYTHON_CUT_OFF;
    return 0;
}
