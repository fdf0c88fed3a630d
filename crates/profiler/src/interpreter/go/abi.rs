//! What the BPF program's `interpreters/go.h` is told of one Go program.

use crate::abi::c_header::c_header;

c_header! {
    file = "interpreters/go_abi.h";

    constants {
        /// Go's tag in layouts.
        pub const INTERPRETER_GO: u32 = 5;
    }

    /// The offsets in the runtime's structures that vary by version.
    pub struct GoLayout as go_layout {
        /// In a goroutine: its saved link register, which its saved frame pointer follows.
        pub saved_link: u32,
        /// In a thread: the goroutine that it works for.
        pub current_goroutine: u32,
        /// In a goroutine: its profiler labels.
        pub labels: u32,
        /// 1 if the labels are a map, as before 1.24. Otherwise 0, and they are a list.
        pub has_label_map: u32,
    }
}
