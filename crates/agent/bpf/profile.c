// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Samples running threads on each tick of a CPU's clock, and with `off_cpu.h` the threads' waits. The agent unwinds each
// sample's copy of the stack, and then drops it. Tracepoints report the end of what was sampled.
//
// It must load on Linux 5.10. Functions that are not static are verified once, and not for each path that leads to them.

#include "off_cpu.h"
#include "sample.h"

char LICENSE[] SEC("license") = "GPL and additional rights";

// The CPUs take turns among this many speeds of their clocks. `profiler/clock.rs` says why.
#define DIFFERENT_TICKS 8
// Each is a little faster than was asked for. So many of 2^32 of its ticks are skipped, at random.
const volatile __u32 skipped_ticks[DIFFERENT_TICKS] = {};
// What a tick counts in the profile's unit.
const volatile __u32 tick_value = 0;

SEC("perf_event")
int on_tick(void *context)
{
    bool is_idle = !(bpf_get_current_pid_tgid() >> 32);
    if (is_idle || bpf_get_prandom_u32() < skipped_ticks[bpf_get_smp_processor_id() % DIFFERENT_TICKS])
        return 0;
    struct scratch *scratch = begin_sample(current_task(), bpf_ktime_get_ns());
    if (!scratch)
        return 0;
    scratch->sample.running = tick_value;
    end_sample(add_own_stacks(context, scratch, true));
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
    if (times_waits)
        forget_program(tgid);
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
    __u32 tgid = BPF_CORE_READ(task, tgid), id = BPF_CORE_READ(task, pid);
    if (times_waits)
        forget_thread(id);
    if (tgid != id)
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
