// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Chooses the waits that get a sample, so that each stack's time is right and the cost is bounded.
//
// A wait that reaches its process's threshold always gets one, with its own length. Shorter waits are added up, and the
// one that completes a threshold's worth gets a sample of that much. The threshold doubles while samples come too fast,
// and halves while they come slowly.
#pragma once

#include "abi.h"
#include "kernel.h"

// While the node has too many samples, each process gets fewer, by this power of two.
#define CROWDED_SHIFT 3
// A process is introduced again when it has grown older by this power of two's part, but no sooner than after so long.
#define INTRODUCTION_SHIFT 3
#define MIN_INTRODUCTION_NANOS 2000000
// A phase is a fraction of the threshold, with so many bits that count.
#define PHASE_BITS 27

// The loader sets this.
const volatile struct pacing pacing = {};

struct pace {
    // Each sample moves this on by the interval. So it is ahead of the clock while samples come too fast.
    __u64 paid_until;
    __u64 first_seen, next_introduction;
    // The threshold in nanoseconds is two to the power of this.
    __u64 shift;
};

// By the process's ID in the first namespace.
MAP(paces, LRU_HASH, 1, __u32, struct pace);
// The node's own `paid_until`.
MAP(node_pace, ARRAY, 1, __u32, __u64);

static __always_inline __u64 *node_paid_until(void)
{
    __u32 zero = 0;
    return bpf_map_lookup_elem(&node_pace, &zero);
}

static __always_inline bool is_node_crowded(__u64 now)
{
    __u64 *paid_until = node_paid_until();
    return paid_until && *paid_until > now + pacing.burst;
}

static __always_inline struct pace *pace_of(__u32 process, __u64 now)
{
    struct pace *found = bpf_map_lookup_elem(&paces, &process);
    if (found)
        return found;
    struct pace first = {now, now, 0, pacing.min_shift + (is_node_crowded(now) ? CROWDED_SHIFT : 0)};
    bpf_map_update_elem(&paces, &process, &first, BPF_NOEXIST);
    return bpf_map_lookup_elem(&paces, &process);
}

// Pays for one sample. Neither a quiet time nor a busy one is remembered for more than two bursts.
static __always_inline __u64 after_paying(__u64 paid_until, __u64 interval, __u64 now)
{
    __u64 memory = 2 * pacing.burst;
    if (paid_until + memory < now)
        paid_until = now - memory;
    return paid_until > now + memory ? paid_until : paid_until + interval;
}

// Counts a sample of a process, and doubles its threshold if that was one too many.
static __always_inline void count_sample(struct pace *pace, __u64 now)
{
    __u64 *node = node_paid_until();
    if (node)
        *node = after_paying(*node, pacing.node_interval, now);
    __u64 interval = pacing.process_interval << (is_node_crowded(now) ? CROWDED_SHIFT : 0);
    pace->paid_until = after_paying(pace->paid_until, interval, now);
    if (pace->paid_until > now + pacing.burst && pace->shift < pacing.max_shift) {
        pace->shift++;
        pace->paid_until = now;
    }
}

// Halves a process's threshold once for each burst of samples that it has left unused.
static __always_inline void relax(struct pace *pace, __u64 now)
{
    __u64 paid_until = pace->paid_until, shift = pace->shift;
    if (paid_until + pacing.burst >= now)
        return;
    __u64 halvings = (now - paid_until) / pacing.burst;
    pace->shift = shift > pacing.min_shift + halvings ? shift - halvings : pacing.min_shift;
    pace->paid_until = now;
}

// Whether it is time for a sample that only shows the agent a process, which is mostly while that is young.
static __always_inline bool take_introduction(struct pace *pace, __u64 now)
{
    if (now < pace->next_introduction)
        return false;
    pace->next_introduction = now + MIN_INTRODUCTION_NANOS + ((now - pace->first_seen) >> INTRODUCTION_SHIFT);
    return true;
}

// The nanoseconds that a wait's sample is to have, or 0 for no sample. `phase` has the shorter waits so far.
static __always_inline __u64 weigh(__u64 nanos, __u32 shift, __u32 *phase)
{
    if (nanos > pacing.longest_wait)
        return 0;
    if (nanos >> shift)
        return nanos;
    __u32 before = *phase;
    *phase += (nanos << PHASE_BITS >> shift) << (32 - PHASE_BITS);
    return *phase < before ? 1ULL << shift : 0;
}
