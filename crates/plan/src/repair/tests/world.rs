//! A cluster of StatefulSets with one replica each. It has their controller, a kubelet, and a crude rollback.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use binnacle_api::hold::Blame;
use binnacle_api::keys;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::fleet::fixtures::{evidence, instrumentation, plan_in};
use crate::fleet::{State, WorkloadId};
use crate::health::fixtures::{COPIER, TestPod, time};
use crate::pod::Plan;
use crate::pod::facts::Kind;
use crate::repair::*;
use crate::rollback::Hold;

pub const LIMITS: Limits = Limits { timeout: Duration::from_secs(30), soak: Duration::from_secs(8) };
const INJECT: &str = "instrumentation.opentelemetry.io/inject-java";

/// An agent image, named for what it does to a pod. Any other name works.
pub const TYPO: &str = "java:typo";
pub const CRASHES: &str = "java:crashes";
pub const CRASHES_ONCE: &str = "java:crashes-once";
pub const HANGS: &str = "java:hangs";

pub struct World {
    /// The time, in seconds.
    pub now: i64,
    /// The Instrumentation's image.
    pub image: &'static str,
    pub sets: Vec<Set>,
    pub holds: Vec<Hold>,
    pub has_rollback: bool,
    /// Whether the webhook answers for real pods. It always does for dry runs.
    pub injects: bool,
    /// Whether new pods find no node.
    pub is_full: bool,
    /// The names of the workloads that have ever had a pod that failed.
    pub ever_down: BTreeSet<String>,
    /// The plans so far, by all that they depend on.
    pub plans: RefCell<HashMap<String, Plan>>,
}

pub struct Set {
    pub object: Value,
    /// Its pod as it was created, if it has one.
    pod: Option<Created>,
    pub restarts: u32,
    pub events: u32,
}

struct Created {
    pod: TestPod,
    at: i64,
    agent: Option<&'static str>,
    has_node: bool,
}

impl World {
    /// A cluster whose workloads `w0`, `w1` and so on run with an agent that works, while a new pod would get `image`.
    pub fn new(workloads: usize, image: &'static str) -> Self {
        let set = |index| {
            let template =
                json!({"metadata": {"annotations": {INJECT: "true"}}, "spec": TestPod::new("", 0).0["spec"]});
            let metadata = json!({"namespace": "shop", "name": format!("w{index}"), "resourceVersion": "1"});
            let object = json!({"metadata": metadata, "spec": {"replicas": 1, "template": template}});
            Set { object, pod: None, restarts: 0, events: 0 }
        };
        let mut world = Self {
            now: 0,
            image: "java:old",
            sets: (0..workloads).map(set).collect(),
            holds: Vec::new(),
            has_rollback: true,
            injects: true,
            is_full: false,
            ever_down: BTreeSet::new(),
            plans: RefCell::default(),
        };
        (0..5).for_each(|_| world.tick());
        Self { image, ..world }
    }

    pub fn time(&self) -> Timestamp {
        time(self.now)
    }

    pub fn id(&self, index: usize) -> WorkloadId {
        WorkloadId::of("StatefulSet", &self.sets[index].object)
    }

    pub fn state(&self, index: usize) -> State {
        self.look(index).assessment().state
    }

    pub fn candidate(&self, index: usize) -> Candidate {
        self.look(index).candidate(self.time())
    }

    /// What a run over these workloads would take on.
    pub fn targets(&self, chosen: impl IntoIterator<Item = usize>) -> Vec<Target> {
        let target = |index| {
            let candidate = self.candidate(index);
            (candidate.is_unfinished() || candidate.is_due(Selection::InBulk))
                .then(|| candidate.target(&self.id(index)))
        };
        chosen.into_iter().filter_map(target).collect()
    }

    pub fn opt_out(&mut self, index: usize) {
        self.sets[index].write(&json!({"spec": {"template": {"metadata": {"annotations": {INJECT: "false"}}}}}));
    }

