//! The guard on real cgroups: a kubepods tree of the test's own, below the test's own cgroups.

mod kernel_rules;
mod latency;
mod leftovers;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use binnacle_api::node_audit::{Outcome, Record};
use binnacle_linux::cgroup::Mounts;
use binnacle_qos::knob::Knob;
use binnacle_qos::layout::{Controller, Roots};
use binnacle_qos::node::{Node, period_beside};

use crate::support::*;

const JOB: &str = "besteffort/pod00000000-0000-0000-0000-000000000001";
const SERVICE: &str = "burstable/pod00000000-0000-0000-0000-000000000002";
const CONTROLLERS: [Controller; 3] = [Controller::Cpu, Controller::Cpuacct, Controller::Cpuset];

struct Pods {
    bench: Bench,
    node: Node,
    roots: Vec<Cgroups>,
    cpus: f64,
}

impl Pods {
    fn new() -> Self {
        let mounts = Mounts::read().unwrap();
        let mut hierarchies: Vec<_> = CONTROLLERS
            .iter()
            .map(|controller| mounts.v1(controller.name()).or(mounts.v2()).unwrap().clone())
            .collect();
        hierarchies.dedup();
        // One path must name the tree in every hierarchy, so it starts at their roots.
        let name = format!("binnacle-test-{}", std::process::id());
        let roots: Vec<Cgroups> =
            hierarchies.iter().map(|hierarchy| Cgroups(hierarchy.folder(&name).unwrap())).collect();
        roots.iter().for_each(|root| make(root.0.clone()));
        roots.iter().for_each(|root| make(root.0.join("kubepods")));
        let places = Roots { proc: "/proc".into(), ..Roots::default() };
        let node = Node::find(places, mounts, Some(&format!("/{name}/kubepods"))).unwrap();
        let pods = Self {
            bench: Bench::new(CC),
            node,
            roots,
            cpus: std::thread::available_parallelism().unwrap().get() as f64,
        };
        ["besteffort", "burstable", JOB, SERVICE, &format!("{JOB}/app"), &format!("{SERVICE}/app")]
            .into_iter()
            .for_each(|path| pods.add(path));
        pods
    }

    fn add(&self, path: &str) {
        self.roots.iter().for_each(|root| make(root.0.join("kubepods").join(path)));
    }

    fn cgroup(&self, path: &str) -> String {
        format!("{}/{path}", self.node.layout.kubepods)
    }

    fn file(&self, path: &str, name: &str) -> PathBuf {
        self.node.layout.folder(controller_of(name), &self.cgroup(path)).join(name)
    }

    fn set_quota(&self, path: &str, quota: u64) {
        fs::write(self.node.layout.quota_file(&self.cgroup(path)), quota.to_string()).unwrap();
    }

    /// In cores.
    fn limit(&self) -> f64 {
        let path = self.node.layout.quota_file(&self.cgroup("besteffort"));
        Knob::Quota.read(&path).unwrap().value.amount().unwrap() as f64 / period_beside(&path) as f64
    }

    fn hogs(&self, pod: &str) -> Vec<Background> {
        let enter: String = self.roots.iter().map(|root| root.enter(&format!("kubepods/{pod}/app")) + "; ").collect();
        (0..self.cpus as usize).map(|_| self.bench.spawn(&format!("{enter} exec ./work split 600000"))).collect()
    }

    fn policy(&self, spec: &str) {
        let text = format!(
            "{{apiVersion: binnacle.dev/v1alpha1, kind: NodePolicy, metadata: {{name: test}}, spec: {{{spec}}}}}"
        );
        fs::write(self.bench.path("draft"), text).unwrap();
        fs::rename(self.bench.path("draft"), self.bench.path("policy.yaml")).unwrap();
    }

