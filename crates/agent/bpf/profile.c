// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// On each tick of a CPU's clock, this sends who runs, the kernel's stack, the interpreter's frames, and the live part of
// the user stack. The agent unwinds that copy, and then drops it. Tracepoints report the end of what was sampled.
//
// It must load on Linux 5.10. Functions that are not static are verified once, and not for each path that leads to them.

#include "filter.h"
#include "interpreters.h"
#include "ring.h"

char LICENSE[] SEC("license") = "GPL and additional rights";

// What is copied of a stack whose top is unknown, such as a coroutine's.
#define GUESSED_STACK_PAGES 16
#define MAX_STACK_BYTES (64ULL << 20)
#define SMALLEST_GO_STACK 2048

// The clock ticks a little faster than was asked for. So many of 2^32 ticks are skipped, at random.
const volatile __u32 skipped_ticks = 0;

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

// Starts a sample with who runs. False if the task is not to be sampled.
__attribute__((noinline)) int begin_sample(void)
{
    struct scratch *scratch = get_scratch();
    struct task_struct *task = (void *)bpf_get_current_task(), *leader = BPF_CORE_READ(task, group_leader);
    __u32 pid = visible_id(leader);
    if (!scratch || !pid || !is_wanted(task, pid, scratch->sections))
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
    return true;
}

__attribute__((noinline)) int visible_id_of(__u64 task)
{
    return visible_id((void *)task);
}

// Adds the path of the current task's cgroup in one hierarchy, and gives its length.
__attribute__((noinline)) int add_cgroup_path(__u32 hierarchy)
{
    struct scratch *scratch = get_scratch();
    char *section = scratch ? next_section(scratch, PATH_ROOM) : 0;
    if (!section)
        return 0;
    __u32 length = read_path(cgroup_of((void *)bpf_get_current_task(), hierarchy), section);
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
    __u64 sp = scratch->registers[STACK_POINTER], goroutine = scratch->registers[GO_GOROUTINE];
    // A goroutine starts with its stack's bounds, and their distance is a power of two.
    __u64 low = user_word(goroutine), high = user_word(goroutine + 8), size = high - low;
    if (low <= sp && sp < high && low % SMALLEST_GO_STACK == 0 && (size & (size - 1)) == 0)
        return high;
    if (scratch->sample.start_stack - sp < MAX_STACK_BYTES)
        return scratch->sample.start_stack + 8;
    return thread_pointer - sp < MAX_STACK_BYTES ? thread_pointer : 0;
}

