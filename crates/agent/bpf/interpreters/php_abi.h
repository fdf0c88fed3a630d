// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Generated from binnacle_profiler::interpreter::php::abi by `BINNACLE_WRITE_HEADERS=1 cargo test c_header`.
#pragma once

#include <linux/types.h>

// PHP's tag in layouts.
#define INTERPRETER_PHP 3
// What a frame has in place of its file's name, if its function is one of PHP's own.
#define PHP_NO_FILE 1
// In a string: its hash.
#define PHP_STRING_HASH 8
// In a string: its length, which its text follows.
#define PHP_STRING_LENGTH 16

// How to walk the frames.
struct php_layout {
    // The address of the pointer to the newest frame.
    __u64 current_frame;
    // In a function: the offset of its file's name, which its first and last lines follow.
    __u64 function_file;
};
_Static_assert(sizeof(struct php_layout) == 16, "it has padding");
