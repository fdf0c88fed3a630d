//! Table tests of the state machine. `simulation` has its properties.

mod simulation;

use binnacle_api::hold::{Blame, Cause};
use binnacle_api::{Injection, Language, Scope};
use serde_json::json;

use super::retry::{self, Step, Target};
use super::{Action, Hold, Offer, View, decide, job_can_spare};
use crate::Settings;
use crate::health::fixtures::{COPIER, TestPod, time};
use crate::pod::facts::Kind;

/// The Java agent of an Instrumentation in `shop`.
fn offer(name: &str, image: &str) -> Offer {
    let spec = json!({"java": {"image": image}, "exporter": {"endpoint": name}});
    let resource = json!({"metadata": {"namespace": "shop", "name": name}, "spec": spec});
    let mut offers = Offer::of(Kind::Instrumentation, &resource, &Settings::default()).into_iter();
    offers.find(|offer| offer.injection == Injection::Agent(Language::Java)).unwrap()
}

/// A pod that got an offer.
fn given(offer: &Offer, workload: &str, created: i64) -> TestPod {
    let decision = json!({"digest": offer.digest.text, "resource": offer.resource});
    TestPod::new(workload, created).decision(decision).init_container(COPIER, &offer.image)
}

fn injected(created: i64) -> TestPod {
    TestPod::new("cart", created).injected()
}

fn withheld(created: i64) -> TestPod {
    TestPod::new("cart", created).withheld()
}

fn crashing() -> TestPod {
    injected(0).crashing("app", 0)
}

fn unpullable(pod: TestPod) -> TestPod {
    pod.waiting(COPIER, "InvalidImageName")
}

/// The hold for a pod's failure, made at the time 10.
fn hold(pod: &TestPod, blame: Blame) -> Hold {
    let health = pod.health();
    let mut hold = Hold::of_failure(health.workload(), &health, &health.failure(time(50)).unwrap()).remove(0);
    hold.created = time(10);
    hold.spec.blame = blame;
    hold
}

#[derive(Default)]
struct Cluster {
    pods: Vec<TestPod>,
    holds: Vec<Hold>,
    offers: Option<Vec<Offer>>,
    settings: Settings,
}

impl Cluster {
    fn of(pods: &[TestPod], holds: &[Hold]) -> Self {
        Self { pods: pods.into(), holds: holds.into(), ..Self::default() }
    }

    fn offering(self, offers: impl Into<Vec<Offer>>) -> Self {
        Self { offers: Some(offers.into()), ..self }
    }

    fn decide<T>(&self, now: i64, describe: impl Fn(Action<'_>) -> T) -> Vec<T> {
        let pods = Vec::from_iter(self.pods.iter().map(TestPod::health));
        let view = View {
            pods: pods.iter().collect(),
            holds: self.holds.iter().collect(),
            offers: self.offers.as_ref().map(|offers| offers.iter().collect()),
            settings: &self.settings,
            now: time(now),
        };
        decide(&view).into_iter().map(describe).collect()
    }

    fn at(&self, now: i64) -> String {
        let describe = |action: Action<'_>| match action {
            Action::Withhold(Hold { spec, .. }) if spec.workload.is_none() => {
                format!("withhold {} from all but {:?}", spec.resource, spec.exempt)
            }
            Action::Withhold(hold) => format!("withhold {} for {:?}", hold.spec.injection, hold.spec.cause),
            Action::ReportNoRoom(_) => "no room".into(),
            Action::Replace { .. } => "replace".into(),
            Action::Judge(_, blame) => format!("{blame:?}"),
            Action::End(_, ending) => format!("{ending:?}"),
        };
        self.decide(now, describe).join(", ")
    }

    fn new_holds(&self, now: i64) -> Vec<Hold> {
        let holds = self.decide(now, |action| if let Action::Withhold(hold) = action { Some(hold) } else { None });
        holds.into_iter().flatten().collect()
    }
}

#[track_caller]
fn check<const N: usize>(cases: [(Cluster, i64, &str); N]) {
    for (index, (cluster, now, expected)) in cases.iter().enumerate() {
        assert_eq!(cluster.at(*now), *expected, "case {index}");
    }
}

