//! Properties of the state machine, against a small cluster with a kubelet, a controller and admission that lags.

use std::collections::BTreeSet;

use binnacle_api::hold::Blame;
use serde_json::json;

use super::{given, offer};
use crate::Settings;
use crate::health::PodHealth;
use crate::health::fixtures::{COPIER, TestPod, time};
use crate::rollback::{Action, Hold, Offer, View, decide};

/// The seconds for which each run goes on, by which time all must have settled.
const SECONDS: i64 = 220;
/// The seconds from the kill of a leader until the next one acts.
const FAILOVER: i64 = 15;

/// What an agent or an application does to a pod.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    CannotPull,
    Hangs,
    /// It exits with this code after so many seconds, during which it is Ready, as a worker with no probe is.
    Exits {
        code: i32,
        after: i64,
    },
}

#[derive(Clone, Debug)]
struct Workload {
    name: String,
    replicas: usize,
    starts: i64,
    agent: Fault,
    application: Fault,
}

#[derive(Clone, Debug)]
struct Scenario {
    workloads: Vec<Workload>,
    /// The seconds after which admission sees a hold, or `None` if it never does.
    lag: Option<i64>,
}

impl Scenario {
    fn draw(seed: u64) -> Self {
        let mut state = seed;
        let mut below = |limit: i64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33).cast_signed() % limit
        };
        let mut workloads = Vec::new();
        for number in 0..=below(4) {
            let mut fault = |odds| match below(odds) {
                0 => Fault::CannotPull,
                1 => Fault::Hangs,
                2 | 3 => Fault::Exits { code: [0, 1, 137][below(3) as usize], after: 1 + below(12) },
                _ => Fault::None,
            };
            let (agent, application) = (fault(5), fault(12));
            let (replicas, starts) = (1 + below(2) as usize, below(8));
            workloads.push(Workload { name: format!("w{number}"), replicas, starts, agent, application });
        }
        Self { workloads, lag: Some(below(3)) }
    }
}

struct Pod {
    name: String,
    json: TestPod,
    health: PodHealth,
    fault: Fault,
    /// When the kubelet next starts or reaps its container.
    next_event: i64,
    is_running: bool,
    backoff: i64,
}

impl Pod {
    /// Acts as the kubelet, which restarts a container at once the first time, and then backs off.
    fn advance(&mut self, now: i64) {
        if now != self.next_event {
            return;
        }
        let json = self.json.clone();
        self.json = match self.fault {
            Fault::None => json.serving(now),
            Fault::CannotPull => json.waiting("app", "ErrImagePull"),
            Fault::Hangs => json.running("app", now),
            Fault::Exits { code, .. } if self.is_running => {
                self.next_event = now + self.backoff.max(1);
                self.backoff = (self.backoff * 2).max(10);
                json.exited("app", now, code)
            }
            Fault::Exits { after, .. } => {
                self.next_event = now + after;
                json.serving(now)
            }
        };
        self.is_running = !self.is_running;
        self.health = self.json.health();
    }
}

struct Cluster {
    scenario: Scenario,
    settings: Settings,
    offer: Offer,
    pods: Vec<Pod>,
    holds: Vec<Hold>,
    now: i64,
    /// The time of each write so far.
    writes: Vec<i64>,
    deletions: usize,
    /// The leader is killed in place of making the write of this number.
    kill_at: Option<usize>,
    leads_from: i64,
}

impl Cluster {
    fn run(scenario: &Scenario, kill_at: Option<usize>) -> Self {
        let mut cluster = Self {
            scenario: scenario.clone(),
            settings: Settings::default(),
            offer: offer("main", "java:1"),
            pods: Vec::new(),
            holds: Vec::new(),
            now: 0,
            writes: Vec::new(),
            deletions: 0,
            kill_at,
            leads_from: 0,
        };
        cluster.run_for(SECONDS);
        cluster
    }

    fn run_for(&mut self, seconds: i64) {
        for _ in 0..seconds {
            self.create_missing_pods();
            self.pods.iter_mut().for_each(|pod| pod.advance(self.now));
            if self.now >= self.leads_from {
                self.lead();
            }
            self.now += 1;
        }
    }

    fn create_missing_pods(&mut self) {
        for workload in self.scenario.workloads.iter().filter(|workload| workload.starts <= self.now) {
            for name in (0..workload.replicas).map(|index| format!("{}-{index}", workload.name)) {
                if self.pods.iter().all(|pod| pod.name != name) {
                    self.pods.push(self.admit(workload, name));
                }
            }
        }
    }

    fn admit(&self, workload: &Workload, name: String) -> Pod {
        let applies = |hold: &Hold| {
            let is_for_it = match &hold.spec.workload {
                Some(held) => held.name == workload.name,
                None => !hold.spec.exempt.contains(&format!("StatefulSet shop/{}", workload.name)),
            };
            let is_seen = self.scenario.lag.is_some_and(|lag| hold.created <= time(self.now - lag));
            is_for_it && is_seen && hold.spec.is_in_force() && hold.spec.digest == self.offer.digest.text
        };
        let mut next_event = self.now + 1;
        let mut json = given(&self.offer, &workload.name, self.now);
        let mut fault = workload.application;
        if self.holds.iter().any(applies) {
            let decision = json!({"outcome": "refused", "reason": "Withheld", "digest": self.offer.digest.text});
            json = TestPod::new(&workload.name, self.now).decision(decision);
        } else if workload.agent == Fault::CannotPull {
            json = json.waiting(COPIER, "ErrImagePull");
            next_event = -1;
        } else if workload.agent != Fault::None && fault != Fault::CannotPull {
            fault = workload.agent;
        }
        let json = json.with("/metadata/name", json!(name));
        Pod { name, health: json.health(), json, fault, next_event, is_running: false, backoff: 0 }
    }

