// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// On each tick of a CPU's clock: who runs, the kernel's stack, the interpreter's frames, and the live part of the user
// stack. The agent unwinds that copy, and then drops it.

#include "sample.h"

MAP(scratch, PERCPU_ARRAY, 1, __u32, struct sample);

#include ARCHITECTURE
#include "python.h"
#include "task.h"

char LICENSE[] SEC("license") = "GPL and additional rights";

#define MOST_PAGES 64
// For a stack whose top is unknown, such as a coroutine's.
#define GUESSED_PAGES 16
#define LARGEST_STACK (64ULL << 20)

enum counter { TAKEN, RING_FULL, CHILDREN_MISSED, NANOSECONDS, COUNTERS };

// The reader is woken once this much is waiting.
const volatile __u64 wake_bytes = 0;
// The clock ticks a little faster than was asked for. So many of 2^32 ticks are skipped, at random.
const volatile __u32 skipped_ticks = 0;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 22);
} ring SEC(".maps");
MAP(counters, PERCPU_ARRAY, COUNTERS, __u32, __u64);
// What the reader was last told of each process, by PID in the first namespace.
MAP(seen, LRU_HASH, 8192, __u32, struct identity);

static __always_inline void count(__u32 counter, __u64 amount)
{
    __u64 *value = bpf_map_lookup_elem(&counters, &counter);
    if (value)
        __sync_fetch_and_add(value, amount);
}

// 0 if it is unknown.
static __always_inline __u64 stack_top(const struct sample *sample, __u64 thread)
{
    __u64 sp = sample->registers[STACK_POINTER];
    // A goroutine starts with its stack's bounds, and their distance is a power of two.
    __u64 low = user_word(sample->registers[GO_GOROUTINE]), high = user_word(sample->registers[GO_GOROUTINE] + 8);
    if (low <= sp && sp < high && !(low & 2047) && !((high - low) & (high - low - 1)))
        return high;
    if (sample->start_stack - sp < LARGEST_STACK)
        return sample->start_stack + 8;
    return thread - sp < LARGEST_STACK ? thread : 0;
}

// A reservation's size must be a constant, so there is one copy of this for each size.
static __always_inline bool send(struct sample *sample, const __u64 room, __u64 pages, __u64 wake)
{
    void *record = bpf_ringbuf_reserve(&ring, sizeof(*sample) + room * PAGE, 0);
    if (!record)
        return false;
    bpf_probe_read_kernel(record, sizeof(*sample), sample);
    // A page at a time, since one that a large frame never touched cannot be read. It comes out as zeros.
    for (__u64 page = 0; page < room && page < pages; page++)
        bpf_probe_read_user(record + sizeof(*sample) + page * PAGE, PAGE, (void *)(sample->stack_start + page * PAGE));
    bpf_ringbuf_submit(record, wake);
    return true;
}

__attribute__((noinline)) int send_sample(__u64 pages, __u64 is_urgent)
{
    __u32 zero = 0;
    struct sample *sample = bpf_map_lookup_elem(&scratch, &zero);
    if (!sample)
        return false;
    sample->stack_bytes = pages * PAGE;
    is_urgent |= bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= wake_bytes;
    __u64 wake = is_urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
    if (pages <= 2)
        return send(sample, 2, pages, wake);
    if (pages <= 6)
        return send(sample, 6, pages, wake);
    if (pages <= 16)
        return send(sample, 16, pages, wake);
    if (pages <= 32)
        return send(sample, 32, pages, wake);
    return send(sample, MOST_PAGES, pages, wake);
}

__attribute__((noinline)) int read_paths(void)
{
    __u32 zero = 0;
    struct sample *sample = bpf_map_lookup_elem(&scratch, &zero);
    if (!sample)
        return 0;
    struct task_struct *task = (void *)bpf_get_current_task();
    if (v1_hierarchy)
        sample->path_bytes[0] = read_path(cgroup_of(task, v1_hierarchy), sample->paths[0]);
    sample->path_bytes[1] = read_path(cgroup_of(task, 0), sample->paths[1]);
    return 0;
}

// Fills in who runs. False if it is not to be sampled.
__attribute__((noinline)) int identify(void)
{
    __u32 zero = 0;
    struct sample *sample = bpf_map_lookup_elem(&scratch, &zero);
    struct task_struct *task = (void *)bpf_get_current_task(), *leader = BPF_CORE_READ(task, group_leader);
    __u32 pid = visible_id(leader);
    if (!sample || !pid || !is_wanted(task, pid, sample->paths[0]))
        return false;
    __builtin_memset(sample, 0, __builtin_offsetof(struct sample, paths));
    // An exiting task counts as having no program, so that no sample opens its files again after their end was reported.
    struct mm_struct *mm = BPF_CORE_READ(task, flags) & PF_EXITING ? 0 : BPF_CORE_READ(task, mm);
    sample->process.flags = BPF_CORE_READ(task, flags) & PF_KTHREAD ? KERNEL_THREAD : 0;
    sample->process.pid = pid;
    sample->process.start_time = BPF_CORE_READ(leader, start_time);
    sample->process.exec_id = BPF_CORE_READ(leader, self_exec_id);
    sample->process.executable_pages = BPF_CORE_READ(mm, exec_vm);
    sample->start_code = BPF_CORE_READ(mm, start_code);
    sample->start_stack = BPF_CORE_READ(mm, start_stack);
    BPF_CORE_READ_STR_INTO(&sample->process_name, leader, comm);
    BPF_CORE_READ_STR_INTO(&sample->thread_name, task, comm);
    return true;
}

