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
    }

    /// How to walk the frames.
    pub struct PhpLayout as php_layout {
        /// The address of the pointer to the newest frame.
        pub current_frame: u64,
        /// In a function: the offset of its file's name, which its first and last lines follow.
        pub function_file: u64,
    }
}
