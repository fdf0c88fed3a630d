// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Walks PHP's frames. binnacle_profiler::interpreter::php is its counterpart.
#pragma once

#include "layouts.h"
#include "php_abi.h"

static __always_inline void begin_php(const struct php_layout *layout, struct walk *walk)
{
    // Any other thread is a library's, and runs no PHP.
    walk->next = is_first_thread() ? user_word(layout->current_frame) : 0;
}

// Adds a string to a fingerprint: its hash, its length and its last eight bytes.
static __always_inline __u32 mix_php_string(__u32 fingerprint, __u64 string)
{
    if (string <= PHP_NO_FILE)
        return fingerprint;
    __u64 length = user_word(string + PHP_STRING_LENGTH), end = length + user_word(string + PHP_STRING_LENGTH + length);
    return mix(mix(fingerprint, user_word(string + PHP_STRING_HASH)), end);
}

static __always_inline void step_php(const struct php_layout *layout, struct walk *walk, struct interpreted_frame *out)
{
    __u64 frame = walk->next, function = user_word(frame + PHP_FRAME_FUNCTION);
    walk->next = user_word(frame + PHP_FRAME_CALLER);
    if (!function)
        return;
    __u64 class = user_word(function + PHP_FUNCTION_CLASS);
    out->details[0] = user_word(function + PHP_NAME);
    out->details[1] = class ? user_word(class + PHP_NAME) : 0;
    if ((user_word(function) & 0xff) == PHP_BUILT_IN) {
        out->code = out->details[0] ? PHP_NO_FILE : 0;
    } else {
        out->code = user_word(function + layout->function_file);
        __u64 lines = user_word(function + layout->function_file + 8);
        __u32 first = lines, last = lines >> 32;
        __u32 line = user_word(user_word(frame + PHP_FRAME_INSTRUCTION) + PHP_INSTRUCTION_LINE);
        // The JIT does not set a frame's instruction until that calls out.
        out->instruction = first <= line && line <= last ? line : first;
        out->anchor = user_word(frame + PHP_FRAME_FLAGS) & PHP_ENDS_RUN ? ANCHOR_UNKNOWN : 0;
    }
    out->fingerprint = mix_php_string(mix_php_string(mix_php_string(0, out->code), out->details[0]), out->details[1]);
}