    /// Lets a second go by.
    pub fn tick(&mut self) {
        self.now += 1;
        for index in 0..self.sets.len() {
            if self.sets[index].is_down(self.now) {
                self.ever_down.insert(self.sets[index].name());
            }
            self.roll_back(index);
            let (set, now) = (&mut self.sets[index], self.now);
            // Like the real controller, it replaces only a pod that is ready.
            if set.status_of_pod(now).is_some_and(|pod| pod.health().serves()) && !set.is_updated() {
                set.pod = None;
            }
            if set.pod.is_none() && set.object["spec"]["replicas"] == 1 {
                self.create_pod(index);
            }
            let set = &mut self.sets[index];
            let health = set.status_of_pod(now).map(|pod| pod.health());
            let serves = health.as_ref().is_some_and(|health| health.serves());
            let counts = [health.is_some(), set.is_updated(), serves].map(u8::from);
            set.write(&json!({"status": {"replicas": counts[0], "updatedReplicas": counts[1], "availableReplicas": counts[2]}}));
        }
    }

    /// Does what a restart asks for, without its wait.
    pub fn answer(&mut self, id: &WorkloadId, action: &Action<'_>) -> Observation {
        let index = (0..self.sets.len()).find(|index| self.id(*index) == *id).unwrap();
        match action {
            Action::Look { .. } => Observation::Looked(self.look(index).into()),
            Action::ListMarks { .. } => {
                let mark_of = |index: usize| Some((self.id(index), Mark::of(&self.sets[index].object)?));
                Observation::Marks {
                    marks: (0..self.sets.len()).filter_map(mark_of).collect(),
                    holds: self.holds.clone(),
                }
            }
            Action::DryRun { .. } => Observation::Admitted(evidence(&self.admit(index).0)),
            Action::Patch { patch, purpose, .. } => {
                let set = &mut self.sets[index];
                if patch["metadata"]["resourceVersion"] != set.object["metadata"]["resourceVersion"] {
                    return Observation::Conflict;
                }
                if **purpose != Purpose::DryRun {
                    set.write(patch);
                }
                set.restarts += u32::from(**purpose == Purpose::Restart);
                set.events += u32::from(matches!(purpose, Purpose::Repaired(_)));
                Observation::Patched(set.object.clone())
            }
            Action::DeletePod(pod) => {
                let Some(live) = self.look(index).pods.pop().filter(|live| live.identity.uid == pod.identity.uid)
                else {
                    return Observation::Conflict;
                };
                assert!(!live.health.serves(), "a pod that serves was deleted");
                self.sets[index].pod = None;
                Observation::Done
            }
            Action::CreateHolds(holds) => {
                for hold in *holds {
                    if !self.holds.iter().any(|known| known.name == hold.name) {
                        self.holds.push(hold.clone());
                    }
                }
                Observation::Done
            }
            Action::ReadVerdicts(_) | Action::Finish(_) => panic!("there is nothing to answer"),
        }
    }

    pub fn look(&self, index: usize) -> Look {
        let read = |pod: TestPod| {
            let text = pod.0.to_string();
            Pod::read(&serde_json::from_str(&text).unwrap(), &text).unwrap()
        };
        Look {
            workload: self.sets[index].object.clone(),
            pods: Vec::from_iter(self.sets[index].status_of_pod(self.now).map(read)),
            plan: self.remembered_plan(index),
            holds: self.holds.clone(),
            has_rollback: self.has_rollback,
        }
    }

    /// Takes a workload's pod away, as its controller does when it is scaled to zero.
    pub fn scale_to_zero(&mut self, index: usize) {
        self.sets[index].write(&json!({"spec": {"replicas": 0}}));
        self.sets[index].pod = None;
    }

    /// It makes no holds of its own, so that the repair has to.
    fn roll_back(&mut self, index: usize) {
        let id = self.id(index);
        let Some(health) = self.sets[index].status_of_pod(self.now).map(|pod| pod.health()) else { return };
        let is_own = |hold: &&mut Hold| hold.spec.is_in_force() && hold.workload().as_ref() == Some(&id);
        for hold in self.holds.iter_mut().filter(is_own).filter(|_| self.has_rollback) {
            if !health.serves() && health.records().iter().any(|record| hold.is_about(record)) {
                self.sets[index].pod = None;
            } else if health.serves() && health.records().iter().any(|record| record.is_withheld) {
                hold.spec.blame = Blame::Confirmed;
            }
        }
    }

