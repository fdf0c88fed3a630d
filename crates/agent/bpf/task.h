// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Who a task is, as the agent sees it, and whether it is to be sampled.
#pragma once

#include "sample.h"

#define NAMESPACE_LEVELS 8
#define CGROUP_LEVELS 16
#define CONTROLLERS 16
#define POD_KEY 12

// The loader sets these.
const volatile __u32 pid_namespace = 0;
// As in the first field of /proc/PID/cgroup: 0 is v2.
const volatile __u32 v1_hierarchy = 0, filter_hierarchy = 0;
const volatile __u32 filter_pids = 0, filter_cgroups = 0, filter_pods = 0;

struct pod_key {
    char end_of_uid[POD_KEY];
};

// By PID in the agent's namespace: 1 to sample it, 0 to sample only what it starts.
MAP(roots, HASH, 1, __u32, __u32);
// What those have started, by PID in the first namespace.
MAP(descendants, HASH, 1, __u32, __u32);
MAP(cgroups, HASH, 1, __u64, __u32);
MAP(pods, HASH, 1, struct pod_key, __u32);

// 0 for a task that is neither in the agent's PID namespace nor below it.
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

// Read here, the path outlives both the process and the cgroup, and no cgroup namespace hides its start.
static __always_inline __u32 read_path(struct cgroup *cgroup, char *out)
{
    volatile __u64 used = 0;
    for (int level = 0; level < CGROUP_LEVELS && cgroup; level++, cgroup = parent_of(cgroup)) {
        __u64 at = used;
        if (at >= PATH_BYTES)
            break;
        used = at + (bpf_probe_read_kernel_str(out + at, NAME_BYTES, BPF_CORE_READ(cgroup, kn, name)) & (2 * NAME_BYTES - 1));
    }
    return used;
}

static __always_inline bool in_wanted_cgroup(struct task_struct *task)
{
    struct cgroup *cgroup = cgroup_of(task, filter_hierarchy);
    for (int level = 0; level < CGROUP_LEVELS && cgroup; level++, cgroup = parent_of(cgroup)) {
        __u64 id = BPF_CORE_READ(cgroup, kn, id);
        if (bpf_map_lookup_elem(&cgroups, &id))
            return true;
    }
    return false;
}

static __always_inline bool ends_in_wanted_pod(const char *end)
{
    struct pod_key key;
    return !bpf_probe_read_kernel(&key, sizeof(key), end - POD_KEY) && bpf_map_lookup_elem(&pods, &key);
}

// By name, so that a pod is known before its cgroup exists. `buffer` has room for one name.
static __always_inline bool in_wanted_pod(struct task_struct *task, char *buffer)
{
    struct cgroup *cgroup = cgroup_of(task, v1_hierarchy);
    for (int level = 0; level < CGROUP_LEVELS && cgroup; level++, cgroup = parent_of(cgroup)) {
        const char *name = BPF_CORE_READ(cgroup, kn, name);
        long length = bpf_probe_read_kernel_str(buffer, NAME_BYTES, name) - 1;
        // After the UID comes nothing, ".slice", or ".slice:cri-containerd:" and an ID.
        if (length >= 35 && (ends_in_wanted_pod(name + length) || ends_in_wanted_pod(name + length - 6)))
            return true;
        if (length >= 121 && ends_in_wanted_pod(name + length - 86))
            return true;
    }
    return false;
}

static __always_inline bool is_descendant(struct task_struct *task)
{
    __u32 tgid = BPF_CORE_READ(task, tgid);
    return bpf_map_lookup_elem(&descendants, &tgid);
}

static __always_inline bool is_wanted(struct task_struct *task, __u32 pid, char *buffer)
{
    if (filter_pids && !is_descendant(task)) {
        __u32 *is_sampled = bpf_map_lookup_elem(&roots, &pid);
        if (!is_sampled || !*is_sampled)
            return false;
    }
    return (!filter_cgroups || in_wanted_cgroup(task)) && (!filter_pods || in_wanted_pod(task, buffer));
}
