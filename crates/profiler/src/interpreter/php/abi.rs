//! What the BPF program's `interpreters/php.h` is told of one PHP.

use crate::abi::c_header::c_header;

c_header! {
    file = "interpreters/php_abi.h";

    constants {
        /// PHP's tag in layouts.
        pub const INTERPRETER_PHP: u32 = 3;
        /// What a frame has in place of its file's name, if its function is one of PHP's own.
        pub const PHP_NO_FILE: u64 = 1;
        /// In a string: its hash.
        pub const PHP_STRING_HASH: u64 = 8;
        /// In a string: its length, which its text follows.
        pub const PHP_STRING_LENGTH: u64 = 16;
        /// In a frame: its instruction.
        pub const PHP_FRAME_INSTRUCTION: u64 = 0;
        /// In a frame: its function.
        pub const PHP_FRAME_FUNCTION: u64 = 24;
        /// In a frame: its flags.
        pub const PHP_FRAME_FLAGS: u64 = 40;
        /// In a frame: its caller.
        pub const PHP_FRAME_CALLER: u64 = 48;
        /// A flag: C code has called this frame.
        pub const PHP_ENDS_RUN: u64 = 0x2_0000;
        /// A function starts with its kind. This is that of PHP's own functions.
        pub const PHP_BUILT_IN: u64 = 1;
        /// In a function or a class: its name.
        pub const PHP_NAME: u64 = 8;
        /// In a function: its class.
        pub const PHP_FUNCTION_CLASS: u64 = 16;
        /// In an instruction: its line.
        pub const PHP_INSTRUCTION_LINE: u64 = 24;
    }

    /// How to walk the frames.
    pub struct PhpLayout as php_layout {
        /// The address of the pointer to the newest frame.
        pub current_frame: u64,
        /// In a function: the offset of its file's name, which its first and last lines follow.
        pub function_file: u64,
    }
}