    fn lead(&mut self) {
        let view = View {
            pods: self.pods.iter().map(|pod| &pod.health).collect(),
            holds: self.holds.iter().collect(),
            offers: Some([&self.offer].into_iter().collect()),
            settings: &self.settings,
            now: time(self.now),
        };
        let mut holds = self.holds.clone();
        let mut deleted = BTreeSet::new();
        for action in decide(&view) {
            if self.kill_at.take_if(|number| *number == self.writes.len()).is_some() {
                self.leads_from = self.now + FAILOVER;
                break;
            }
            self.writes.push(self.now);
            match action {
                Action::Withhold(hold) => {
                    assert!(holds.iter().all(|other| other.name != hold.name));
                    holds.push(Hold { created: time(self.now), ..hold });
                }
                Action::Judge(hold, blame) => holds.iter_mut().find(|each| *each == hold).unwrap().spec.blame = blame,
                Action::End(hold, _) => holds.retain(|each| each != hold),
                Action::Replace { pod, .. } => assert!(deleted.insert(pod.to_owned())),
                Action::ReportNoRoom(_) => panic!("there is room"),
            }
        }
        self.holds = holds;
        for pod in self.pods.extract_if(.., |pod| deleted.contains(&pod.name)) {
            let conditions = pod.json.0["status"]["conditions"].as_array().unwrap();
            assert!(
                conditions.iter().all(|each| each["status"] == "False"),
                "{} served: {:?}",
                pod.name,
                self.scenario
            );
            self.deletions += 1;
        }
    }

    fn pods_of(&self, workload: &Workload) -> impl Iterator<Item = &Pod> {
        self.pods.iter().filter(|pod| pod.health.workload().name == workload.name)
    }

    /// How it all ended: each hold with its blame, and the pods that are well.
    fn end(&self) -> BTreeSet<String> {
        let holds = self.holds.iter().map(|hold| format!("{} {:?}", hold.name, hold.spec.blame));
        let well = self.pods.iter().filter(|pod| pod.fault == Fault::None && pod.health.serves());
        holds.chain(well.map(|pod| pod.name.clone())).collect()
    }
}

#[test]
fn every_service_comes_back_with_one_replacement_and_all_holds_end_with_their_cause() {
    let mut seen_blames = BTreeSet::new();
    for scenario in (0..100).map(Scenario::draw) {
        let mut cluster = Cluster::run(&scenario, None);
        assert!(cluster.deletions <= cluster.pods.len(), "{scenario:?}");
        assert!(cluster.writes.iter().all(|at| *at < SECONDS - 60), "it does not rest: {scenario:?}");
        for workload in &scenario.workloads {
            let hold = cluster.holds.iter().find(|hold| hold.workload().is_some_and(|id| id.name == workload.name));
            let blame = hold.map(|hold| hold.spec.blame);
            seen_blames.insert(format!("{blame:?}"));
            match (workload.agent, workload.application) {
                (Fault::None, Fault::None | Fault::CannotPull) => assert_eq!(blame, None, "{scenario:?}"),
                (Fault::None, _) => assert_eq!(blame, Some(Blame::Cleared), "{scenario:?}"),
                (_, Fault::None) => {
                    assert_eq!(blame, Some(Blame::Confirmed), "{scenario:?}");
                    let is_back = |pod: &Pod| {
                        pod.fault == Fault::None
                            && pod.health.ready_since().is_some_and(|at| at < time(workload.starts + 60))
                    };
                    assert!(cluster.pods_of(workload).all(is_back), "{workload:?} in {scenario:?}");
                }
                (Fault::CannotPull, Fault::CannotPull) => assert_eq!(blame, Some(Blame::Cleared), "{scenario:?}"),
                (Fault::CannotPull, _) => assert_eq!(blame, Some(Blame::Confirmed), "{scenario:?}"),
                _ => assert_ne!(blame, Some(Blame::Confirmed), "{scenario:?}"),
            }
        }

        cluster.offer = offer("main", "java:2");
        cluster
            .scenario
            .workloads
            .iter_mut()
            .for_each(|workload| (workload.agent, workload.application) = (Fault::None, Fault::None));
        cluster.run_for(SECONDS);
        assert_eq!(cluster.holds, [], "{scenario:?}");
    }
    assert_eq!(seen_blames.len(), 4, "the scenarios leave out a case: {seen_blames:?}");
}

#[test]
fn a_kill_before_any_write_leads_to_the_same_end() {
    for scenario in (0..30).map(Scenario::draw) {
        let undisturbed = Cluster::run(&scenario, None);
        for write in 0..undisturbed.writes.len() {
            let killed = Cluster::run(&scenario, Some(write));
            assert_eq!(killed.end(), undisturbed.end(), "killed at write {write} of {scenario:?}");
            assert!(killed.deletions <= killed.pods.len(), "{scenario:?}");
        }
    }
}

#[test]
fn replacing_stops_even_if_admission_never_obeys() {
    for scenario in (0..8).map(Scenario::draw) {
        let mut cluster = Cluster::run(&Scenario { lag: None, ..scenario.clone() }, None);
        cluster.run_for(2400);
        assert!(cluster.deletions <= 7 * cluster.pods.len(), "{} deletions in {scenario:?}", cluster.deletions);
        assert!(cluster.writes.iter().all(|at| *at < 2200), "{scenario:?}");
    }
}
