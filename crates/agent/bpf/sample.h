// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Puts a sample together: who the task is, the kernel's stack, the interpreter's frames, and the live part of the user stack.
#pragma once

#include "filter.h"
#include "interpreters.h"
#include "ring.h"

// What is copied of a stack whose top is unknown, such as a coroutine's.
#define GUESSED_STACK_PAGES 16
#define MAX_STACK_BYTES (64ULL << 20)
#define SMALLEST_GO_STACK 2048

enum bpf_func_id___probe { BPF_FUNC_task_pt_regs___probe = 175 };
// From Linux 5.15, the kernel says where a task's registers are. It needs a pointer whose type the verifier knows.
#define KERNEL_FINDS_REGISTERS bpf_core_enum_value_exists(enum bpf_func_id___probe, BPF_FUNC_task_pt_regs___probe)

// What the agent was last told of a process.
struct reported {
    struct record_header header;
    __u64 executable_pages;
};

// By PID in the first namespace.
MAP(seen, LRU_HASH, 8192, __u32, struct reported);
MAP(counters, PERCPU_ARRAY, 1, __u32, struct counters);

#define COUNT(field, amount)                                          \
    do {                                                              \
        __u32 zero = 0;                                               \
        struct counters *own = bpf_map_lookup_elem(&counters, &zero); \
        if (own)                                                      \
            __sync_fetch_and_add(&own->field, amount);                \
    } while (0)

// The number of times that a process's mappings were locked for a change, or 0 on a kernel that does not count them.
static __always_inline __u32 mapping_changes(struct mm_struct *mm)
{
    struct mm_struct___from_6_13 *newer = (void *)mm;
    struct mm_struct___from_6_4 *older = (void *)mm;
    if (bpf_core_field_exists(newer->mm_lock_seq.sequence))
        return BPF_CORE_READ(newer, mm_lock_seq.sequence);
    return bpf_core_field_exists(older->mm_lock_seq) ? BPF_CORE_READ(older, mm_lock_seq) : 0;
}

__attribute__((noinline)) int visible_id_of(__u64 task)
{
    return visible_id((void *)task);
}

// Starts a sample with who `scratch->task` is. False if that is not to be sampled.
__attribute__((noinline)) int identify_task(void)
{
    struct scratch *scratch = get_scratch();
    if (!scratch)
        return false;
    struct task_struct *task = (void *)scratch->task, *leader = BPF_CORE_READ(task, group_leader);
    __u32 pid = visible_id_of((__u64)leader);
    if (!pid || !is_wanted(task, pid, scratch->sections))
        return false;
    struct sample_record *sample = &scratch->sample;
    __builtin_memset(sample, 0, sizeof(*sample));
    scratch->used = 0;
    scratch->layout.interpreter = 0;
    // An exiting task counts as having no program, so that no sample opens its files again after their end was reported.
    struct mm_struct *mm = BPF_CORE_READ(task, flags) & PF_EXITING ? 0 : BPF_CORE_READ(task, mm);
    sample->header.pid = pid;
    sample->header.start_time = BPF_CORE_READ(leader, start_time);
    sample->header.exec_id = BPF_CORE_READ(leader, self_exec_id);
    sample->executable_pages = BPF_CORE_READ(mm, exec_vm);
    sample->mapping_changes = mapping_changes(mm);
    sample->start_code = BPF_CORE_READ(mm, start_code);
    sample->start_stack = BPF_CORE_READ(mm, start_stack);
    struct inode *executable = BPF_CORE_READ(mm, exe_file, f_inode);
    sample->executable = BPF_CORE_READ(executable, i_ino) ^ (__u64)BPF_CORE_READ(executable, i_sb, s_dev) << 32;
    BPF_CORE_READ_STR_INTO(&sample->process_name, leader, comm);
    BPF_CORE_READ_STR_INTO(&sample->thread_name, task, comm);
    sample->tid = visible_id_of((__u64)task);
    sample->parent = visible_id_of((__u64)BPF_CORE_READ(task, real_parent, group_leader));
    return true;
}

