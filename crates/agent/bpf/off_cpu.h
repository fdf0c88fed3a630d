// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Times each wait of each thread: it is blocked from when it leaves its CPU until it is woken, and then waits for a CPU.
//
// Timing is cheap, and a sample is not. So the sample is taken when the thread runs again and the length is known, while
// its stack is still the one that it waited in. A wait that has not ended with the profile is sampled from outside.
#pragma once

#include "pace.h"
#include "sample.h"

// The filter and the threshold are looked at again for a thread after so long.
#define REVIEW_NANOS 10000000
#define NANOS_PER_MICRO 1000

// The loader sets these. The first is 1 if the programs of this file are attached.
const volatile __u32 times_waits = 0;
// 1 if `on_resume` runs at the end of each system call, as it must before Linux 6.16. Otherwise it runs in the scheduler.
const volatile __u32 resumes_at_system_calls = 0;

struct thread {
    // When it left its CPU, or 0 if it has one. And when it was ready to run again, or 0 if it is blocked.
    __u64 left_at, ready_at;
    // The nanoseconds that its next sample is to have.
    __u64 due_blocked, due_waiting;
    __u64 next_review, next_introduction;
    __u32 blocked_phase, waiting_phase;
    // A copy of its process's.
    __u32 shift;
    bool is_wanted, was_preempted;
};

// By the thread's ID in the first namespace. The loader sets its size.
MAP(threads, HASH, 1, __u32, struct thread);
// Where the filter reads a cgroup's name. A sample may be using the scratch buffer.
struct name_buffer {
    char name[NAME_BYTES];
};
MAP(name_buffers, PERCPU_ARRAY, 1, __u32, struct name_buffer);
// When the programs were attached.
MAP(began, ARRAY, 1, __u32, __u64);

static __always_inline void forget_thread(__u32 id)
{
    bpf_map_delete_elem(&threads, &id);
    bpf_map_delete_elem(&paces, &id);
}

// After an exec, a process's one thread has the process's ID, and may run another runtime.
static __always_inline void forget_program(__u32 process)
{
    bpf_map_delete_elem(&paces, &process);
    struct thread *thread = bpf_map_lookup_elem(&threads, &process);
    if (thread)
        thread->next_review = thread->next_introduction = 0;
}

// A thread that is older than the profile, and has not been seen in it, has been off its CPU since the start.
static __always_inline struct thread *add_thread(struct task_struct *task, __u32 id)
{
    __u32 zero = 0;
    __u64 *start = bpf_map_lookup_elem(&began, &zero);
    // With phases that start at random, a thread with a single short wait has its fair chance of a sample.
    struct thread first = {.blocked_phase = bpf_get_prandom_u32(), .waiting_phase = bpf_get_prandom_u32()};
    first.left_at = start && BPF_CORE_READ(task, start_time) < *start ? *start : 0;
    bpf_map_update_elem(&threads, &id, &first, BPF_NOEXIST);
    return bpf_map_lookup_elem(&threads, &id);
}

// Whether a task is to be sampled. The kernel's own threads are not, as nearly all their waits are for work.
__attribute__((noinline)) int is_wanted_task(__u64 address)
{
    struct task_struct *task = (void *)address;
    __u32 zero = 0, pid = visible_id_of((__u64)BPF_CORE_READ(task, group_leader));
    struct name_buffer *buffer = bpf_map_lookup_elem(&name_buffers, &zero);
    return pid && buffer && !(BPF_CORE_READ(task, flags) & PF_KTHREAD) && is_wanted(task, pid, buffer->name);
}

// Makes a thread's entry, or brings it up to date.
__attribute__((noinline)) int review_thread(__u64 address, __u64 now)
{
    struct task_struct *task = (void *)address;
    __u32 id = BPF_CORE_READ(task, pid);
    bool is_wanted = is_wanted_task(address);
    struct thread *thread = bpf_map_lookup_elem(&threads, &id) ?: add_thread(task, id);
    if (!thread) {
        COUNT(threads_full, is_wanted);
        return 0;
    }
    struct pace *pace = is_wanted ? pace_of(BPF_CORE_READ(task, tgid), now) : 0;
    thread->next_review = now + REVIEW_NANOS;
    thread->is_wanted = is_wanted;
    if (pace) {
        relax(pace, now);
        thread->shift = pace->shift;
    }
    return 0;
}

// A task's entry. The idle task has none.
static __always_inline struct thread *thread_of(__u64 task, __u32 id, __u64 now)
{
    if (!id)
        return 0;
    struct thread *thread = bpf_map_lookup_elem(&threads, &id);
    if (thread && now < thread->next_review)
        return thread;
    review_thread(task, now);
    return bpf_map_lookup_elem(&threads, &id);
}

// Gives a sample the time that a thread is due, and pays for it.
static __always_inline void move_due_time(struct thread *thread, struct scratch *scratch, __u64 now)
{
    scratch->sample.blocked = thread->due_blocked / NANOS_PER_MICRO;
    scratch->sample.waiting = thread->due_waiting / NANOS_PER_MICRO;
    thread->due_blocked = thread->due_waiting = 0;
    struct task_struct *task = (void *)scratch->task;
    struct pace *pace = pace_of(BPF_CORE_READ(task, tgid), now);
    if (pace) {
        count_sample(pace, now);
        thread->shift = pace->shift;
    }
}