    fn starts(&self) -> usize {
        self.bench.read("log").matches(r#""message":"guarding""#).count()
    }

    /// Returns once it holds the state folder and heeds signals.
    #[track_caller]
    fn agent(&self, flags: &str) -> Background {
        let (starts, agent) = (self.starts(), self.launch(flags));
        until("the agent to start", || self.starts() > starts);
        agent
    }

    fn launch(&self, flags: &str) -> Background {
        self.bench.spawn(&format!("exec {} --config policy.yaml --kubelet-dir . {flags} 2>> log", self.command()))
    }

    /// An agent's command line, without the source of its policy.
    fn command(&self) -> String {
        let places = "--state-dir state --sysctl-dir absent --resctrl-dir absent";
        format!("$AGENT qos --kubepods-cgroup {} {places}", self.node.layout.kubepods)
    }

    fn stop(&self, mut agent: Background) {
        self.bench.sh(&format!("kill {}", agent.0.id()));
        assert!(agent.0.wait().unwrap().success(), "{}", self.bench.read("log"));
    }

    fn records(&self) -> Vec<Record> {
        // Not standard error, which says so when there is none.
        self.bench.sh("$AGENT audit --state-dir state -o json > records");
        self.bench.read("records").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Every file that the guard could change.
    fn files(&self) -> BTreeMap<String, String> {
        let names = [
            "cpu.cfs_quota_us",
            "cpu.cfs_period_us",
            "cpu.max",
            "cpu.cfs_burst_us",
            "cpu.max.burst",
            "cpu.idle",
            "cpu.shares",
            "cpu.weight",
            "cpuset.cpus",
        ];
        let paths = self
            .node
            .descendants(Controller::Cpu, &self.node.layout.kubepods)
            .into_iter()
            .flat_map(|cgroup| names.map(|name| self.node.layout.folder(controller_of(name), &cgroup).join(name)));
        paths
            .filter_map(|path| Some((path.display().to_string(), fs::read_to_string(path).ok()?.trim().into())))
            .collect()
    }

    /// The records must lead, without a gap or a repeat, from each file's first value to its present one.
    #[track_caller]
    fn assert_audit_explains(&self, first: &BTreeMap<String, String>) {
        let mut told = first.clone();
        for record in self.records() {
            assert_eq!((record.outcome.as_str(), &told[&record.file]), ("done", &record.before), "{record:#?}");
            assert_ne!(record.before, record.after);
            told.insert(record.file, record.after);
        }
        assert_eq!(told, self.files());
    }
}

impl Drop for Pods {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.bench.read("log");
            println!(
                "The end of the agent's log:\n{}",
                &log[log.floor_char_boundary(log.len().saturating_sub(2000))..]
            );
        }
    }
}

/// The controller that a cgroup's file belongs to.
fn controller_of(file: &str) -> Controller {
    let prefix = file.split('.').next().unwrap();
    CONTROLLERS.into_iter().find(|controller| controller.name() == prefix).unwrap()
}

/// Makes a cgroup, as a kubelet would.
fn make(folder: PathBuf) {
    let parent = folder.parent().unwrap();
    if parent.join("cgroup.controllers").exists() {
        fs::write(parent.join("cgroup.subtree_control"), "+cpu +cpuset").unwrap();
    }
    fs::create_dir(&folder).unwrap();
    for name in ["cpuset.cpus", "cpuset.mems"].into_iter().filter(|_| folder.join("cpuset.cpu_exclusive").exists()) {
        fs::write(folder.join(name), fs::read(parent.join(name)).unwrap()).unwrap();
    }
}