static __always_inline struct task_struct *current_task(void)
{
    return KERNEL_FINDS_REGISTERS ? bpf_get_current_task_btf() : (void *)bpf_get_current_task();
}

// Starts a sample of a task, and gives the buffer that has it. It gives none if the task is not to be sampled, or if the
// buffer is in use. Otherwise `end_sample` must follow.
static __always_inline struct scratch *begin_sample(struct task_struct *task, __u64 now)
{
    struct scratch *scratch = get_scratch();
    if (!scratch || scratch->is_busy)
        return 0;
    *(volatile __u32 *)&scratch->is_busy = true;
    scratch->task = (__u64)task;
    scratch->saved_registers = KERNEL_FINDS_REGISTERS ? bpf_task_pt_regs(task) : (long)registers_on_kernel_stack(task);
    if (!identify_task()) {
        scratch->is_busy = false;
        return 0;
    }
    scratch->sample.header.tag = RECORD_SAMPLE;
    scratch->sample.header.time = now;
    return scratch;
}

// Adds the path of the sampled task's cgroup in one hierarchy, and gives its length.
__attribute__((noinline)) int add_cgroup_path(__u32 hierarchy)
{
    struct scratch *scratch = get_scratch();
    char *section = scratch ? next_section(scratch, PATH_ROOM) : 0;
    if (!section)
        return 0;
    __u32 length = read_path(cgroup_of((void *)scratch->task, hierarchy), section);
    scratch->used += length;
    return length;
}

// Adds the first bytes of `scratch->chain` as a section, and gives their number of addresses. An error code adds nothing.
__attribute__((noinline)) int append_chain(__u64 bytes)
{
    struct scratch *scratch = get_scratch();
    char *section = scratch ? next_section(scratch, CHAIN_ROOM) : 0;
    KEEP_IN_REGISTER(bytes);
    if (!section || bytes > CHAIN_ROOM)
        return 0;
    bpf_probe_read_kernel(section, bytes, scratch->chain);
    scratch->used += bytes;
    return bytes / 8;
}

// Adds the addresses that the kernel finds on its own stack or on the user's, and gives their number.
static __always_inline __u32 add_chain(void *context, struct scratch *scratch, __u64 flags)
{
    // Writing straight to the next section makes Linux 7.3 verify the whole program three times.
    return append_chain(bpf_get_stack(context, scratch->chain, CHAIN_ROOM, flags));
}

// The address just above the stack that the thread is on, or 0 if it is unknown.
static __always_inline __u64 stack_top(const struct scratch *scratch, __u64 thread_pointer)
{
    __u64 sp = scratch->registers[STACK_POINTER];
    __u64 goroutine = scratch->sample.flags & FROM_OUTSIDE ? 0 : scratch->registers[GO_GOROUTINE];
    // A goroutine starts with its stack's bounds, and their distance is a power of two.
    __u64 low = user_word(goroutine), high = user_word(goroutine + 8), size = high - low;
    if (low <= sp && sp < high && low % SMALLEST_GO_STACK == 0 && (size & (size - 1)) == 0)
        return high;
    if (scratch->sample.start_stack - sp < MAX_STACK_BYTES)
        return scratch->sample.start_stack + 8;
    return thread_pointer - sp < MAX_STACK_BYTES ? thread_pointer : 0;
}