// Samples the current thread, for the time that it is due.
static __always_inline void sample_own_wait(void *context, struct thread *thread, __u64 now, bool with_kernel)
{
    struct scratch *scratch = begin_sample(current_task(), now);
    if (!scratch)
        return;
    move_due_time(thread, scratch, now);
    __u32 pages = add_own_stacks(context, scratch, with_kernel);
    // When thousands of threads wake at once, it is better to cut their stacks off than to lose their time.
    end_sample(is_ring_crowded() ? 0 : pages);
}

// Shows the agent the current process, which is about to block. Its first long wait would otherwise lack its runtime's frames.
static __always_inline void introduce(struct thread *thread, __u64 now)
{
    struct pace *pace = pace_of(bpf_get_current_pid_tgid() >> 32, now);
    if (!pace)
        return;
    bool is_due = take_introduction(pace, now);
    thread->next_introduction = pace->next_introduction;
    struct scratch *scratch = is_due ? begin_sample(current_task(), now) : 0;
    if (scratch) {
        leave_stack_to_agent(scratch);
        end_sample(0);
    }
}

static __always_inline void begin_wait(void *context, struct thread *thread, bool is_preempted, __u64 now)
{
    // What is still due here had no `on_resume`. It was a preemption or a page fault, and most likely one like this.
    if (thread->due_blocked || (thread->due_waiting && (is_preempted || !thread->was_preempted)))
        sample_own_wait(context, thread, now, true);
    else if (pacing.introduces && thread->is_wanted && !is_preempted && now >= thread->next_introduction)
        introduce(thread, now);
    thread->left_at = now;
    thread->ready_at = is_preempted ? now : 0;
    thread->was_preempted = is_preempted;
}

// Ends a thread's wait, and makes due what its sample is to have. With a shift of 0, that is all of it.
static __always_inline void end_wait(struct thread *thread, __u64 ready_at, __u32 shift, __u64 now)
{
    __u64 left_at = thread->left_at;
    thread->left_at = 0;
    // The CPUs' readings of the clock can be a little out of order.
    if (!thread->is_wanted || !left_at || now < left_at)
        return;
    ready_at = ready_at < left_at ? left_at : ready_at > now ? now : ready_at;
    thread->due_blocked += weigh(ready_at - left_at, shift, &thread->blocked_phase);
    thread->due_waiting += weigh(now - ready_at, shift, &thread->waiting_phase);
}

SEC("raw_tracepoint/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
    __u64 now = bpf_ktime_get_ns(), previous = context->args[1], next = context->args[2];
    struct thread *thread = thread_of(previous, bpf_get_current_pid_tgid(), now);
    if (thread)
        begin_wait(context, thread, (bool)context->args[0] || is_runnable((void *)previous), now);

    struct scratch *scratch = get_scratch();
    if (!scratch)
        return 0;
    scratch->is_wait_due = false;
    thread = thread_of(next, BPF_CORE_READ((struct task_struct *)next, pid), now);
    if (!thread)
        return 0;
    end_wait(thread, thread->ready_at, thread->shift, now);
    // A preempted thread's next system call has nothing to do with where it waited.
    bool can_resume = !(resumes_at_system_calls && thread->was_preempted);
    scratch->is_wait_due = can_resume && (thread->due_blocked || thread->due_waiting);
    return 0;
}

SEC("raw_tracepoint/sched_wakeup")
int on_wakeup(struct bpf_raw_tracepoint_args *context)
{
    __u64 now = bpf_ktime_get_ns(), task = context->args[0];
    struct thread *thread = thread_of(task, BPF_CORE_READ((struct task_struct *)task, pid), now);
    if (thread && !thread->ready_at)
        thread->ready_at = now;
    return 0;
}

// This runs in a thread that has got its CPU back, before it returns to its own code.
SEC("raw_tracepoint/sched_exit_tp")
int on_resume(void *context)
{
    struct scratch *scratch = get_scratch();
    if (!scratch || !scratch->is_wait_due)
        return 0;
    scratch->is_wait_due = false;
    __u32 id = bpf_get_current_pid_tgid();
    struct thread *thread = bpf_map_lookup_elem(&threads, &id);
    // By the end of a system call, the kernel's frames that it blocked in are gone.
    if (thread)
        sample_own_wait(context, thread, bpf_ktime_get_ns(), !resumes_at_system_calls);
    return 0;
}

// The agent runs this for each task at the end of a profile.
SEC("iter/task")
int settle_open_wait(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct scratch *scratch = get_scratch();
    if (!task || !scratch || BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) || BPF_CORE_READ(task, flags) & PF_EXITING)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    // A global function takes only a number, which a pointer becomes when it is read through a helper.
    __u64 address = 0, pointer = (__u64)task;
    bpf_probe_read_kernel(&address, sizeof(address), &pointer);
    struct thread *thread = thread_of(address, BPF_CORE_READ(task, pid), now);
    if (!thread || !thread->is_wanted || !begin_sample(task, now))
        return 0;
    end_wait(thread, thread->ready_at || is_runnable(task) ? thread->ready_at : now, 0, now);
    move_due_time(thread, scratch, now);
    leave_stack_to_agent(scratch);
    scratch->sample.lengths.kernel_frames = append_chain(bpf_get_task_stack(task, scratch->chain, CHAIN_ROOM, 0));
    end_sample(0);
    return 0;
}
