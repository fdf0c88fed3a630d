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
// In a frame: its instruction.
#define PHP_FRAME_INSTRUCTION 0
// In a frame: its function.
#define PHP_FRAME_FUNCTION 24
// In a frame: its flags.
#define PHP_FRAME_FLAGS 40
// In a frame: its caller.
#define PHP_FRAME_CALLER 48
// A flag: C code has called this frame.
#define PHP_ENDS_RUN 131072
// A function starts with its kind. This is that of PHP's own functions.
#define PHP_BUILT_IN 1
// In a function or a class: its name.
#define PHP_NAME 8
// In a function: its class.
#define PHP_FUNCTION_CLASS 16
// In an instruction: its line.
#define PHP_INSTRUCTION_LINE 24

// How to walk the frames.
struct php_layout {
    // The address of the pointer to the newest frame.
    __u64 current_frame;
    // In a function: the offset of its file's name, which its first and last lines follow.
    __u64 function_file;
};
_Static_assert(sizeof(struct php_layout) == 16, "it has padding");
