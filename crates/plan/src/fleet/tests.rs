mod diagnosis;
mod inventory;
mod verdicts;

use binnacle_api::NoteCode;
use binnacle_api::policy::Status;
use serde_json::{Value, json};

use super::fixtures::{IMAGE, admitted, evidence, instrumentation, java_plan, plan_in, pod, untouched};
use super::*;
use crate::pod::facts::Kind;
use crate::pod::{Note, Plan};

const JAVA: &str = "inject-java=true";
const MISSED: &str = "java was never injected";
const STALE: &str = "java: the image changed from java:0 to java:1";
const UNWANTED: &str = "java is no longer selected";

fn plan(annotations: &[&str]) -> Plan {
    plan_in(&[instrumentation(IMAGE)], &pod(annotations))
}

/// A pod that has Java from the OpenTelemetry Operator, or from `binnacle inject`.
fn with_init_container(image: &str) -> Value {
    let mut pod = pod(&[JAVA]);
    pod["spec"]["initContainers"] = json!([{"name": "opentelemetry-auto-instrumentation-java", "image": image}]);
    pod
}

fn with_sdk_variable() -> Value {
    let mut pod = pod(&[]);
    pod["spec"]["containers"][0]["env"] = json!([{"name": "OTEL_RESOURCE_ATTRIBUTES_NODE_NAME", "value": "node"}]);
    pod
}

#[test]
fn a_workload_has_the_worst_state_of_its_pods() {
    let (java, nothing, sdk) = (plan(&[JAVA]), plan(&[]), plan(&["inject-sdk=true"]));
    let in_helper = plan(&[JAVA, "container-names=helper"]);
    let in_both = plan(&[JAVA, "container-names=app,helper"]);
    let built_in = plan_in(&[instrumentation(IMAGE)], &with_init_container(IMAGE));
    let (current, older, bare) = (admitted(&java), admitted(&java_plan("java:0")), untouched());
    let (foreign, older_foreign) = (evidence(&with_init_container(IMAGE)), evidence(&with_init_container("java:0")));
    let (both, with_sdk) = (admitted(&in_both), evidence(&with_sdk_variable()));
    let cases = [
        ("no request", &nothing, vec![&bare], State::Unselected, ""),
        ("no pods", &java, vec![], State::Current, ""),
        ("the same digest", &java, vec![&current], State::Current, ""),
        ("not injected", &java, vec![&current, &bare], State::Missed, MISSED),
        ("another digest", &java, vec![&current, &older], State::Stale, STALE),
        ("missed and stale", &java, vec![&older, &bare], State::Missed, MISSED),
        (
            "another container",
            &in_helper,
            vec![&current],
            State::Stale,
            "java: the containers changed from app to helper",
        ),
        (
            "a container more",
            &in_both,
            vec![&current],
            State::Stale,
            "java: the containers changed from app to app,helper",
        ),
        ("a container fewer", &java, vec![&both], State::Stale, "java: the containers changed from app,helper to app"),
        ("the request was removed", &nothing, vec![&current], State::Unwanted, UNWANTED),
        ("no record, the same image", &java, vec![&foreign], State::Current, ""),
        ("no record, another image", &java, vec![&older_foreign], State::Stale, STALE),
        ("no record, no request", &nothing, vec![&foreign], State::Unwanted, UNWANTED),
        ("variables satisfy the SDK", &sdk, vec![&with_sdk], State::Current, ""),
        ("variables satisfy no agent", &java, vec![&with_sdk], State::Missed, MISSED),
        ("variables are never unwanted", &nothing, vec![&with_sdk], State::Unselected, ""),
        ("built in is never stale", &built_in, vec![&older_foreign], State::Current, ""),
        ("a sibling lacks what is built in", &built_in, vec![&foreign, &bare], State::Missed, MISSED),
    ];
    for (case, plan, pods, state, detail) in cases {
        assert_eq!(assess(plan, pods), Assessment { state, detail: detail.into() }, "{case}");
    }
}

#[test]
fn a_stale_workload_says_what_changed() {
    let from = |name: &str, image: &str, endpoint: &str| {
        let (kind, mut resource) = instrumentation(image);
        resource["metadata"]["name"] = name.into();
        resource["spec"]["exporter"]["endpoint"] = endpoint.into();
        plan_in(&[(kind, resource)], &pod(&[JAVA]))
    };
    let running = admitted(&from("main", "java:0", "http://a:4318"));
    let renamed = "java: the Instrumentation changed from shop/main to shop/other";
    for (plan, detail) in [
        (from("main", "java:1", "http://a:4318"), STALE),
        (from("main", "java:0", "http://b:4318"), "java: the config of Instrumentation shop/main changed"),
        (from("other", "java:0", "http://b:4318"), renamed),
        (from("other", "java:1", "http://a:4318"), &format!("{renamed}, and the image changed from java:0 to java:1")),
        (from("other", "java:0", "http://a:4318"), ""),
    ] {
        assert_eq!(assess(&plan, [&running]).detail, detail);
    }
}

#[test]
fn pods_of_other_applications_have_equal_evidence() {
    let mut other = pod(&[JAVA]);
    other["spec"]["containers"][0]["image"] = "another".into();
    let (first, second) = (plan(&[JAVA]), plan_in(&[instrumentation(IMAGE)], &other));
    assert_ne!(first.decisions[0].application, second.decisions[0].application);
    assert_eq!(admitted(&first), admitted(&second));
}