#[test]
fn a_hog_is_held_to_its_budget_and_the_audit_has_what_a_watcher_saw() {
    let pods = Pods::new();
    let (first, quota) = (pods.files(), pods.node.layout.quota_file(&pods.cgroup("besteffort")));
    let (is_done, _hogs) = (AtomicBool::new(false), pods.hogs(JOB));
    pods.policy("cpuSuppression: {policy: cfsQuota, holdSeconds: 3}");
    let seen = std::thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let (mut seen, started) = (vec![first[quota.to_str().unwrap()].clone()], Instant::now());
            while !is_done.load(Ordering::Relaxed) && started.elapsed().as_secs() < 200 {
                seen.push(fs::read_to_string(&quota).unwrap().trim().into());
                sleep(Duration::from_millis(25));
            }
            seen.dedup();
            seen
        });
        let agent = pods.agent("");
        until("a limit near the threshold", || (0.5 * pods.cpus..=0.65 * pods.cpus).contains(&pods.limit()));
        // Whatever else runs on this machine may move the budget, so a quiet spell is waited for.
        until("a steady state", || {
            let (records, used) = (pods.records().len(), pods.node.cpu_seconds(&pods.cgroup("besteffort")).unwrap());
            sleep(Duration::from_secs(6));
            let cores = (pods.node.cpu_seconds(&pods.cgroup("besteffort")).unwrap() - used) / 6.0;
            pods.records().len() == records && (0.9..1.05).contains(&(cores / pods.limit()))
        });
        pods.set_quota(SERVICE, (pods.cpus * 40_000.0) as u64);
        let service = pods.hogs(SERVICE);
        until("a cut", || pods.limit() <= 0.28 * pods.cpus);
        drop(service);
        until("a recovery", || pods.limit() >= 0.5 * pods.cpus);
        // The watcher must get a look at each of the last two values.
        sleep(Duration::from_millis(300));
        pods.stop(agent);
        sleep(Duration::from_millis(300));
        is_done.store(true, Ordering::Relaxed);
        watcher.join().unwrap()
    });
    let records = pods.records();
    assert_eq!(
        Vec::from_iter(records.iter().map(|each| [&each.before, &each.after])),
        Vec::from_iter(seen.windows(2).map(|pair| [&pair[0], &pair[1]]))
    );
    assert_eq!(seen.first(), seen.last());
    assert!(
        records.iter().any(|each| each.reason.contains("limit cut")
            && each.reason.contains(&format!("top consumers: {}", &SERVICE[13..]))),
        "{records:#?}"
    );
    assert_eq!(pods.bench.read("log").matches(r#""message":"audit""#).count(), records.len());
}

const EVERYTHING: &str =
    "cpuSuppression: {policy: cfsQuota, thresholdPercent: 5, minPercent: 5}, cpuBurst: {percent: 50}";

#[test]
fn after_a_kill_at_any_point_no_change_is_lost_or_invented_and_all_is_restored() {
    let pods = Pods::new();
    pods.set_quota(&format!("{JOB}/app"), 90_000);
    for number in 0..40 {
        let pod = format!("burstable/pod{number:032x}");
        pods.add(&pod);
        pods.set_quota(&pod, 50_000);
    }
    let first = pods.files();
    for round in 0..24 {
        let (before, starts, was_on) = (pods.files(), pods.starts(), round % 2 == 0);
        pods.policy(if was_on { EVERYTHING } else { "" });
        let agent = pods.launch("--tick 100ms");
        // In the midst of a batch: shortly after its first write.
        let watched = pods.node.layout.burst_file(&pods.cgroup(&format!("burstable/pod{:032x}", 0)));
        until("a write, or a start with nothing to write there", || {
            let (has_started, since) = (pods.starts() > starts, Instant::now());
            while since.elapsed().as_millis() < 400 {
                if fs::read_to_string(&watched).unwrap().trim() != before[watched.to_str().unwrap()] {
                    return true;
                }
            }
            has_started
        });
        sleep(Duration::from_micros(round * 300));
        drop(agent);
    }
    pods.policy(EVERYTHING);
    let agent = pods.agent("--tick 100ms");
    until("the limit", || pods.limit() < pods.cpus);
    assert!(
        String::from_utf8_lossy(&pods.bench.try_sh("$AGENT qos restore --state-dir state").stderr)
            .contains("stop that first")
    );
    drop(agent);
    assert_ne!(pods.files(), first);
    pods.stop(pods.agent("--tick 100ms"));
    assert_eq!(pods.files(), first);
    pods.assert_audit_explains(&first);

    let agent = pods.agent("--tick 100ms");
    until("the limit", || pods.limit() < pods.cpus);
    drop(agent);
    pods.bench.sh("$AGENT qos restore --state-dir state");
    assert_eq!(pods.files(), first);
    pods.assert_audit_explains(&first);
}

#[test]
fn a_cpuset_narrows_the_whole_class_avoids_pinned_cpus_and_frees_newcomers_too() {
    let pods = Pods::new();
    assert!(pods.cpus >= 2.0, "this needs two CPUs");
    let (first, hogs, all) = (pods.files(), pods.hogs(JOB), pods.node.cpus_of(&pods.node.layout.kubepods).unwrap());
    let allowed = || {
        Knob::Cpus
            .parse(pods.bench.sh(&format!("grep Cpus_allowed_list /proc/{}/status | cut -f2", hogs[0].0.id())).trim())
            .unwrap()
            .set()
            .unwrap()
            .clone()
    };
    pods.policy("cpuSuppression: {policy: cpuset, thresholdPercent: 10}");
    let agent = pods.agent("--tick 200ms");
    until("one CPU", || allowed().len() < all.len());
    let chosen = allowed();
    let shared = binnacle_qos::knob::format_set(&(&all - &chosen));
    pods.stop(agent);
    pods.assert_audit_explains(&first);

    let agent = pods.agent("--tick 200ms");
    until("one CPU", || allowed() == chosen);
    let newcomer = format!("besteffort/pod{:032x}", 9);
    drop(agent);
    pods.add(&newcomer);
    pods.bench.sh("$AGENT qos restore --state-dir state");
    assert_eq!((pods.node.cpus_of(&pods.cgroup(&newcomer)).unwrap(), allowed()), (all.clone(), all.clone()));

    // Under the static policy on v1, only containers are narrowed.
    let container = format!("{JOB}/{}", "c".repeat(64));
    pods.add(&container);
    fs::write(
        pods.bench.path("cpu_manager_state"),
        format!(r#"{{"policyName": "static", "defaultCpuSet": "{shared}"}}"#),
    )
    .unwrap();
    let agent = pods.agent("--tick 200ms");
    until("the pinned CPU to be left", || pods.node.cpus_of(&pods.cgroup(&container)).unwrap().is_disjoint(&chosen));
    pods.stop(agent);
    assert!(pods.records().iter().all(|record| record.outcome == Outcome::Done));
}

#[test]
fn the_default_is_a_long_period_over_idle_pods_and_gives_way_to_the_plain_quota() {
    let pods = Pods::new();
    pods.set_quota(&format!("{JOB}/app"), 90_000);
    let (first, quota) = (pods.files(), pods.node.layout.quota_file(&pods.cgroup("besteffort")));
    let await_quota = |period, idle: &str| {
        until("the quota", || {
            let is_idle = fs::read_to_string(pods.file(JOB, "cpu.idle")).unwrap();
            (pods.limit() - 0.1 * pods.cpus).abs() < 0.005 && period_beside(&quota) == period && is_idle.trim() == idle
        });
    };
    pods.policy("cpuSuppression: {thresholdPercent: 10, minPercent: 10}");
    let agent = pods.agent("--tick 100ms");
    await_quota(500_000, "1");
    pods.policy("cpuSuppression: {thresholdPercent: 10, minPercent: 10, policy: cfsQuota}");
    await_quota(100_000, "0");
    pods.policy("cpuSuppression: {thresholdPercent: 10, minPercent: 10}");
    await_quota(500_000, "1");
    drop(agent);
    pods.bench.sh("$AGENT qos restore --state-dir state");
    assert_eq!(pods.files(), first);
    assert!(pods.records().iter().all(|record| record.outcome == Outcome::Done));
}

#[test]
fn with_a_log_that_nobody_reads_it_limits_restores_and_stops() {
    let pods = Pods::new();
    let first = pods.files();
    pods.policy(EVERYTHING);
    let flags = format!(
        "--kubepods-cgroup {} --kubelet-dir . --sysctl-dir absent --resctrl-dir absent",
        pods.node.layout.kubepods
    );
    // `dd` ends when the pipe is full, so the agent's very first line finds no room.
    let agent = pods.bench.spawn(&format!(
        "mkfifo unread; exec 3<>unread; dd if=/dev/zero of=unread bs=4096 oflag=nonblock 2>/dev/null || true
         exec $AGENT qos --config policy.yaml --state-dir state --tick 100ms {flags} 2>&3"
    ));
    until("a limit", || pods.limit() < pods.cpus);
    pods.stop(agent);
    assert_eq!(pods.files(), first);
}

#[test]
fn idle_and_burst_are_set_on_pods_and_follow_the_policy_file() {
    let pods = Pods::new();
    let weight = pods.file(JOB, if pods.node.layout.is_v1(Controller::Cpu) { "cpu.shares" } else { "cpu.weight" });
    fs::write(&weight, "2").unwrap();
    pods.set_quota(SERVICE, 50_000);
    let (first, read) = (pods.files(), |path: PathBuf| fs::read_to_string(path).unwrap().trim().to_owned());
    pods.policy("cpuIdle: true, cpuBurst: {percent: 50}, cpuSuppression: {}, watermarkScaleFactor: 99, resctrl: {bestEffort: {}}");
    let agent = pods.agent("--tick 100ms --dry-run");
    until("a dry run's report", || pods.bench.read("log").contains("limit set"));
    pods.stop(agent);
    assert!(pods.files() == first && !pods.bench.path("state").exists());
    assert_eq!(
        ["sysctl", "resctrl"].map(|control| pods
            .bench
            .read("log")
            .matches(&format!(
                r#"unsupported on this node: {}"#,
                if control == "sysctl" { "there is no" } else { control }
            ))
            .count()),
        [1, 1]
    );

    pods.policy("cpuIdle: true, cpuBurst: {percent: 50}");
    let _agent = pods.agent("--tick 100ms");
    until("a burst", || read(pods.node.layout.burst_file(&pods.cgroup(SERVICE))) == "25000");
    assert_eq!([JOB, "besteffort"].map(|path| read(pods.file(path, "cpu.idle"))), ["1", "0"]);
    pods.policy("cpuIdle: maybe");
    until("the complaint", || pods.bench.read("log").contains("policy.yaml:1: NodePolicy test: spec.cpuIdle"));
    assert_eq!(read(pods.file(JOB, "cpu.idle")), "1");
    fs::remove_file(pods.bench.path("policy.yaml")).unwrap();
    until("all to be restored, the weight too", || pods.files() == first);
}

#[test]
fn a_full_disk_stops_changes_but_no_restore() {
    let pods = Pods::new();
    pods.set_quota("besteffort", 100_000);
    pods.policy("cpuSuppression: {thresholdPercent: 0}");
    let quota = pods.node.layout.quota_file(&pods.cgroup("besteffort"));
    let script = format!(
        r#"mkdir disk; mount -t tmpfs -o size=4m tmpfs disk; limit() {{ cut -d' ' -f1 {}; }}
        start() {{ $AGENT qos --config policy.yaml --state-dir disk --kubepods-cgroup {} --tick 100ms 2>> full.log & }}
        fill() {{ rm -f disk/reserve; cat /dev/zero >> disk/filler 2>/dev/null || true; }}
        start; until [ $(limit) = 2000 ]; do sleep 0.1; done; kill -KILL $!; wait $! || true; fill
        $AGENT qos restore --state-dir disk 2>> full.log; echo restored $(limit)
        fill; : > full.log; start; until grep -q 'its original cannot be saved' full.log; do sleep 0.1; done
        echo unchanged $(limit); kill $!; wait $!"#,
        quota.display(),
        pods.node.layout.kubepods
    );
    fs::write(pods.bench.path("script"), script).unwrap();
    let said = pods.bench.sh("timeout 60 unshare --mount bash -e script || cat full.log");
    assert!(said.contains("restored 100000\nunchanged 100000"), "{said}");
}
