// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Asks the kernel for the name of one of its functions. The program is attached to nothing: the agent runs it for each address.
//
// It needs Linux 5.13.

#include "kernel.h"

char LICENSE[] SEC("license") = "GPL and additional rights";

// The kernel's longest name. The agent has the same constant.
#define ANSWER_BYTES 512

struct answer {
    char text[ANSWER_BYTES];
};

MAP(answer, ARRAY, 1, __u32, struct answer);

// Writes `name`, `name [module]`, or the address if it has no name. It returns 0 if that failed.
SEC("raw_tracepoint/none")
int name_address(struct bpf_raw_tracepoint_args *context)
{
    static const char format[] = "%ps";
    __u32 zero = 0;
    __u64 address = context->args[0];
    struct answer *out = bpf_map_lookup_elem(&answer, &zero);
    if (!out)
        return 0;
    return bpf_snprintf(out->text, sizeof(out->text), format, &address, sizeof(address)) > 0;
}
