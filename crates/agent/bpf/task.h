// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Who a task is, as the agent sees it.
#pragma once

#include "scratch.h"

#define NAMESPACE_LEVELS 8
#define CGROUP_LEVELS 16
#define CONTROLLERS 16

// The loader sets these. The first is the inode of the agent's PID namespace.
const volatile __u32 pid_namespace = 0;
// The v1 hierarchy of the cpu controller, or 0. Hierarchies are numbered as in /proc/PID/cgroup, where 0 is v2.
const volatile __u32 v1_hierarchy = 0;

// A task's ID in the agent's PID namespace. It is 0 for a task that is neither in that namespace nor below it.
static __always_inline __u32 visible_id(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u32 deepest = BPF_CORE_READ(pid, level);
    void *numbers = (void *)pid + bpf_core_field_offset(pid->numbers);
    for (__u32 level = 0; level < NAMESPACE_LEVELS && level <= deepest; level++) {
        struct upid *number = numbers + level * bpf_core_type_size(struct upid);
        if (BPF_CORE_READ(number, ns, ns.inum) == pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline struct cgroup *cgroup_of(struct task_struct *task, __u32 hierarchy)
{
    struct css_set *set = BPF_CORE_READ(task, cgroups);
    if (!hierarchy)
        return BPF_CORE_READ(set, dfl_cgrp);
    struct cgroup_subsys_state **states = (void *)set + bpf_core_field_offset(set->subsys), *state;
    for (__u32 index = 0; index < CONTROLLERS && index < bpf_core_field_size(set->subsys) / 8; index++) {
        bpf_probe_read_kernel(&state, sizeof(state), states + index);
        struct cgroup *cgroup = BPF_CORE_READ(state, cgroup);
        if (BPF_CORE_READ(cgroup, root, hierarchy_id) == (int)hierarchy)
            return cgroup;
    }
    return 0;
}

static __always_inline struct cgroup *parent_of(struct cgroup *cgroup)
{
    return BPF_CORE_READ(cgroup, self.parent, cgroup);
}

// Writes a cgroup's names from the leaf up, and gives their length. `out` has PATH_ROOM bytes.
// Read here, the path outlives both the process and the cgroup, and no cgroup namespace hides its start.
static __always_inline __u32 read_path(struct cgroup *cgroup, char *out)
{
    volatile __u64 used = 0;
    for (int level = 0; level < CGROUP_LEVELS && cgroup; level++, cgroup = parent_of(cgroup)) {
        __u64 at = used;
        if (at >= PATH_BYTES)
            break;
        long length = bpf_probe_read_kernel_str(out + at, NAME_BYTES, BPF_CORE_READ(cgroup, kn, name));
        if (length < 0)
            break;
        used = at + (length & (2 * NAME_BYTES - 1));
    }
    return used;
}
