// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Times each wait of a pod's thread for a CPU, and charges it to a cause.
//
// A wait begins when a thread wakes or is preempted, and ends when it runs. It is charged whole to whoever held the CPU
// at one random instant of it. Over many waits that gives each holder its true share, for one update of a map.
//
// The kernel holds a CPU's run queue lock at each hook that reads or writes that CPU's turns, so they need no lock here.
#include "kernel.h"

char LICENSE[] SEC("license") = "GPL and additional rights";

// These and the maps' values are also in `src/waits/bpf.rs`.
#define BUCKETS 16
#define FIRST_BOUND_SHIFT 14
#define LONG_WAIT_NANOS 250000

#define TURNS 32
#define WAITING_SLOTS 32768
#define CGROUP_LEVELS 12
// Stands for all that is no pod: other processes, the kernel's threads, and an idle CPU that is waking up.
#define SYSTEM 0

// The IDs of the cgroups whose children are pods, in the cpu controller's hierarchy. The loader sets them.
const volatile __u64 guaranteed_class = 0, burstable_class = 0, best_effort_class = 0;

struct waiting {
    // The thread's ID, or 0 if the slot is free.
    __u64 thread;
    __u64 began;
    // The start of the part that is not charged yet. It is later than `began` if the thread has moved to another CPU.
    __u64 uncharged_since;
    // What `throttled_time` gave then.
    __u64 throttled_time;
};

struct turn {
    __u64 ended, holder;
};

struct cpu {
    // Who holds the CPU at present.
    __u64 holder;
    // The index of the newest of the turns, which are a ring.
    __u64 newest;
    struct turn turns[TURNS];
};

struct totals {
    __u64 for_neighbours, for_own_threads, for_system, for_limit;
    __u64 buckets[BUCKETS];
};

struct pair {
    __u64 victim, culprit;
};

struct blame {
    __u64 nanos, long_waits;
};

// A thread's slot is its ID modulo their number. If two threads with one slot wait at once, the first wait is not counted.
MAP(waiting, ARRAY, WAITING_SLOTS, __u32, struct waiting);
// By CPU. The loader sets its size.
MAP(cpus, ARRAY, 1, __u32, struct cpu);
// By the ID of a pod's cgroup.
MAP(totals, PERCPU_HASH, 512, __u64, struct totals);
// The agent empties this at each reading.
MAP(blames, HASH, 8192, struct pair, struct blame);

// The ID of the cgroup of a thread's pod, or SYSTEM.
static __always_inline __u64 pod_of(struct task_struct *task)
{
    __u64 child = SYSTEM;
    struct cgroup_subsys_state *state = &task->sched_task_group->css;
    for (int level = 0; level < CGROUP_LEVELS && state; level++, state = state->parent) {
        __u64 id = state->cgroup->kn->id;
        if (id == burstable_class || id == best_effort_class || id == guaranteed_class)
            return child;
        child = id;
    }
    return SYSTEM;
}

// For how long a quota, its own or an ancestor's, has stopped a thread's cgroup on its CPU. It grows when a stop ends.
static __always_inline __u64 throttled_time(struct task_struct *task)
{
    struct cfs_rq *queue = task->se.cfs_rq;
    if (bpf_core_field_exists(queue->throttled_clock_self_time))
        return queue->throttled_clock_self_time;
    if (bpf_core_field_exists(queue->throttled_clock_pelt_time))
        return queue->throttled_clock_pelt_time;
    if (bpf_core_field_exists(queue->throttled_clock_task_time))
        return queue->throttled_clock_task_time;
    return 0;
}

static __always_inline struct waiting *slot_of(struct task_struct *task)
{
    __u32 index = (__u32)task->pid % WAITING_SLOTS;
    return bpf_map_lookup_elem(&waiting, &index);
}

static __always_inline struct waiting *wait_of(struct task_struct *task)
{
    struct waiting *wait = slot_of(task);
    return wait && task->pid && wait->thread == (__u64)task->pid ? wait : 0;
}

static __always_inline void begin_wait(struct task_struct *task, __u64 now)
{
    struct waiting *wait = slot_of(task);
    if (wait)
        *wait = (struct waiting){task->pid, now, now, throttled_time(task)};
}

static __always_inline void end_turn(struct cpu *cpu, __u64 now)
{
    // Threads of one pod that follow each other share a turn, so that the ring reaches further back.
    if (cpu->turns[cpu->newest % TURNS].holder != cpu->holder)
        cpu->newest++;
    cpu->turns[cpu->newest % TURNS] = (struct turn){now, cpu->holder};
}

// Who held a CPU at a random instant between two times. For a wait that is older than the ring, the ring is a sample.
static __always_inline __u64 random_holder(struct cpu *cpu, __u64 from, __u64 now)
{
    __u64 newest = cpu->newest, oldest_end = cpu->turns[(newest + 1) % TURNS].ended;
    if (from < oldest_end)
        from = oldest_end;
    __u64 instant = from + (((now - from) * (bpf_get_prandom_u32() >> 16)) >> 16);
    __u64 holder = cpu->holder;
    for (int age = 0; age < TURNS; age++) {
        struct turn *turn = &cpu->turns[(newest - age) % TURNS];
        if (turn->ended <= instant)
            break;
        holder = turn->holder;
    }
    return holder;
}