    fn plain_pod(&self, index: usize) -> TestPod {
        let set = &self.sets[index];
        let annotations = set.object["spec"]["template"]["metadata"]["annotations"].clone();
        TestPod::new(&set.name(), self.now)
            .with("/metadata/annotations", annotations)
            .with("/metadata/uid", self.now.to_string().into())
    }

    fn plan(&self, index: usize) -> Plan {
        let holds = self.holds.iter().map(|hold| (Kind::Hold, hold.object()));
        plan_in(&Vec::from_iter(holds.chain([instrumentation(self.image)])), &self.plain_pod(index).0)
    }

    /// As [`Self::plan`], with no patch. Planning is what takes the time in these tests.
    fn remembered_plan(&self, index: usize) -> Plan {
        let request = &self.sets[index].object["spec"]["template"]["metadata"]["annotations"][INJECT];
        let mut plans = self.plans.borrow_mut();
        let plan = plans
            .entry(format!("{index} {request} {} {:?}", self.image, self.holds))
            .or_insert_with(|| self.plan(index));
        Plan { decisions: plan.decisions.clone(), added_containers: plan.added_containers.clone(), ..Plan::default() }
    }

    fn admit(&self, index: usize) -> TestPod {
        let mut pod = self.plain_pod(index);
        if let Some(patch) = self.plan(index).patch {
            json_patch::patch(&mut pod.0, &serde_json::from_slice::<json_patch::Patch>(&patch).unwrap()).unwrap();
        }
        pod
    }

    fn create_pod(&mut self, index: usize) {
        let mut pod = if self.injects { self.admit(index) } else { self.plain_pod(index) };
        // Nothing here reads the variables, and they make a pod slow to copy.
        pod.0["spec"]["containers"][0]["env"] = json!([]);
        let agent = (pod.0["spec"]["initContainers"][0]["name"] == COPIER).then_some(self.image);
        self.sets[index].pod = Some(Created { pod, at: self.now, agent, has_node: !self.is_full });
    }
}

impl Set {
    fn name(&self) -> String {
        self.object["metadata"]["name"].as_str().unwrap().into()
    }

    /// Applies a merge patch.
    pub fn write(&mut self, patch: &Value) {
        let before = self.object.clone();
        json_patch::merge(&mut self.object, patch);
        if self.object != before {
            let version: u32 = before["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap();
            self.object["metadata"]["resourceVersion"] = (version + 1).to_string().into();
        }
        // The controller has not seen a new template yet.
        if self.object["spec"] != before["spec"] {
            self.object["status"]["updatedReplicas"] = 0.into();
        }
    }

    /// Whether its pod has crashed, or is unready after the second that a start takes.
    fn is_down(&self, now: i64) -> bool {
        self.status_of_pod(now).map(|pod| pod.health()).is_some_and(|health| !health.serves() || health.restarts() > 0)
    }

    fn is_updated(&self) -> bool {
        let wanted = &self.object["spec"]["template"]["metadata"]["annotations"];
        let has_it = |created: &Created, key: &str| created.pod.0["metadata"]["annotations"][key] == wanted[key];
        self.pod.as_ref().is_some_and(|created| has_it(created, INJECT) && has_it(created, keys::RESTARTED_AT))
    }

    /// Its pod, with the status that a kubelet would have given it by now. The application has no probe.
    fn status_of_pod(&self, now: i64) -> Option<TestPod> {
        let Created { pod, at, agent, has_node } = self.pod.as_ref()?;
        let (pod, at) = (pod.clone(), *at);
        Some(match agent.unwrap_or_default() {
            _ if !has_node => {
                let since = time(at).to_string();
                let condition = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "lastTransitionTime": since});
                pod.with("/status/conditions", json!([condition]))
            }
            _ if now == at => pod,
            TYPO => pod.waiting(COPIER, "ImagePullBackOff"),
            HANGS => pod.running("app", at + 1),
            CRASHES if now >= at + 7 => pod.crashing("app", at + 4),
            CRASHES | CRASHES_ONCE if now >= at + 6 => pod.serving(at + 1).exited("app", at + 5, 1).serving(at + 6),
            _ => pod.serving(at + 1),
        })
    }
}

/// How many seconds an action asks to wait first.
pub fn wait_of(action: &Action<'_>) -> i64 {
    match action {
        Action::Look { after } | Action::ListMarks { after } => after.as_secs_f32().ceil() as i64,
        _ => 0,
    }
}