// Adds the user registers. Gives the number of pages of the stack that are in use.
__attribute__((noinline)) int add_registers(void)
{
    struct scratch *scratch = get_scratch();
    if (!scratch)
        return 0;
    struct task_struct *task = (void *)scratch->task;
    struct sample_record *sample = &scratch->sample;
    // In mid-exec and in exit there is no program, and the registers are left over from one.
    if (!sample->start_code || BPF_CORE_READ(task, flags) & PF_KTHREAD)
        return 0;
    if (!read_registers((void *)scratch->saved_registers, scratch->registers)) {
        sample->flags |= FOREIGN_ARCHITECTURE;
        return 0;
    }
    sample->lengths.registers = REGISTERS;
    scratch->used = REGISTER_BYTES;
    sample->thread_pointer = thread_pointer(task);

    __u64 top = stack_top(scratch, sample->thread_pointer);
    sample->stack_address = (scratch->registers[STACK_POINTER] - RED_ZONE) & ~(PAGE - 1);
    __u64 pages = top ? (top - sample->stack_address + PAGE - 1) / PAGE : GUESSED_STACK_PAGES;
    return pages < MAX_STACK_PAGES ? pages : MAX_STACK_PAGES;
}

// Adds what a Go program's goroutine has outside the sampled stack.
__attribute__((noinline)) int add_goroutine(void)
{
    struct scratch *scratch = get_scratch();
    if (!scratch || scratch->layout.interpreter != INTERPRETER_GO)
        return 0;
    if (find_goroutine())
        scratch->sample.lengths.goroutine_frames = append_chain(8 * walk_goroutine());
    return add_labels();
}

// Adds the stacks of the task that the program runs in. Gives the number of pages of its user stack to copy.
static __always_inline __u32 add_own_stacks(void *context, struct scratch *scratch, bool with_kernel)
{
    // The sections are added in the order of `struct section_lengths`.
    struct section_lengths *lengths = &scratch->sample.lengths;
    __u32 pages = add_registers();
    if (lengths->registers) {
        add_interpreted_frames();
        lengths->user_frames = add_chain(context, scratch, BPF_F_USER_STACK);
    }
    if (with_kernel)
        lengths->kernel_frames = add_chain(context, scratch, 0);
    add_goroutine();
    return pages;
}

// Leaves a sample's user stack for the agent to read. That is right only for a thread that is off its CPU.
static __always_inline void leave_stack_to_agent(struct scratch *scratch)
{
    scratch->sample.flags |= FROM_OUTSIDE;
    scratch->sample.unread_stack_bytes = (__u32)add_registers() * PAGE;
}

// Sends the sample with so many pages of the user stack, and frees the buffer. False if the ring is full.
__attribute__((noinline)) int end_sample(__u64 pages)
{
    struct scratch *scratch = get_scratch();
    if (!scratch)
        return false;
    struct sample_record *sample = &scratch->sample;
    struct task_struct *task = (void *)scratch->task;
    __u32 tgid = BPF_CORE_READ(task, tgid);
    struct reported now = {sample->header, sample->executable_pages}, *before = bpf_map_lookup_elem(&seen, &tgid);
    bool is_new =
        !before || before->header.start_time != now.header.start_time || before->header.exec_id != now.header.exec_id;
    bool has_changed = is_new || before->executable_pages != now.executable_pages;
    if (is_new) {
        if (v1_hierarchy)
            sample->lengths.cgroup_v1 = add_cgroup_path(v1_hierarchy);
        sample->lengths.cgroup_v2 = add_cgroup_path(0);
    }

    // A process's mappings, a runtime's names and a thread's stack can be read only while they are there.
    bool has_runtime = scratch->layout.interpreter && scratch->layout.interpreter != INTERPRETER_GO;
    bool is_sent = send_sample(pages, has_changed || has_runtime || sample->flags & FROM_OUTSIDE);
    if (is_sent && has_changed)
        bpf_map_update_elem(&seen, &tgid, &now, BPF_ANY);
    if (sample->running || sample->blocked || sample->waiting) {
        COUNT(taken, 1);
        COUNT(ring_full, !is_sent);
    }
    COUNT(nanoseconds, bpf_ktime_get_ns() - sample->header.time);
    *(volatile __u32 *)&scratch->is_busy = false;
    return is_sent;
}