// Adds the user registers and the interpreted frames. Gives the number of pages of the stack to copy.
__attribute__((noinline)) int add_user_state(void)
{
    struct scratch *scratch = get_scratch();
    struct task_struct *task = (void *)bpf_get_current_task();
    // In mid-exec and in exit there is no program, and the registers are left over from one.
    if (!scratch || !scratch->sample.start_code || BPF_CORE_READ(task, flags) & PF_KTHREAD)
        return 0;
    struct sample_record *sample = &scratch->sample;
    if (!read_registers(task, scratch->registers)) {
        sample->flags |= FOREIGN_ARCHITECTURE;
        return 0;
    }
    sample->lengths.registers = REGISTERS;
    scratch->used = REGISTER_BYTES;
    sample->thread_pointer = thread_pointer(task);
    add_interpreted_frames();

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

SEC("perf_event")
int on_tick(void *context)
{
    __u64 began = bpf_ktime_get_ns();
    __u32 tgid = bpf_get_current_pid_tgid() >> 32;
    struct scratch *scratch = get_scratch();
    if (!tgid || !scratch || bpf_get_prandom_u32() < skipped_ticks || !begin_sample())
        return 0;
    COUNT(taken, 1);
    struct task_struct *task = (void *)bpf_get_current_task();
    struct sample_record *sample = &scratch->sample;
    sample->header.tag = RECORD_CPU_SAMPLE;
    sample->header.time = began;
    sample->value = 1;
    sample->tid = visible_id_of((__u64)task);
    sample->parent = visible_id_of((__u64)BPF_CORE_READ(task, real_parent, group_leader));

    struct reported now = {sample->header, sample->executable_pages}, *before = bpf_map_lookup_elem(&seen, &tgid);
    bool is_new =
        !before || before->header.start_time != now.header.start_time || before->header.exec_id != now.header.exec_id;
    bool has_changed = is_new || before->executable_pages != now.executable_pages;

    // The sections are added in the order of `struct section_lengths`.
    __u32 pages = add_user_state();
    if (sample->lengths.registers)
        sample->lengths.user_frames = add_chain(context, scratch, BPF_F_USER_STACK);
    sample->lengths.kernel_frames = add_chain(context, scratch, 0);
    add_goroutine();
    if (is_new) {
        if (v1_hierarchy)
            sample->lengths.cgroup_v1 = add_cgroup_path(v1_hierarchy);
        sample->lengths.cgroup_v2 = add_cgroup_path(0);
    }

    // A process's mappings, and a runtime's names, can be read only while they are there.
    bool is_urgent = has_changed || (scratch->layout.interpreter && scratch->layout.interpreter != INTERPRETER_GO);
    if (!send_sample(pages, is_urgent))
        COUNT(ring_full, 1);
    else if (has_changed)
        bpf_map_update_elem(&seen, &tgid, &now, BPF_ANY);
    COUNT(nanoseconds, bpf_ktime_get_ns() - began);
    return 0;
}

// Extends a filter by PID to a new child.
SEC("raw_tracepoint/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *parent = (void *)context->args[0], *child = (void *)context->args[1];
    __u32 tgid = BPF_CORE_READ(child, tgid), yes = 1;
    if (tgid == (__u32)BPF_CORE_READ(parent, tgid))
        return 0;
    // If a root had this PID, that root has ended.
    __u32 child_pid = visible_id(child);
    bpf_map_delete_elem(&roots, &child_pid);
    __u32 parent_pid = visible_id(BPF_CORE_READ(parent, group_leader));
    __u32 *root_is_sampled = bpf_map_lookup_elem(&roots, &parent_pid);
    if (root_is_sampled || is_descendant(parent)) {
        long error = bpf_map_update_elem(&descendants, &tgid, &yes, BPF_ANY);
        if (error)
            COUNT(children_missed, 1);
    }
    // The agent's first child is the command. Its later ones are its own helpers.
    if (root_is_sampled && !*root_is_sampled)
        bpf_map_delete_elem(&roots, &parent_pid);
    return 0;
}

// An open file keeps its volume alive, so the reader is told at once.
static __always_inline void report_program_end(const struct reported *known)
{
    send_event(RECORD_PROGRAM_END, &known->header, BPF_RB_FORCE_WAKEUP);
}

SEC("raw_tracepoint/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *task = (void *)context->args[0];
    __u32 tgid = BPF_CORE_READ(task, tgid);
    struct reported *known = bpf_map_lookup_elem(&seen, &tgid);
    // After a sample in mid-exec, the reader knows of the new program already.
    if (known && known->header.exec_id != BPF_CORE_READ(task, self_exec_id))
        report_program_end(known);
    return 0;
}

// This fires for each thread, and without waiting for a parent to reap the process.
SEC("raw_tracepoint/sched_process_exit")
int on_exit(struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *task = (void *)context->args[0];
    __u32 tgid = BPF_CORE_READ(task, tgid);
    struct reported *known = bpf_map_lookup_elem(&seen, &tgid);
    if (known && !BPF_CORE_READ(task, signal, live.counter))
        report_program_end(known);
    return 0;
}

// This fires once a task can no longer run, so in the ring it follows the process's last sample.
SEC("raw_tracepoint/sched_process_free")
int on_free(struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *task = (void *)context->args[0];
    __u32 tgid = BPF_CORE_READ(task, tgid);
    if (tgid != (__u32)BPF_CORE_READ(task, pid))
        return 0;
    if (filter_pids)
        bpf_map_delete_elem(&descendants, &tgid);
    struct reported *known = bpf_map_lookup_elem(&seen, &tgid);
    if (!known || known->header.start_time != BPF_CORE_READ(task, start_time))
        return 0;
    __u32 pid = known->header.pid;
    send_event(RECORD_EXIT, &known->header, BPF_RB_NO_WAKEUP);
    bpf_map_delete_elem(&layouts, &pid);
    bpf_map_delete_elem(&seen, &tgid);
    return 0;
}
