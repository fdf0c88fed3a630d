// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// All that the program knows of x86-64. binnacle_profiler::arch::x86_64 is its counterpart.
#pragma once

#include "../kernel.h"

#define PAGE 4096ULL
// A function may use this much below the stack pointer.
#define RED_ZONE 128
// Registers are indexed by their DWARF numbers.
#define REGISTERS 17
#define STACK_POINTER 7
#define GO_GOROUTINE 14
#define HAS_LINK_REGISTER false
// Thread-local variables lie below the thread pointer.
#define THREAD_WORD_STEP -8
// The code segment of a task that runs 64-bit code.
#define USER_CS 0x33

// The kernel's struct pt_regs.
struct saved_registers {
    __u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip, cs, flags, sp, ss;
};

// The fields of a task that only this architecture has. CO-RE ignores the part of a name from three underscores on.
struct thread_struct {
    unsigned long fsbase;
} __attribute__((preserve_access_index));
struct task_struct___x86_64 {
    struct thread_struct thread;
} __attribute__((preserve_access_index));

// Where a task's user registers lie, on a kernel that cannot be asked: at the top of its kernel stack.
static __always_inline void *registers_on_kernel_stack(struct task_struct *task)
{
    return BPF_CORE_READ(task, stack) + 4 * PAGE - sizeof(struct saved_registers);
}

// Fills `out` in DWARF's order. False for a task that does not run 64-bit code.
static __always_inline bool read_registers(void *saved_by_kernel, __u64 *out)
{
    struct saved_registers r;
    if (bpf_probe_read_kernel(&r, sizeof(r), saved_by_kernel) || (r.cs & 0xffff) != USER_CS)
        return false;
    out[0] = r.ax, out[1] = r.dx, out[2] = r.cx, out[3] = r.bx, out[4] = r.si, out[5] = r.di;
    out[6] = r.bp, out[7] = r.sp, out[8] = r.r8, out[9] = r.r9, out[10] = r.r10, out[11] = r.r11;
    out[12] = r.r12, out[13] = r.r13, out[14] = r.r14, out[15] = r.r15, out[16] = r.ip;
    return true;
}

// What pthread_self() returns, with glibc and with musl. Both put it just above the thread's stack.
static __always_inline __u64 thread_pointer(struct task_struct *task)
{
    return BPF_CORE_READ((struct task_struct___x86_64 *)task, thread.fsbase);
}