#[test]
fn a_refusal_hides_a_problem_only_if_a_restart_would_lose_something() {
    let java = admitted(&plan(&[JAVA]));
    let mut java_refused = plan(&["inject-python=true"]);
    java_refused.decisions.extend(plan_in(&[], &pod(&[JAVA])).decisions);
    let cases = [
        (vec![], State::Refused, "java InstrumentationNotFound: "),
        (vec![untouched()], State::Missed, "python was never injected"),
        (vec![untouched(), java], State::Refused, "java InstrumentationNotFound: "),
    ];
    for (pods, state, detail) in cases {
        let found = assess(&java_refused, &pods);
        assert!(found.state == state && found.detail.starts_with(detail), "{found:?}");
    }
}

#[test]
fn nothing_is_unwanted_while_the_requests_are_unknown() {
    for code in [NoteCode::NamespaceNotRead, NoteCode::PoliciesNotRead] {
        let mut unknown = plan(&[]);
        unknown.notes.push(Note::new(code, "forbidden"));
        let expected = Assessment { state: State::Refused, detail: "LookupFailed: forbidden".into() };
        assert_eq!(assess(&unknown, [&admitted(&plan(&[JAVA]))]), expected);
    }
}

#[test]
fn the_detail_does_not_depend_on_the_order_of_the_pods() {
    let (java, python) = (admitted(&plan(&[JAVA])), admitted(&plan(&["inject-python=true"])));
    for pods in [[&java, &python], [&python, &java]] {
        assert_eq!(assess(&plan(&[]), pods).detail, UNWANTED);
    }
}

#[test]
fn a_new_pod_has_what_is_injected_or_built_in() {
    let built_in = plan_in(&[instrumentation(IMAGE)], &with_init_container(IMAGE));
    let refused = plan_in(&[], &pod(&[JAVA]));
    for (plan, expected) in [(plan(&[JAVA]), vec!["java"]), (built_in, vec!["java"]), (refused, vec![])] {
        assert_eq!(Vec::from_iter(injections(&plan)), expected);
    }
}

/// The plan for a pod with no annotations under the policy `all`, which has these further fields.
fn under_policy(mut spec: Value, has_instrumentation: bool) -> Plan {
    spec["selector"] = json!({});
    spec["languages"] = json!(["java"]);
    let mut objects = vec![(Kind::Policy, json!({"metadata": {"name": "all"}, "spec": spec}))];
    if has_instrumentation {
        objects.push(instrumentation(IMAGE));
    }
    plan_in(&objects, &pod(&[]))
}

#[test]
fn a_policy_counts_the_workloads_that_it_decides_for() {
    let counts = |matched, injected, refused| Status { matched, injected, refused, ..Status::default() };
    let cases = [
        (under_policy(json!({}), true), State::Current, counts(1, 1, 0)),
        (under_policy(json!({}), true), State::Missed, counts(1, 0, 0)),
        (under_policy(json!({}), false), State::Refused, counts(1, 0, 1)),
        (under_policy(json!({"preview": true}), true), State::Current, counts(1, 0, 0)),
        (under_policy(json!({"preview": true}), false), State::Unselected, counts(1, 0, 1)),
        (under_policy(json!({"containers": ["absent"]}), true), State::Unselected, counts(0, 0, 0)),
        (plan(&[JAVA]), State::Current, counts(0, 0, 0)),
    ];
    for (index, (plan, state, expected)) in cases.into_iter().enumerate() {
        let mut status = Status::default();
        Coverage::of(&plan, []).count("all", state, &mut status);
        assert_eq!(status, expected, "case {index}");
    }
}

#[test]
fn a_workload_belongs_to_a_policy_that_decides_for_it_or_injected_its_pods() {
    let (enforced, preview) = (under_policy(json!({}), true), under_policy(json!({"preview": true}), true));
    assert!(Coverage::of(&enforced, []).belongs_to("all"));
    assert!(Coverage::of(&plan(&[]), [&admitted(&enforced)]).belongs_to("all"));
    assert!(!Coverage::of(&enforced, []).belongs_to("other"));
    assert!(!Coverage::of(&preview, [&untouched()]).belongs_to("all"));
    assert_eq!(json!(Coverage::of(&preview, [])), json!({"policies": {}, "previews": {"all": {"refused": false}}}));
}

#[test]
fn states_are_named_classified_and_counted() {
    let names_where =
        |rule: fn(State) -> bool| Vec::from_iter(State::ALL.into_iter().filter(|each| rule(*each)).map(State::name));
    assert_eq!(names_where(State::needs_restart), ["missed", "stale", "unwanted"]);
    assert_eq!(
        names_where(State::is_problem),
        ["missed", "stale", "unwanted", "refused", "failing", "withheld", "stood-down"]
    );
    assert_eq!(json!(State::ALL), json!(State::ALL.map(State::name)));

    let mut totals = Totals::default();
    for state in [State::Stale, State::Current, State::Stale] {
        totals.add(state);
    }
    assert_eq!(Vec::from_iter(totals.iter().map(|(_, count)| count)), [1, 0, 2, 0, 0, 0, 0, 0, 0]);
}
