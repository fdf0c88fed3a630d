// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// All that the program knows of arm64. binnacle_profiler::arch::aarch64 is its counterpart.
#pragma once

#include "../kernel.h"

// The stack is copied in pieces of this size, whatever the size of the kernel's pages.
#define PAGE 4096ULL
// Go and V8 keep a few words below the stack pointer.
#define RED_ZONE 128
// Registers are indexed by their DWARF numbers.
#define REGISTERS 33
#define STACK_POINTER 31
#define GO_GOROUTINE 28
#define HAS_LINK_REGISTER true
// Thread-local variables lie above the thread pointer.
#define THREAD_WORD_STEP 8
// The bit of the saved state that says that a task runs 32-bit code.
#define RUNS_32_BITS 0x10
// A task's kernel stack has this size, or one page if that is larger.
#define KERNEL_STACK_BYTES 16384

// The size of the kernel's pages. The loader sets it.
const volatile __u32 kernel_page_bytes = 0;

// The fields of a task that only this architecture has. CO-RE ignores the part of a name from three underscores on.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct pt_regs___aarch64 {
    __u64 orig_x0;
};
struct thread_struct {
    struct {
        unsigned long tp_value;
    } uw;
};
struct task_struct___aarch64 {
    struct thread_struct thread;
};
#pragma clang attribute pop

// Where a task's user registers lie, on a kernel that cannot be asked: at the top of its kernel stack.
static __always_inline void *registers_on_kernel_stack(struct task_struct *task)
{
    __u32 bytes = kernel_page_bytes > KERNEL_STACK_BYTES ? kernel_page_bytes : KERNEL_STACK_BYTES;
    return BPF_CORE_READ(task, stack) + bytes - bpf_core_type_size(struct pt_regs___aarch64);
}

// Fills `out` in DWARF's order, which is the kernel's. False for a task that does not run 64-bit code.
static __always_inline bool read_registers(void *saved_by_kernel, __u64 *out)
{
    __u64 *saved = saved_by_kernel, state;
    if (bpf_probe_read_kernel(&state, sizeof(state), saved + REGISTERS) || state & RUNS_32_BITS)
        return false;
    return !bpf_probe_read_kernel(out, REGISTERS * 8, saved);
}

// The register TPIDR_EL0, as it was when the task last left a CPU. The C library sets it once, as a thread starts.
static __always_inline __u64 thread_pointer(struct task_struct *task)
{
    return BPF_CORE_READ((struct task_struct___aarch64 *)task, thread.uw.tp_value);
}
