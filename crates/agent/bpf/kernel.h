// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The kernel's types, with only the fields that are read. CO-RE finds their offsets at load.
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define PF_EXITING 0x00000004
#define PF_KTHREAD 0x00200000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common {
    unsigned int inum;
};
struct pid_namespace {
    struct ns_common ns;
};
struct upid {
    int nr;
    struct pid_namespace *ns;
};
struct pid {
    unsigned int level;
    struct upid numbers[1];
};
struct kernfs_node {
    const char *name;
    __u64 id;
};
struct cgroup_root {
    int hierarchy_id;
};
struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};
struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
    struct cgroup_root *root;
};
struct css_set {
    struct cgroup_subsys_state *subsys[1];
    struct cgroup *dfl_cgrp;
};
struct super_block {
    __u32 s_dev;
};
struct inode {
    unsigned long i_ino;
    struct super_block *i_sb;
};
struct file {
    struct inode *f_inode;
};
struct mm_struct {
    struct file *exe_file;
    unsigned long exec_vm, start_code, start_stack;
};
struct mm_struct___from_6_4 {
    int mm_lock_seq;
};
struct mm_struct___from_6_13 {
    struct seqcount {
        unsigned int sequence;
    } mm_lock_seq;
};
typedef struct {
    int counter;
} atomic_t;
struct signal_struct {
    atomic_t live;
};
struct task_group {
    struct cgroup_subsys_state css;
};
struct rq {
    int cpu;
};
struct cfs_rq {
    struct rq *rq;
    // No kernel has all three. They are of Linux 6.6 and later, of 5.19 and later, and of earlier releases.
    __u64 throttled_clock_self_time, throttled_clock_pelt_time, throttled_clock_task_time;
};
struct sched_entity {
    struct cfs_rq *cfs_rq;
};
struct task_struct___before_5_14 {
    long state;
};
struct task_struct {
    unsigned int __state;
    int on_cpu;
    struct sched_entity se;
    struct task_group *sched_task_group;
    void *stack;
    unsigned int flags;
    int pid, tgid;
    struct mm_struct *mm;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    __u64 start_time, self_exec_id;
    char comm[16];
    struct signal_struct *signal;
    struct css_set *cgroups;
};
struct bpf_iter__task {
    struct task_struct *task;
};
#pragma clang attribute pop

#define MAP(name, kind, size, key_type, value_type) \
    struct {                                        \
        __uint(type, BPF_MAP_TYPE_##kind);          \
        __uint(max_entries, size);                  \
        __type(key, key_type);                      \
        __type(value, value_type);                  \
    } name SEC(".maps")

// Makes the compiler check and use one and the same register, which is the only way for the verifier to see the bound.
#define KEEP_IN_REGISTER(variable) asm volatile("" : "+r"(variable))

// The eight bytes at an address of the current process, or 0 if they cannot be read.
static __always_inline __u64 user_word(__u64 address)
{
    __u64 word;
    bpf_probe_read_user(&word, sizeof(word), (void *)address);
    return word;
}

// Whether a task wants a CPU, or has one.
static __always_inline bool is_runnable(struct task_struct *task)
{
    if (bpf_core_field_exists(task->__state))
        return !BPF_CORE_READ(task, __state);
    return !BPF_CORE_READ((struct task_struct___before_5_14 *)task, state);
}
