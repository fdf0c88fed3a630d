//! What findings, and their loss, make of a workload's state.

use crate::fleet::fixtures::evidence;
use crate::fleet::{Assessment, State, assess};
use crate::pod::facts::Kind;
use crate::pod::tests::{Admitted, TestCluster, pod};

const A_JAVA: &str = "a a:1 java";
const B_JAVA: &str = "b b:1 java";
const A_PYTHON: &str = "a a:1 python";

/// A policy's languages, and the findings for a pod with the containers `a` and `b`.
type World<'a> = (&'a str, &'a [&'a str]);

fn cluster((languages, findings): World<'_>) -> TestCluster {
    let cluster = TestCluster::with_instrumentation("").with_findings("web", findings);
    cluster.with(Kind::Policy, "all", &format!("spec: {{languages: [{languages}]}}"))
}

fn admit(cluster: &TestCluster) -> Admitted {
    cluster.admit(pod("", "containers: [{name: a, image: 'a:1'}, {name: b, image: 'b:1'}]"))
}

/// The state of a pod that was made in one cluster, once that has become another. A restart must cure it.
fn assessed(then: World<'_>, now: &TestCluster) -> Assessment {
    let next = admit(now);
    assert!(!assess(&next.plan, [&evidence(&next.pod)]).state.needs_restart());
    assess(&next.plan, [&evidence(&admit(&cluster(then)).pod)])
}

#[test]
fn a_finding_calls_for_a_restart_only_if_that_changes_what_works() {
    let cases: [(World<'_>, World<'_>, State, &str); 15] = [
        (("auto", &[]), ("auto", &[]), State::Unselected, "container a NotSeen"),
        (("auto", &[]), ("auto", &["a a:1 native"]), State::Unselected, "container a NativeProgram"),
        (("auto", &[]), ("auto", &[A_JAVA]), State::Missed, "java was never injected"),
        (("auto", &[A_JAVA]), ("auto", &[A_JAVA]), State::Current, "container b NotSeen"),
        (("auto", &[A_JAVA]), ("auto", &[A_JAVA, B_JAVA]), State::Missed, "into container b"),
        (("auto", &["a a:0 java"]), ("auto", &[A_JAVA]), State::Current, ""),
        (("auto", &["a a:0 java"]), ("auto", &[A_PYTHON]), State::Missed, "python was never injected"),
        (("auto", &["a a:0 java"]), ("auto", &["a a:1 native"]), State::Unwanted, "java"),
        (("auto", &["a a:0 java", B_JAVA]), ("auto", &["a a:1 native", B_JAVA]), State::Stale, "from a,b to b"),
        (("auto", &["a a:0 python 3.12 glibc"]), ("auto", &["a a:1 python 3.12 musl"]), State::Stale, "glibc to musl"),
        (("python", &[]), ("auto", &["a a:1 python 3.12 musl"]), State::Current, ""),
        (("java, python", &[]), ("auto", &[A_JAVA]), State::Unwanted, "python"),
        (("java, python", &[]), ("java, python", &[A_JAVA]), State::Current, ""),
        (("java", &[]), ("java", &[A_PYTHON]), State::Refused, "java LanguageMismatch: the container runs python"),
        (("java", &[A_PYTHON]), ("java", &[A_JAVA]), State::Missed, "java was never injected"),
    ];
    for (then, now, state, detail) in cases {
        let found = assessed(then, &cluster(now));
        assert!(found.state == state && found.detail.contains(detail), "{then:?} to {now:?}: {found:?}");
    }
}

#[test]
fn losing_findings_restarts_nothing() {
    let both: &[&str] = &[A_JAVA, B_JAVA];
    let launcher = "a a:1 native; knownAs: {kind: launcher, name: sh}";
    let cases: [(World<'_>, &[&str], State); 6] = [
        (("auto", both), &[], State::Current),
        (("auto", both), &[B_JAVA], State::Current),
        (("auto", both), &[launcher, B_JAVA], State::Current),
        (("auto", &[A_JAVA]), &["b b:1 python"], State::Refused),
        (("java, python", &[A_JAVA]), &[], State::Current),
        (("java", &[A_PYTHON]), &[], State::Refused),
    ];
    for (then @ (languages, _), left, state) in cases {
        let mut now = cluster((languages, left));
        assert_eq!(assessed(then, &now).state, state, "{then:?} to {left:?}");
        now.unreadable = Some(Kind::Inventory);
        assert!(!assessed(then, &now).state.needs_restart(), "{then:?}, unreadable");
        now.settings.inventory = false;
        assert!(!assessed(then, &now).state.needs_restart(), "{then:?}, off");
    }
}

#[test]
fn an_opt_out_needs_no_finding() {
    let now = cluster(("auto", &[])).with_namespace("inject-java: 'false'", "");
    assert_eq!(assessed(("auto", &[A_JAVA]), &now).state, State::Unwanted);
}

#[test]
fn an_agent_in_a_container_that_another_webhook_adds_calls_for_no_restart() {
    for of_added in [B_JAVA, "b b:1 python"] {
        let cluster = cluster(("auto", &[A_JAVA, of_added]));
        let template = cluster.admit(pod("", "containers: [{name: a, image: 'a:1'}]"));
        assert_eq!(assess(&template.plan, [&evidence(&admit(&cluster).pod)]).state, State::Current, "{of_added}");
    }
}

#[test]
fn an_agent_in_a_container_that_is_no_longer_named_calls_for_a_restart() {
    for (of_b, state) in [(B_JAVA, State::Stale), ("b b:1 python", State::Unwanted)] {
        let world: World<'_> = ("auto", &[A_JAVA, of_b]);
        assert_eq!(assessed(world, &cluster(world).with_namespace("container-names: a", "")).state, state);
    }
}