#[test]
fn a_hold_is_made_only_if_the_injection_is_new_and_a_hold_can_help() {
    let of = |pods: &[TestPod]| Cluster::of(pods, &[]);
    let proven = || injected(-900).serving(-900);
    let late = proven().exited("app", 0, 1).serving(1).exited("app", 2, 1);
    let written = json!([{"fieldsV1": {"f:spec": {"f:initContainers": {format!(r#"k:{{"name":"{COPIER}"}}"#): {}}}}}]);
    let unrecorded = TestPod::new("cart", 0).decision(json!({"application": null}));
    let crash = "withhold java for Crash";
    check([
        (of(&[crashing(), crashing()]), 5, crash),
        (
            of(&[crashing().decision(json!({"injection": "python"}))]),
            5,
            "withhold java for Crash, withhold python for Crash",
        ),
        (of(&[injected(0).waiting("app", "ErrImagePull")]), 60, ""),
        (of(&[late]), 5, ""),
        (of(&[crashing(), proven()]), 5, ""),
        (of(&[crashing(), injected(-90).serving(-90)]), 5, crash),
        (of(&[crashing(), proven().with("/spec/containers/0/image", json!("app:0"))]), 5, crash),
        (of(&[crashing().init_container("binnacle-preload", "binnacle:1"), proven()]), 5, crash),
        (of(&[unpullable(injected(0)), proven()]), 5, "withhold java for ImagePull"),
        (of(&[crashing().with("/metadata/managedFields", written)]), 5, ""),
        (of(&[unrecorded.crashing("app", 0)]), 5, ""),
        (Cluster::of(&[crashing()], &[hold(&crashing(), Blame::Cleared)]), 60, ""),
        (
            Cluster::of(&[unpullable(injected(0))], &[hold(&crashing(), Blame::Cleared)]),
            60,
            "withhold java for ImagePull",
        ),
        (Cluster::of(&[unpullable(injected(0))], &[hold(&crashing(), Blame::Suspected)]), 60, "replace"),
    ]);
}

#[test]
fn a_pod_is_replaced_only_while_it_is_down_and_something_will_make_another() {
    let held = |pod: TestPod| Cluster::of(&[pod], &[hold(&crashing(), Blame::Suspected)]);
    let job_owner = json!([{"apiVersion": "batch/v1", "kind": "Job", "name": "cart", "controller": true}]);
    let job = |pod: TestPod| {
        let pod = pod.with("/metadata/ownerReferences", job_owner.clone()).with("/spec/restartPolicy", json!("Never"));
        Cluster::of(std::slice::from_ref(&pod), &[hold(&pod, Blame::Suspected)])
    };
    let mut elsewhere = held(crashing());
    elsewhere.pods.clear();
    elsewhere.settings.scope = Scope::new("other", "system").unwrap();
    check([
        (held(crashing()), 12, ""),
        (held(crashing()), 13, "replace"),
        (held(crashing().serving(12)), 13, ""),
        (held(crashing().with("/metadata/ownerReferences/0/controller", json!(false))), 13, ""),
        (held(injected(0).waiting("app", "ErrImagePull")), 60, ""),
        (job(unpullable(injected(0))), 13, "replace"),
        (job(unpullable(injected(0)).running("app", 0)), 13, ""),
        // Admission did not obey the hold.
        (held(injected(30).crashing("app", 30)), 69, ""),
        (held(injected(30).crashing("app", 30)), 70, "replace"),
        (held(injected(610).crashing("app", 610)), 90_000, ""),
        (elsewhere.offering([offer("main", "java:2")]), 13, ""),
    ]);
}

#[test]
fn a_job_spares_pods_only_within_its_backoff_limit() {
    for (job, pods, expected) in [
        (json!({}), 6, true),
        (json!({}), 7, false),
        (json!({"spec": {"backoffLimit": 0}}), 1, false),
        (json!({"spec": {"backoffLimit": 2}, "status": {"failed": 1}}), 1, true),
        (json!({"spec": {"backoffLimit": 2}, "status": {"failed": 1, "terminating": 1}}), 1, false),
        (json!({"spec": {"podFailurePolicy": {}}}), 1, false),
    ] {
        assert_eq!(job_can_spare(&job, pods), expected, "{job}");
    }
}

#[test]
fn the_pods_that_come_without_the_injection_settle_the_blame() {
    let after = |failed: TestPod, pod: TestPod| Cluster::of(&[pod], &[hold(&failed, Blame::Suspected)]);
    let after_crash = |pod| after(crashing(), pod);
    let after_pull = |pod| after(unpullable(injected(0)), pod);
    let confirmed = |pod| Cluster::of(&[pod], &[hold(&crashing(), Blame::Confirmed)]);
    let with_sidecar = withheld(20).decision(json!({"injection": "sidecar", "container": null}));
    check([
        (after_crash(withheld(20).serving(20)), 49, ""),
        (after_crash(withheld(20).serving(20)), 50, "Confirmed"),
        (after_crash(withheld(-90).serving(-90)), 50, ""),
        (after_crash(withheld(20).serving(20).exited("app", 21, 1).serving(22)), 90, ""),
        (after_crash(withheld(20).crashing("app", 20)), 24, "Cleared"),
        (after_crash(withheld(20).running("app", 20)), 90, ""),
        (after_crash(withheld(20).running("app", 20)), 620, "Cleared"),
        (after_crash(withheld(20).with("/status/phase", json!("Succeeded"))), 21, "Confirmed"),
        (after_crash(with_sidecar.crashing("app", 20)), 24, "withhold sidecar for Crash"),
        (after(injected(0).running("app", 0), withheld(20).running("app", 20)), 60, "Cleared"),
        (after_pull(withheld(20).serving(20)), 20, "Confirmed"),
        (after_pull(withheld(20).waiting("app", "ErrImagePull")), 40, "Cleared"),
        (after_pull(withheld(20).crashing("app", 20)), 40, "Confirmed"),
        (confirmed(withheld(20).crashing("app", 200)), 204, "Cleared"),
        (confirmed(withheld(9000).crashing("app", 9000)), 9004, ""),
    ]);
}

#[test]
fn a_hold_ends_when_what_it_is_about_has_changed() {
    let (bad, mended) = (|| offer("main", "java:1"), || offer("main", "java:2"));
    let stuck = || unpullable(given(&bad(), "cart", 0));
    let bare = stuck().with("/metadata/ownerReferences", json!([]));
    let held = |pods: &[TestPod]| Cluster::of(pods, &[hold(&stuck(), Blame::Confirmed)]);
    let cleared = |pods: &[TestPod]| Cluster::of(pods, &[hold(&crashing(), Blame::Cleared)]);
    let upgraded = |created| TestPod::new("cart", created).decision(json!({"application": "a2"})).serving(created);
    let no_library =
        injected(0).init_container("binnacle-preload", "binnacle:1").waiting("binnacle-preload", "InvalidImageName");
    let with_library = |image: &str| {
        let settings = Settings { preload_image: image.into(), ..Settings::default() };
        Cluster { settings, ..Cluster::of(&[], &[hold(&no_library, Blame::Confirmed)]) }
    };
    check([
        (held(&[]).offering([bad()]), 9_000_000, ""),
        (held(&[]), 9_000_000, ""),
        (held(&[]).offering([mended()]), 20, "InjectionChanged"),
        (held(&[stuck()]).offering([mended()]), 20, "replace"),
        (Cluster::of(&[stuck()], &[]).offering([mended()]), 20, "withhold java for ImagePull"),
        (Cluster::of(&[bare], &[]).offering([mended()]), 20, ""),
        (held(&[]).offering([]), 3609, ""),
        (held(&[]).offering([]), 3610, "ResourceGone"),
        (with_library("binnacle:1"), 20, ""),
        (with_library("binnacle:2"), 20, "InjectionChanged"),
        (held(&[upgraded(20), withheld(15).serving(15)]), 900, ""),
        (held(&[upgraded(20)]), 21, "WorkloadChanged"),
        (held(&[upgraded(-90)]), 21, ""),
        (held(&[upgraded(-90)]), 610, "WorkloadChanged"),
        (held(&[given(&offer("other", "java:2"), "cart", 20)]), 21, "WorkloadChanged"),
        (cleared(&[withheld(20).crashing("app", 20)]), 9_000_000, ""),
        (cleared(&[withheld(20).serving(20)]), 619, ""),
        (cleared(&[withheld(20).serving(20)]), 620, "NoLongerNeeded"),
        (cleared(&[]), 86_410, "NoLongerNeeded"),
    ]);
}

#[test]
fn a_cleared_hold_does_not_leave_a_later_pod_down_for_good() {
    let cleared = |pods: &[TestPod]| Cluster::of(pods, &[hold(&crashing(), Blame::Cleared)]);
    let witness = || withheld(20).crashing("app", 20);
    let successor = || injected(100).crashing("app", 100);
    let slow = |created| injected(created).running("app", created);
    let after_outage = |pod| Cluster::of(&[pod], &[hold(&unpullable(injected(0)), Blame::Cleared)]);
    check([
        (cleared(&[successor()]), 609, ""),
        (cleared(&[successor()]), 610, "WorthAnotherTrial"),
        (cleared(&[successor(), witness()]), 610, ""),
        (cleared(&[successor().with("/metadata/ownerReferences/0/controller", json!(false))]), 610, ""),
        (cleared(&[crashing()]), 610, ""),
        (Cluster::of(&[slow(100)], &[hold(&slow(0), Blame::Cleared)]), 610, ""),
        (after_outage(withheld(20).waiting("app", "ErrImagePull")), 90, ""),
        (after_outage(withheld(20).running("app", 80)), 90, "NoLongerNeeded"),
    ]);
}

#[test]
fn a_suspicion_ends_if_the_pod_recovers_before_it_can_be_replaced() {
    let killed_once = || injected(0).serving(0).exited("app", 5, 137);
    let held = |pods: &[TestPod]| Cluster::of(pods, &[hold(&killed_once(), Blame::Suspected)]);
    let recovered = || killed_once().serving(20);
    check([
        (held(&[recovered()]), 3619, ""),
        (held(&[recovered()]), 3620, "Recovered"),
        (held(&[recovered(), recovered().exited("app", 3000, 137).serving(3001)]), 3620, ""),
        (held(&[recovered(), withheld(3600)]), 3620, ""),
        (held(&[]), 3620, ""),
    ]);
}

#[test]
fn one_namespace_cannot_withhold_from_all_what_has_proved_itself_in_another() {
    let shared = || offer("a", "java:1");
    let in_bank = |pod: TestPod| pod.with("/metadata/namespace", json!("bank"));
    let failed = |pod: TestPod| hold(&pod.crashing("app", 0), Blame::Confirmed);
    let in_one = ["one", "two"].map(|name| failed(given(&shared(), name, 0)));
    let in_two = [in_one[0].clone(), failed(in_bank(given(&shared(), "two", 0)))];
    let forged = ["one", "two"].map(|name| failed(TestPod::new(name, 0).decision(json!({"resource": "bank/none"}))));
    let well = |since| given(&shared(), "well", since).serving(since);
    let is_withheld_from_all =
        |pod: TestPod, holds: &[Hold]| !Cluster::of(&[pod], holds).offering([shared()]).new_holds(60).is_empty();
    assert!(!is_withheld_from_all(in_bank(well(-900)), &in_one));
    assert!(is_withheld_from_all(in_bank(well(0)), &in_one));
    assert!(is_withheld_from_all(well(-900), &in_one));
    assert!(is_withheld_from_all(in_bank(well(-900)), &in_two));
    assert!(!is_withheld_from_all(well(0), &forged));
}

#[test]
fn what_fails_in_two_workloads_is_withheld_from_those_that_are_yet_to_get_it() {
    let offers = || [offer("a", "java:1"), offer("b", "java:1"), offer("c", "java:1"), offer("d", "java:2")];
    let [a, b, c, _] = offers();
    let crashed = |offer, name, blame| hold(&given(offer, name, 0).crashing("app", 0), blame);
    let (one, two) = (crashed(&a, "one", Blame::Confirmed), crashed(&a, "two", Blame::Confirmed));
    let across = [one.clone(), crashed(&b, "two", Blame::Confirmed)];
    let pulls = ["one", "two"].map(|name| hold(&unpullable(given(&a, name, 0)), Blame::Confirmed));
    let of = |pods: &[TestPod], holds: &[Hold]| Cluster::of(pods, holds).offering(offers());
    let resources = |cluster: Cluster| {
        let mut names = Vec::from_iter(cluster.new_holds(60).into_iter().map(|hold| hold.spec.resource));
        names.sort();
        names.join(" ")
    };
    assert_eq!(resources(of(&[], &across)), "shop/a shop/b shop/c");
    assert_eq!(resources(of(&[], &pulls)), "shop/a shop/b shop/c");
    assert_eq!(resources(of(&[given(&c, "well", 0).serving(0)], &across)), "shop/a shop/b");

    let both = [one.clone(), two.clone()];
    let for_all = of(&[], &both).new_holds(60).remove(0);
    check([
        (of(&[], &[one.clone(), crashed(&a, "two", Blame::Suspected)]), 60, ""),
        (of(&[], &[one.clone(), pulls[0].clone()]), 60, ""),
        (
            of(&[given(&a, "well", 0).serving(0)], &both),
            60,
            r#"withhold shop/a from all but ["StatefulSet shop/well"]"#,
        ),
        (of(&[], &[one.clone(), two.clone(), for_all.clone()]), 60, ""),
        (of(&[], &[one.clone(), for_all.clone()]), 60, "GroundsGone"),
    ]);

    let holds = [for_all, one.clone(), two];
    let steps =
        |target| Vec::from_iter(retry::steps(&holds, &target, &Scope::default()).into_iter().map(|(_, step)| step));
    let exempt = Step::Exempt(vec!["StatefulSet shop/one".into()]);
    assert_eq!(steps(Target::Workloads([one.workload().unwrap()].into())), [Step::Delete, exempt]);
    assert_eq!(steps(Target::HoldsForAll), [Step::Clear]);
    assert_eq!(steps(Target::Everything), [Step::Delete, Step::Delete, Step::Delete]);
    assert_eq!(retry::steps(&holds, &Target::Everything, &Scope::new("other", "system").unwrap()), []);
}

#[test]
fn a_failure_of_everything_is_tried_a_few_at_a_time_and_holds_are_bounded() {
    let pods = |count| (0..count).map(|number| TestPod::new(&format!("w{number}"), 0).injected());
    let mut outage = Cluster { pods: pods(50).map(|pod| pod.crashing("app", 0)).collect(), ..Cluster::default() };
    outage.holds = outage.new_holds(10);
    assert_eq!([outage.holds.len(), outage.new_holds(11).len(), outage.new_holds(130).len()], [20, 0, 20]);

    let in_own_namespace =
        |(number, pod): (usize, TestPod)| pod.with("/metadata/namespace", format!("n{number}").into());
    let pods = pods(901).map(unpullable).enumerate().map(in_own_namespace).collect();
    let registry_down = Cluster { pods, ..Cluster::default() };
    let holds = registry_down.new_holds(10);
    assert!(holds.len() == 900 && holds.iter().all(|hold| hold.spec.cause == Cause::ImagePull));
    let full = Cluster { holds, ..registry_down };
    assert_eq!(full.at(10), "no room");
    assert!(full.at(13).ends_with("replace, no room"));
}

#[test]
fn neither_one_namespace_nor_deleted_workloads_take_all_the_room() {
    let stuck = |number| unpullable(TestPod::new(&format!("w{number}"), 0).injected());
    let flood = Cluster { pods: (0..900).map(stuck).collect(), ..Cluster::default() };
    let holds = flood.new_holds(10);
    assert_eq!(holds.len(), 800);
    assert_eq!(Cluster::of(&[stuck(0).with("/metadata/namespace", json!("bank"))], &holds).new_holds(11).len(), 1);

    let endings =
        |holds: &[Hold], now| Cluster::of(&[TestPod::new("w0", 20).withheld()], holds).decide(now, |_| ()).len();
    assert_eq!([endings(&holds, 86_409), endings(&holds, 86_410), endings(&holds[..500], 86_410)], [0, 799, 0]);
}

#[test]
fn a_hold_has_a_valid_name_and_reads_back() {
    for workload in ["cart", "A.b_", &"x".repeat(253), "日本"] {
        let hold = hold(&TestPod::new(workload, 0).injected().crashing("app", 0), Blame::Suspected);
        assert!(binnacle_api::is_dns_label(&hold.name), "{}", hold.name);
        assert_eq!(Hold::read(&hold.object()).map(|read| read.spec), Some(hold.spec));
    }
}

#[test]
fn a_hold_for_all_rests_only_on_like_failures_that_nobody_has_overruled() {
    let offers = || [offer("a", "java:1"), offer("b", "java:1")];
    let [a, b] = offers();
    let confirmed = |pod: TestPod| hold(&pod, Blame::Confirmed);
    let crashed = |offer, name| confirmed(given(offer, name, 0).crashing("app", 0));
    let killed = |offer, name| confirmed(given(offer, name, 0).running("app", 0).exited("app", 1, 137));
    let of = |holds: &[&Hold]| Cluster::of(&[], &Vec::from_iter(holds.iter().copied().cloned())).offering(offers());
    let (one, two) = (crashed(&a, "one"), crashed(&a, "two"));
    let mut lifted = of(&[&one, &two]).new_holds(60).remove(0);
    lifted.spec.blame = Blame::Cleared;
    let unpulled = confirmed(unpullable(given(&a, "two", 0)));
    check([
        (of(&[&one, &two, &lifted, &crashed(&b, "three")]), 60, ""),
        (of(&[&one, &lifted, &crashed(&b, "three")]), 60, ""),
        (of(&[&lifted]), 60, "GroundsGone"),
        (of(&[&one, &killed(&b, "three")]), 60, ""),
        (of(&[&one, &unpulled]), 60, "withhold shop/a from all but []"),
        (
            of(&[&one, &two, &lifted, &crashed(&b, "three"), &crashed(&b, "four")]),
            60,
            "withhold shop/b from all but []",
        ),
    ]);
    assert_eq!(
        of(&[&killed(&a, "two"), &one]).new_holds(60)[0].spec.message,
        "in StatefulSet shop/two, container app was killed for memory; StatefulSet shop/one failed too (Crash)"
    );
}

#[test]
fn a_job_is_held_if_it_fails_twice_and_is_not_known_to_work() {
    let job = |pod: TestPod, name: &str| {
        let owner = json!([{"apiVersion": "batch/v1", "kind": "Job", "name": name, "controller": true}]);
        pod.with("/metadata/ownerReferences", owner).with("/spec/restartPolicy", json!("Never"))
    };
    let ended = |pod: TestPod, at: i64, code| {
        let pod = job(pod, "cart").with("/metadata/name", format!("cart-{at}").into());
        let phase = if code == 0 { "Succeeded" } else { "Failed" };
        pod.running("app", at).exited("app", at + 1, code).with("/status/phase", json!(phase))
    };
    let (failed, succeeded) = (|at| ended(injected(at), at, 1), ended(injected(-900), -900, 0));
    let restarting = |name| job(crashing(), name).with("/spec/restartPolicy", json!("OnFailure"));
    let scaled = |name| restarting(name).with("/metadata/labels", json!({"scaledjob.keda.sh/name": name}));
    assert_eq!(scaled("one").health().workload().kind, "ScaledJob");
    let of = |pods: &[TestPod]| Cluster::of(pods, &[]);
    let held = |pod, blame| Cluster::of(&[pod], &[hold(&failed(0), blame)]);
    let crash = "withhold java for Crash";
    assert!(succeeded.health().is_worth_keeping() && failed(0).health().is_worth_keeping());
    check([
        (of(&[failed(0)]), 5, ""),
        (of(&[failed(0), failed(-86_400)]), 5, crash),
        (of(&[failed(0), failed(-86_400)]), 90, ""),
        (of(&[failed(0), failed(-60).with("/spec/containers/0/image", json!("app:0"))]), 5, ""),
        (of(&[failed(0), failed(-60), succeeded.clone()]), 5, ""),
        (of(&[restarting("cart")]), 5, crash),
        (of(&[restarting("cart"), succeeded]), 5, ""),
        (held(failed(0), Blame::Suspected), 20, ""),
        (held(ended(withheld(20), 20, 1), Blame::Suspected), 25, "Cleared"),
        (held(ended(withheld(20), 20, 0), Blame::Suspected), 25, "Confirmed"),
        (held(job(withheld(20), "cart").serving(20), Blame::Suspected), 90, ""),
        (held(ended(injected(20), 20, 0), Blame::Cleared), 25, "NoLongerNeeded"),
        (Cluster::of(&[], &["one", "two"].map(|name| hold(&restarting(name), Blame::Confirmed))), 60, ""),
        (Cluster::of(&[], &["one", "two"].map(|name| hold(&scaled(name), Blame::Confirmed))), 60, ""),
    ]);
}
