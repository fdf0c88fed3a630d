// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Generated from binnacle_profiler::abi by `BINNACLE_WRITE_HEADERS=1 cargo test c_header`.
#pragma once

#include <linux/types.h>

// The tag of a record that is a sample: of a tick of the clock, or of a wait.
#define RECORD_SAMPLE 1
// The tag of a bare header: the process has exited or run another program, and maps none of the old files.
#define RECORD_PROGRAM_END 2
// The tag of a bare header: the process is gone, and no sample of it will follow.
#define RECORD_EXIT 3
// A sample's flag: the task runs code of another architecture, such as 32-bit x86.
#define FOREIGN_ARCHITECTURE 1
// A sample's flag: the layout of the process's interpreter is installed.
#define INTERPRETER_KNOWN 2
// A sample's flag: the process has no layout of its own, but that of another with its executable has found frames.
#define INTERPRETER_GUESSED 8
// A sample's flag: the interpreter had more frames than fit.
#define INTERPRETER_CUT_OFF 4
// A sample's flag: the thread is off its CPU, and the agent is to read its stack and its interpreter's frames.
#define FROM_OUTSIDE 16
// The tag of a runtime whose frames are on the native stack. The program only sends its samples without delay.
#define INTERPRETER_NOT_WALKED 6
// The most frames that the kernel gives of its own stack, or along the frame pointers.
#define MAX_CHAIN_FRAMES 127
// The most frames of an interpreter in one sample.
#define MAX_INTERPRETED_FRAMES 512
// The most labels of a goroutine in one sample.
#define MAX_LABELS 8
// A frame's `anchor`: it ends what one native call of the interpreter runs, at an unknown place on the stack.
#define ANCHOR_UNKNOWN 1
// The odd number by which a fingerprint is multiplied for each word that goes into it.
#define FINGERPRINT_FACTOR 2177342782468422677
// The room for an interpreter's own layout, in words of eight bytes.
#define LAYOUT_WORDS 16
// The number of characters from the end of a pod's UID by which the filter knows the pod.
#define POD_KEY_BYTES 12

// The start of every record in the ring.
struct record_header {
    // What the record is: one of the `RECORD_` constants.
    __u32 tag;
    // The process's ID in the agent's PID namespace.
    __u32 pid;
    // When it happened, in nanoseconds on the monotonic clock.
    __u64 time;
    // When the process started, which tells it from others with its PID.
    __u64 start_time;
    // A number that changes with each exec.
    __u64 exec_id;
};
_Static_assert(sizeof(struct record_header) == 32, "it has padding");

// The number of items in each of the sections that follow a sample, in their order and with no gaps.
struct section_lengths {
    // User registers by DWARF number, of eight bytes each. There are none if the task has no user stack.
    __u32 registers;
    // Interpreted frames, leaf first.
    __u32 interpreted_frames;
    // The sampled address and the return addresses along the frame pointers, of eight bytes each.
    __u32 user_frames;
    // The addresses on the kernel's stack, leaf first, of eight bytes each.
    __u32 kernel_frames;
    // The return addresses of the goroutine that a thread works for on its own stack, of eight bytes each.
    __u32 goroutine_frames;
    // That goroutine's labels.
    __u32 labels;
    // Bytes of the v1 cgroup's path, in a program's first sample: the names from the leaf up, each ended by a zero.
    __u32 cgroup_v1;
    // The same for the v2 cgroup.
    __u32 cgroup_v2;
};
_Static_assert(sizeof(struct section_lengths) == 32, "it has padding");

// The fixed part of a sample. Its sections follow, then padding, and the copy of the user stack ends the record.
struct sample_record {
    // Which process was sampled, and when.
    struct record_header header;
    // What it adds to the running time of its stack: a tick, or the microseconds of one.
    __u64 running;
    // The microseconds that it adds to the blocked time of its stack.
    __u64 blocked;
    // The microseconds that it adds to the time in which its stack has waited for a CPU.
    __u64 waiting;
    // The number of pages of code, which changes when code is mapped or unmapped.
    __u64 executable_pages;
    // A number that changes when any mapping does, or 0 on a kernel that has none.
    __u64 mapping_changes;
    // The lowest address of the executable's code, or 0 if there is no program.
    __u64 start_code;
    // Where the kernel left the first thread's stack pointer.
    __u64 start_stack;
    // The address at which the copy of the stack starts.
    __u64 stack_address;
    // The length of the stack from there, if the sample is from outside and so has no copy.
    __u64 unread_stack_bytes;
    // The thread pointer, near which a thread has its own variables.
    __u64 thread_pointer;
    // A number made of the executable's device and inode.
    __u64 executable;
    // The first thread's name.
    __u8 process_name[16];
    // The sampled thread's name.
    __u8 thread_name[16];
    // The thread's ID.
    __u32 tid;
    // The parent's PID.
    __u32 parent;
    // A set of the sample's flags.
    __u32 flags;
    // The length of the copy of the stack.
    __u32 stack_bytes;
    // What follows.
    struct section_lengths lengths;
};
_Static_assert(sizeof(struct sample_record) == 200, "it has padding");

// A frame of any interpreter. That interpreter gives all fields but `anchor` their meaning.
struct interpreted_frame {
    // What identifies the function, or 0 for a frame that has only an anchor.
    __u64 code;
    // More that is needed to name the function.
    __u64 details[2];
    // An address on the native stack, if this frame ends what one native call of the interpreter runs. Otherwise 0.
    __u64 anchor;
    // The place in the function.
    __u32 instruction;
    // What tells the function from a later one with the same `code`.
    __u32 fingerprint;
};
_Static_assert(sizeof(struct interpreted_frame) == 40, "it has padding");

// One of a goroutine's profiler labels. Longer texts are cut, and shorter ones end with a zero.
struct label {
    // Its key.
    __u8 key[32];
    // Its value.
    __u8 value[96];
};
_Static_assert(sizeof(struct label) == 128, "it has padding");

// What the program needs to walk the frames of one process's interpreter.
struct interpreter_layout {
    // When the process started. The layout holds for no other process with its PID.
    __u64 start_time;
    // The program in the process for which it holds.
    __u64 exec_id;
    // The interpreter's tag.
    __u64 interpreter;
    // A structure of that interpreter's own.
    __u64 words[16];
};
_Static_assert(sizeof(struct interpreter_layout) == 152, "it has padding");

// What the program has counted on one CPU.
struct counters {
    // Samples that passed the filter.
    __u64 taken;
    // Those of them that found no room in the ring.
    __u64 ring_full;
    // New child processes that found no room in the filter.
    __u64 children_missed;
    // The waits that were not timed, since the table of threads was full.
    __u64 threads_full;
    // The time that the program spent on samples.
    __u64 nanoseconds;
};
_Static_assert(sizeof(struct counters) == 40, "it has padding");

// How many of the waits get a sample. Times are in nanoseconds.
struct pacing {
    // A wait that reaches the threshold always gets a sample. That is at least two to the power of this.
    __u32 min_shift;
    // The threshold is at most two to the power of this.
    __u32 max_shift;
    // A process's threshold is adjusted so that it has about one sample in this time.
    __u64 process_interval;
    // The same for all processes together.
    __u64 node_interval;
    // For how long samples may come faster than that.
    __u64 burst;
    // A wait that is longer counts as idleness, and is left out.
    __u64 longest_wait;
    // 1 if a process is sampled from outside now and then, so that its runtime is known before a wait ends. Otherwise 0.
    __u64 introduces;
};
_Static_assert(sizeof(struct pacing) == 48, "it has padding");
