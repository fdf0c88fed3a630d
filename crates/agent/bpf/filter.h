// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Whether a task is to be sampled. It must pass each kind of filter that is on.
#pragma once

#include "task.h"

// The shortest name of a pod's cgroup: "pod" and the 32 digits of a static pod's hash.
#define SHORTEST_POD_NAME 35
// What may follow the UID in that name: ".slice", or ".slice:cri-containerd:" and a container's ID.
#define SLICE_SUFFIX 6
#define CONTAINER_SUFFIX 86

// The loader sets these, and the sizes of the maps.
const volatile __u32 filter_pids = 0, filter_cgroups = 0, filter_pods = 0;
// The hierarchy of the wanted cgroups.
const volatile __u32 filter_hierarchy = 0;

struct pod_key {
    char end_of_uid[POD_KEY_BYTES];
};

// By PID in the agent's namespace: 1 to sample it and what it starts, 0 to sample only the first child that it starts.
MAP(roots, HASH, 1, __u32, __u32);
// What those have started, by PID in the first namespace.
MAP(descendants, HASH, 1, __u32, __u32);
// The wanted cgroups, by ID.
MAP(cgroups, HASH, 1, __u64, __u32);
MAP(pods, HASH, 1, struct pod_key, __u32);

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
    return !bpf_probe_read_kernel(&key, sizeof(key), end - POD_KEY_BYTES) && bpf_map_lookup_elem(&pods, &key);
}

// This goes by name, so that a pod is known before its cgroup exists. `buffer` has room for one name.
static __always_inline bool in_wanted_pod(struct task_struct *task, char *buffer)
{
    struct cgroup *cgroup = cgroup_of(task, v1_hierarchy);
    for (int level = 0; level < CGROUP_LEVELS && cgroup; level++, cgroup = parent_of(cgroup)) {
        const char *name = BPF_CORE_READ(cgroup, kn, name);
        long length = bpf_probe_read_kernel_str(buffer, NAME_BYTES, name) - 1;
        const char *end = name + length;
        if (length >= SHORTEST_POD_NAME && (ends_in_wanted_pod(end) || ends_in_wanted_pod(end - SLICE_SUFFIX)))
            return true;
        if (length >= SHORTEST_POD_NAME + CONTAINER_SUFFIX && ends_in_wanted_pod(end - CONTAINER_SUFFIX))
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