__attribute__((noinline)) int visible_id_of(__u64 task)
{
    return visible_id((void *)task);
}

static __always_inline __u32 frames_of(long bytes)
{
    return bytes > 0 ? (__u64)bytes / 8 : 0;
}

SEC("perf_event")
int on_tick(void *context)
{
    __u64 began = bpf_ktime_get_ns();
    __u32 zero = 0, tgid = bpf_get_current_pid_tgid() >> 32;
    struct sample *sample = bpf_map_lookup_elem(&scratch, &zero);
    if (!tgid || !sample || bpf_get_prandom_u32() < skipped_ticks || !identify())
        return 0;
    count(TAKEN, 1);
    sample->time = began;
    struct task_struct *task = (void *)bpf_get_current_task();
    struct identity *now = &sample->process, *before = bpf_map_lookup_elem(&seen, &tgid);
    bool is_new = !before || before->start_time != now->start_time || before->exec_id != now->exec_id;
    bool has_changed = is_new || before->executable_pages != now->executable_pages;
    if (is_new)
        read_paths();
    sample->tid = visible_id_of((__u64)task);
    sample->parent = visible_id_of((__u64)BPF_CORE_READ(task, real_parent, group_leader));
    sample->kernel_frames = frames_of(bpf_get_stack(context, sample->kernel, sizeof(sample->kernel), 0));

    __u64 pages = 0;
    // In mid-exec and in exit there is no program, and the registers are left over from one.
    if (sample->start_code && !(now->flags & KERNEL_THREAD))
        now->flags |= read_registers(task, sample->registers) ? HAS_REGISTERS : FOREIGN;
    if (now->flags & HAS_REGISTERS) {
        __u64 thread = thread_pointer(task), top = stack_top(sample, thread);
        sample->stack_start = (sample->registers[STACK_POINTER] - RED_ZONE) & ~(PAGE - 1);
        pages = top ? (top - sample->stack_start + PAGE - 1) / PAGE : GUESSED_PAGES;
        pages = pages < MOST_PAGES ? pages : MOST_PAGES;
        sample->chain_frames = frames_of(bpf_get_stack(context, sample->chain, sizeof(sample->chain), BPF_F_USER_STACK));
        walk_python(thread);
    }
    // A process's mappings, and an interpreter's names, can be read only while it lives.
    if (!send_sample(pages, has_changed || now->flags & PYTHON_KNOWN))
        count(RING_FULL, 1);
    else if (has_changed)
        bpf_map_update_elem(&seen, &tgid, now, BPF_ANY);
    count(NANOSECONDS, bpf_ktime_get_ns() - began);
    return 0;
}

SEC("raw_tracepoint/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *parent = (void *)context->args[0], *child = (void *)context->args[1];
    __u32 tgid = BPF_CORE_READ(child, tgid), yes = 1;
    if (tgid == (__u32)BPF_CORE_READ(parent, tgid))
        return 0;
    // A root has ended, and its PID is used again.
    __u32 pid = visible_id(child);
    bpf_map_delete_elem(&roots, &pid);
    pid = visible_id(BPF_CORE_READ(parent, group_leader));
    __u32 *is_sampled = bpf_map_lookup_elem(&roots, &pid);
    if ((is_sampled || is_descendant(parent)) && bpf_map_update_elem(&descendants, &tgid, &yes, BPF_ANY))
        count(CHILDREN_MISSED, 1);
    // The agent's first child is the command. Its later ones are its own helpers.
    if (is_sampled && !*is_sampled)
        bpf_map_delete_elem(&roots, &pid);
    return 0;
}

// An open file keeps its volume alive, so the reader is told at once.
static __always_inline void report_program_end(const struct identity *known)
{
    struct identity ended = *known;
    ended.flags = PROGRAM_ENDED;
    bpf_ringbuf_output(&ring, &ended, sizeof(ended), BPF_RB_FORCE_WAKEUP);
}

SEC("raw_tracepoint/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *task = (void *)context->args[0];
    __u32 tgid = BPF_CORE_READ(task, tgid);
    struct identity *known = bpf_map_lookup_elem(&seen, &tgid);
    // After a sample in mid-exec, the reader knows of the new program already.
    if (known && known->exec_id != BPF_CORE_READ(task, self_exec_id))
        report_program_end(known);
    return 0;
}

// This fires for each thread, and without waiting for a parent to reap the process.
SEC("raw_tracepoint/sched_process_exit")
int on_exit(struct bpf_raw_tracepoint_args *context)
{
    struct task_struct *task = (void *)context->args[0];
    __u32 tgid = BPF_CORE_READ(task, tgid);
    struct identity *known = bpf_map_lookup_elem(&seen, &tgid);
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
    struct identity *known = bpf_map_lookup_elem(&seen, &tgid);
    if (!known || known->start_time != BPF_CORE_READ(task, start_time))
        return 0;
    struct identity gone = *known;
    gone.flags = EXITED;
    bpf_ringbuf_output(&ring, &gone, sizeof(gone), BPF_RB_NO_WAKEUP);
    bpf_map_delete_elem(&pythons, &gone.pid);
    bpf_map_delete_elem(&seen, &tgid);
    return 0;
}