static __always_inline struct totals *totals_of(__u64 pod)
{
    struct totals *found = bpf_map_lookup_elem(&totals, &pod);
    if (found)
        return found;
    struct totals none = {};
    bpf_map_update_elem(&totals, &pod, &none, BPF_NOEXIST);
    return bpf_map_lookup_elem(&totals, &pod);
}

static __always_inline void blame(struct pair pair, __u64 nanos)
{
    struct blame first = {nanos, nanos >= LONG_WAIT_NANOS};
    struct blame *found = bpf_map_lookup_elem(&blames, &pair);
    if (!found) {
        bpf_map_update_elem(&blames, &pair, &first, BPF_NOEXIST);
        return;
    }
    __sync_fetch_and_add(&found->nanos, nanos);
    if (first.long_waits)
        __sync_fetch_and_add(&found->long_waits, 1);
}

// Charges the part of a wait that a thread has spent on one CPU.
static __always_inline void charge(struct task_struct *task, struct waiting *wait, __u64 pod, struct totals *sums,
                                   struct cpu *cpu, __u64 now)
{
    __u64 since = wait->uncharged_since;
    if (now <= since)
        return;
    __u64 nanos = now - since;
    // A wait that a quota had any part in is the quota's, so that a pod's own limit is never blamed on another pod.
    if (wait->throttled_time != throttled_time(task)) {
        sums->for_limit += nanos;
        return;
    }
    __u64 holder = random_holder(cpu, since, now);
    if (holder == SYSTEM) {
        sums->for_system += nanos;
    } else if (holder == pod) {
        sums->for_own_threads += nanos;
    } else {
        sums->for_neighbours += nanos;
        blame((struct pair){pod, holder}, nanos);
    }
}

// The first bucket ends at 2 to the power of FIRST_BOUND_SHIFT nanoseconds, and each further one at twice the last.
static __always_inline __u32 bucket_of(__u64 nanos)
{
    __u32 bucket = 0;
    for (nanos >>= FIRST_BOUND_SHIFT; nanos && bucket < BUCKETS - 1; nanos >>= 1)
        bucket++;
    return bucket;
}

static __always_inline int on_any_wakeup(struct task_struct *task)
{
    if (pod_of(task) != SYSTEM)
        begin_wait(task, bpf_ktime_get_ns());
    return 0;
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(__u64 *arguments)
{
    return on_any_wakeup((struct task_struct *)arguments[0]);
}

SEC("tp_btf/sched_wakeup_new")
int on_wakeup_new(__u64 *arguments)
{
    return on_any_wakeup((struct task_struct *)arguments[0]);
}

// A thread that is moved while it waits has waited for the holders of the CPU that it leaves.
SEC("tp_btf/sched_migrate_task")
int on_migration(__u64 *arguments)
{
    struct task_struct *task = (struct task_struct *)arguments[0];
    struct waiting *wait = wait_of(task);
    if (!wait)
        return 0;
    __u64 now = bpf_ktime_get_ns(), pod = pod_of(task);
    __u32 number = task->se.cfs_rq->rq->cpu;
    struct cpu *cpu = bpf_map_lookup_elem(&cpus, &number);
    struct totals *sums = pod == SYSTEM ? 0 : totals_of(pod);
    if (cpu && sums)
        charge(task, wait, pod, sums, cpu, now);
    wait->uncharged_since = now;
    // The new queue is not known yet. So the rest of the wait is the limit's if a quota has ever stopped that queue.
    wait->throttled_time = 0;
    return 0;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    bool is_preempted = arguments[0];
    struct task_struct *previous = (struct task_struct *)arguments[1], *next = (struct task_struct *)arguments[2];
    __u32 number = bpf_get_smp_processor_id();
    struct cpu *cpu = bpf_map_lookup_elem(&cpus, &number);
    if (!cpu)
        return 0;
    __u64 now = bpf_ktime_get_ns(), pod = pod_of(next);
    bool was_pod = cpu->holder != SYSTEM;
    end_turn(cpu, now);
    cpu->holder = pod;

    struct waiting *wait = wait_of(next);
    if (wait) {
        struct totals *sums = pod == SYSTEM ? 0 : totals_of(pod);
        if (sums) {
            charge(next, wait, pod, sums, cpu, now);
            sums->buckets[bucket_of(now > wait->began ? now - wait->began : 0) % BUCKETS]++;
        }
        wait->thread = 0;
    }

    if (was_pod && (is_preempted || is_runnable(previous))) {
        begin_wait(previous, now);
    } else if ((wait = wait_of(previous))) {
        // It was woken before it had left the CPU, so that was no wait.
        wait->thread = 0;
    }
    return 0;
}
