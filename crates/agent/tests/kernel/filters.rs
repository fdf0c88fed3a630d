//! Each filter lets through its own processes and not the one beside them. Those by pod are tested on the node.

use crate::support::*;

const TWO: &str = "; cp work wanted; cp work other";

#[track_caller]
fn assert_only_wanted(stacks: &Stacks) {
    stacks.assert_share(&["wanted;_start;"], &[], 0.9..=1.0);
    assert_eq!(stacks.count(&["other;"]), 0);
}

#[test]
fn a_command_takes_its_descendants_along() {
    let bench = Bench::new(&format!("{CC}{TWO}"));
    let _other = bench.spawn("exec ./other split 60000");
    assert_only_wanted(&bench.profile("-- sh -c '(sh -c \"./wanted split 300; true\"; true); true'"));
}

#[test]
fn a_pid_takes_along_children_forked_before_during_and_after_the_agents_start() {
    let bench = Bench::new(&format!("{CC}{TWO}"));
    let _other = bench.spawn("exec ./other split 60000");
    // No child works before the sampling has begun.
    let script = "exec 9> gate; flock 9
        child() { ln work child-$1; (exec 9>&-; flock --shared gate true; exec ./child-$1 split 30) & }
        child 0; $AGENT profile --frequency 997 -o stacks.folded --pid $$ 2> said 9>&- &
        agent=$!; disown
        for n in $(seq 3000); do grep -qs Sampling said && break; kill -0 $agent; child $n; sleep 0.02; done
        child last; flock --unlock 9; wait";
    // This returns when the agent too has closed its output.
    bench.sh(script);
    let (stacks, children) = (Stacks(bench.read("stacks.folded")), bench.sh("echo child-*"));
    let missed = Vec::from_iter(children.split_whitespace().filter(|name| stacks.count(&[&format!("{name};")]) == 0));
    assert!(missed.is_empty() && children.contains("child-1"), "missed {missed:?} of {children}{}", bench.read("said"));
    assert_eq!(stacks.count(&["other;"]), 0);
}

#[test]
fn a_cgroup_takes_those_below_it_and_names_the_container_after_it_is_gone() {
    let bench = Bench::new(&format!("{CC}{TWO}"));
    let (id, uid) = ("0123456789abcdef".repeat(4), "291fe646-1353-4a0c-a7ec-3e4944b2be5f");
    let path = format!("kubepods/besteffort/pod{uid}/{id}");
    for hierarchy in Cgroups::hierarchies() {
        let cgroups = Cgroups::new(&hierarchy);
        let _other = bench.spawn(&format!("{}; exec ./other split 60000", cgroups.enter("beside")));
        let wanted = bench.spawn(&format!("{}; exec ./wanted split 60000", cgroups.enter(&path)));
        let stacks = bench.profile(&format!("--cgroup {}/kubepods --duration 1s", cgroups.0.display()));
        assert_only_wanted(&stacks);
        assert_eq!(stacks.count(&["container 0123456789ab;"]), stacks.count(&[]));
        let runtime = r#"{"language":"native","version":null,"libc":"glibc"}"#;
        let expected = format!(r#"{{"container_id":"{id}","pod_uid":"{uid}","qos":"BestEffort","runtime":{runtime}}}"#);
        assert_eq!(bench.sh(&format!("$AGENT identify --pid {}", wanted.0.id())).trim(), expected);
        drop(wanted);

        // The agent is stopped while the process and its cgroup come and go.
        let (enter, folder) = (cgroups.enter(&path), cgroups.0.join(&path));
        let line = format!(
            "kill -STOP $PPID; ({enter}; exec ./wanted split 100); rmdir {}; kill -CONT $PPID",
            folder.display()
        );
        std::fs::write(bench.path("script"), line).unwrap();
        let stacks = bench.profile("-- bash script");
        assert!(stacks.count(&["container 0123456789ab;wanted;[cut off]"]) >= 30, "{}", stacks.0);
    }
}

#[test]
fn in_a_nested_pid_namespace_only_that_and_those_below_are_sampled() {
    let bench = Bench::new(&format!("{CC}{TWO}"));
    let cgroups = Cgroups::new(&Cgroups::hierarchies()[0]);
    let enter = cgroups.enter("");
    let _other = bench.spawn(&format!("{enter}; exec ./other split 60000"));
    let script = format!(
        "({enter}; exec unshare --pid --fork ./wanted split 60000) &
         $AGENT profile --frequency 499 --duration 1s --cgroup {} -o stacks.folded",
        cgroups.0.display()
    );
    std::fs::write(bench.path("script"), script).unwrap();
    bench.sh("unshare --pid --fork --mount-proc bash -e script");
    assert_only_wanted(&Stacks(bench.read("stacks.folded")));
}

#[test]
fn what_is_missing_is_named_at_start() {
    let bench = Bench::new("cc $PROGRAMS/forbid.c -o forbid");
    // Real lockdown lasts until a reboot, so this shows only the file that reports it.
    let locked_down = "unshare --mount sh -ec 'cd /sys/kernel; mount -t tmpfs tmpfs security
        echo none integrity [confidentiality] > security/lockdown; cd $OLDPWD; $AGENT profile -o out -- true'";
    for (line, named) in [
        ("./forbid bpf $AGENT profile -o out -- true", "a seccomp profile forbids the system call bpf"),
        ("./forbid perf_event_open $AGENT profile -o out -- true", "forbids the system call perf_event_open"),
        ("unshare --map-root-user $AGENT profile -o out -- true", "in a user namespace"),
        (locked_down, "lockdown=integrity"),
        ("setpriv --bounding-set -bpf,-sys_admin $AGENT profile -o out -- true", "lacks CAP_BPF"),
        ("setpriv --bounding-set -perfmon,-sys_admin $AGENT profile -o out -- true", "lacks CAP_PERFMON"),
        (
            "unshare --mount sh -c 'mount -t tmpfs tmpfs /sys/kernel/btf; $AGENT profile -o out -- true'",
            "CONFIG_DEBUG_INFO_BTF",
        ),
        ("$AGENT profile -o out --cgroup /absent", "there is no cgroup /absent"),
        ("$AGENT profile -o out --pid 999999999", "there is no process"),
        ("$AGENT profile -o out -- ./absent", "running ./absent"),
        ("$AGENT profile -o absent/out -- true", "opening absent/out"),
        ("$AGENT profile --node-name a --listen 0.0.0.0:1", "must be on loopback"),
        ("printf '0::/\\nnot it\\n' | $AGENT identify --cgroup-file -", "-:2:"),
    ] {
        let output = bench.try_sh(line);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && said.contains(named) && !bench.path("out").exists(),
            "{line}: {said}"
        );
    }
    assert!(
        bench.sh("setpriv --bounding-set -sys_ptrace $AGENT profile -o out -- true").contains("without CAP_SYS_PTRACE")
    );
    assert_eq!(bench.try_sh("$AGENT profile -o out -- sh -c 'exit 7'").status.code(), Some(7));
}
