// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Reads what a goroutine has outside the sampled stack. binnacle_profiler::interpreter::go is its counterpart.
#pragma once

#include "go_abi.h"
#include "layouts.h"

// In a goroutine: its thread, and where it was when it left its stack. It also has a pointer to itself there.
#define GO_THREAD 48
#define GO_SAVED_STACK_POINTER 56
#define GO_SAVED_ADDRESS 64
#define GO_SAVED_SELF 72
// The running goroutine is in one of the executable's first so many thread-local words.
#define GO_THREAD_WORDS 16
// A map has its buckets here. A bucket has eight bytes that say which places are taken, eight keys and eight values.
#define GO_MAP_BUCKETS 16
#define GO_BUCKET_PLACES 8
#define GO_LEAST_TAKEN 5
#define GO_STRING_BYTES 16

static __always_inline bool is_goroutine(__u64 address)
{
    return address && user_word(address + GO_SAVED_SELF) == address;
}

// Sets the walk's `context` to the goroutine that the thread works for. True if the thread is on another stack.
__attribute__((noinline)) int find_goroutine(void)
{
    struct scratch *scratch = get_scratch();
    if (!scratch)
        return false;
    const struct go_layout *layout = (void *)scratch->layout.words;
    // Only Go's own code keeps it in a register.
    __u64 running = scratch->registers[GO_GOROUTINE];
    for (int word = 1; word <= GO_THREAD_WORDS && !is_goroutine(running); word++)
        running = user_word(scratch->sample.thread_pointer + word * THREAD_WORD_STEP);
    __u64 thread = is_goroutine(running) ? user_word(running + GO_THREAD) : 0;
    scratch->walk.context = user_word(thread + layout->current_goroutine);
    return scratch->walk.context && scratch->walk.context != running;
}

// Puts that goroutine's return addresses in `scratch->chain`, and gives their number.
__attribute__((noinline)) int walk_goroutine(void)
{
    struct scratch *scratch = get_scratch();
    if (!scratch)
        return 0;
    const struct go_layout *layout = (void *)scratch->layout.words;
    __u64 goroutine = scratch->walk.context, link = goroutine + layout->saved_link;
    // The saved frame pointer follows the link register.
    __u64 record = user_word(link + 8);
    scratch->chain[0] = user_word(goroutine + GO_SAVED_ADDRESS);
    // If the function there has no frame yet, this is its caller.
    scratch->chain[1] = user_word(HAS_LINK_REGISTER ? link : user_word(goroutine + GO_SAVED_STACK_POINTER));
    int count = 2;
    for (; count < MAX_CHAIN_FRAMES && record; count++) {
        scratch->chain[count] = user_word(record + 8);
        record = user_word(record);
    }
    return count;
}

// Copies the Go string at an address, and ends it with a zero.
static __always_inline void copy_go_string(__u8 *out, const __u64 room, __u64 string)
{
    __u64 length = user_word(string + 8);
    if (length > room - 1)
        length = room - 1;
    KEEP_IN_REGISTER(length);
    if (length < room) {
        bpf_probe_read_user(out, length, (void *)user_word(string));
        out[length] = 0;
    }
}

__attribute__((noinline)) int add_label(__u64 key, __u64 value)
{
    struct scratch *scratch = get_scratch();
    struct label *label = scratch ? (void *)next_section(scratch, sizeof(struct label)) : 0;
    if (!label)
        return 0;
    copy_go_string(label->key, sizeof(label->key), key);
    copy_go_string(label->value, sizeof(label->value), value);
    scratch->used += sizeof(struct label);
    scratch->sample.lengths.labels++;
    return 0;
}

// Adds that goroutine's labels as a section.
__attribute__((noinline)) int add_labels(void)
{
    struct scratch *scratch = get_scratch();
    if (!scratch || !scratch->walk.context)
        return 0;
    const struct go_layout *layout = (void *)scratch->layout.words;
    __u64 labels = user_word(scratch->walk.context + layout->labels);
    if (!labels)
        return 0;
    if (layout->has_label_map) {
        __u64 bucket = user_word(user_word(labels) + GO_MAP_BUCKETS), places = user_word(bucket);
        for (int index = 0; index < GO_BUCKET_PLACES && index < MAX_LABELS; index++, places >>= 8) {
            __u64 key = bucket + 8 + index * GO_STRING_BYTES;
            if ((places & 0xff) >= GO_LEAST_TAKEN)
                add_label(key, key + GO_BUCKET_PLACES * GO_STRING_BYTES);
        }
        return 0;
    }
    __u64 pair = user_word(labels), count = user_word(labels + 8);
    for (__u64 index = 0; index < MAX_LABELS && index < count; index++, pair += 2 * GO_STRING_BYTES)
        add_label(pair, pair + GO_STRING_BYTES);
    return 0;
}
