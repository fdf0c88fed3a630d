// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Sends records to the agent.
#pragma once

#include "scratch.h"

#define MAX_STACK_PAGES 64
// The longest sample before its stack, and a length that most samples stay within.
#define MAX_HEAD_BYTES (sizeof(struct sample_record) + SECTIONS_ROOM)
#define USUAL_HEAD 2048

// The reader is woken once this much is waiting. The loader sets it, and the size of the ring.
const volatile __u64 wake_bytes = 0;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 22);
} ring SEC(".maps");

static __always_inline bool is_ring_crowded(void)
{
    return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) / 4 * 3;
}

// Sends a record that has only a header, about a program that was sampled before.
static __always_inline void send_event(__u32 tag, const struct record_header *sampled, __u64 wake)
{
    struct record_header event = *sampled;
    event.tag = tag;
    event.time = bpf_ktime_get_ns();
    bpf_ringbuf_output(&ring, &event, sizeof(event), wake);
}

// Sends the sample in a record of `size` bytes: `head` bytes from the scratch buffer at its start, the stack at its end.
static __always_inline bool send_in(const __u64 size, struct scratch *scratch, __u64 head, __u64 pages, __u64 wake)
{
    // The caller has chosen a size that fits. This check is for the verifier.
    KEEP_IN_REGISTER(head);
    if (head > (size < MAX_HEAD_BYTES ? size : MAX_HEAD_BYTES))
        return false;
    void *record = bpf_ringbuf_reserve(&ring, size, 0);
    if (!record)
        return false;
    bpf_probe_read_kernel(record, head, &scratch->sample);
    // A page at a time, since one that a large frame never touched cannot be read. It comes out as zeros.
    __u64 top = scratch->sample.stack_address + pages * PAGE;
    for (__u64 done = 0; done < size / PAGE && done < pages; done++)
        bpf_probe_read_user(record + size - (done + 1) * PAGE, PAGE, (void *)(top - (done + 1) * PAGE));
    bpf_ringbuf_submit(record, wake);
    return true;
}

// Sends the sample in the scratch buffer with so many pages of the user stack. False if the ring is full.
__attribute__((noinline)) int send_sample(__u64 pages, __u64 is_urgent)
{
    struct scratch *scratch = get_scratch();
    if (!scratch)
        return false;
    scratch->sample.stack_bytes = pages * PAGE;
    is_urgent |= bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= wake_bytes;
    __u64 wake = is_urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
    __u64 head = sizeof(struct sample_record) + scratch->used;
    __u64 length = head + pages * PAGE;

// The size of a reservation must be a constant, so a record has the first of these sizes that holds it.
#define SEND_IF_WITHIN(size) \
    if (length <= (size))    \
    return send_in(size, scratch, head, pages, wake)

    SEND_IF_WITHIN(USUAL_HEAD);
    SEND_IF_WITHIN(USUAL_HEAD + 1 * PAGE);
    SEND_IF_WITHIN(USUAL_HEAD + 2 * PAGE);
    SEND_IF_WITHIN(USUAL_HEAD + 4 * PAGE);
    SEND_IF_WITHIN(USUAL_HEAD + 8 * PAGE);
    SEND_IF_WITHIN(MAX_HEAD_BYTES + 16 * PAGE);
    SEND_IF_WITHIN(MAX_HEAD_BYTES + 32 * PAGE);
    SEND_IF_WITHIN(MAX_HEAD_BYTES + MAX_STACK_PAGES * PAGE);
    return false;
}
