//! The state that comes of the preload library's verdicts.

use binnacle_api::preload;
use serde_json::json;

use crate::fleet::fixtures::{IMAGE, admitted_pod, evidence, java_plan, running};
use crate::fleet::{Diagnosis, PreloadedPod, State, Verdicts, diagnose};
use crate::health::fixtures::{COPIER, TestPod, time};

const LOADED: &str = "binnacle: java in container app: loaded\n";
const TOO_SMALL: &str = "binnacle: java in container app: stood down (MemoryTooLow): 64Mi is too little\n";
const OTHER_AGENT: &str = "binnacle: java in container app: stood down (OtherAgent): it has another\n";

/// A pod with the library that serves, and whose init container of this name has left a message.
fn pod(init_container: &str, message: &str) -> TestPod {
    let exit = json!({"name": init_container, "state": {"terminated": {"exitCode": 0, "message": message}}});
    let mut pod = admitted_pod(&java_plan(IMAGE)).serving(5).with("/status/initContainerStatuses", json!([exit]));
    pod.0["spec"]["containers"][0]["env"] = json!([{"name": preload::AGENTS, "value": "java=/agent"}]);
    pod
}

fn preloaded(pod: &TestPod) -> PreloadedPod {
    PreloadedPod::of(&pod.0.to_string(), &evidence(&pod.0)).unwrap()
}

fn diagnosis(image: &str, pod: &TestPod, log: &str) -> Diagnosis {
    let (mut pods, preloaded) = (running([evidence(&pod.0)]), preloaded(pod));
    pods.verdicts.add_forecasts(&preloaded);
    pods.verdicts.add_log(&preloaded.started[0], log);
    diagnose(&java_plan(image), &pods)
}

#[test]
fn the_log_wins_over_the_forecast() {
    let of_others = OTHER_AGENT.replace("app", "helper") + &OTHER_AGENT.replace("java", "python");
    for (case, forecast, log, cause) in [
        ("nothing is said", "", "", None),
        ("loaded", "", LOADED, None),
        ("a forecast alone", TOO_SMALL, "starting\n", Some("MemoryTooLow")),
        ("a wrong forecast", TOO_SMALL, LOADED, None),
        ("another cause", TOO_SMALL, OTHER_AGENT, Some("OtherAgent")),
        ("a start script adds an agent", "", &format!("starting\n{OTHER_AGENT}"), Some("OtherAgent")),
        ("two programs", "", &format!("{LOADED}{OTHER_AGENT}"), Some("OtherAgent")),
        ("two programs the other way", "", &format!("{OTHER_AGENT}{LOADED}"), Some("OtherAgent")),
        ("others' lines are logged", "", &of_others, None),
    ] {
        let found = diagnosis(IMAGE, &pod(COPIER, forecast), log);
        let state = if cause.is_some() { State::StoodDown } else { State::Current };
        assert_eq!((found.state, found.cause.as_deref()), (state, cause), "{case}");
    }
}

#[test]
fn only_the_copier_of_an_agent_forecasts_for_it() {
    assert!(preloaded(&pod(COPIER, TOO_SMALL)).is_forecast_to_stand_down());
    assert!(!preloaded(&pod("migrate", TOO_SMALL)).is_forecast_to_stand_down());
    assert!(!preloaded(&pod(COPIER, &TOO_SMALL.replace("java", "python"))).is_forecast_to_stand_down());
}

#[test]
fn a_stand_down_is_named_beside_a_state_that_repair_acts_on() {
    let stood_down = "java in container app: stood down (MemoryTooLow): 64Mi is too little";
    let mended = diagnosis("java:2", &pod(COPIER, TOO_SMALL), "");
    assert_eq!((mended.state, mended.cause), (State::Stale, None));
    assert_eq!(mended.detail, format!("java: the image changed from java:1 to java:2; {stood_down}"));
    let both = diagnosis(IMAGE, &pod(COPIER, ""), &format!("{LOADED}{TOO_SMALL}"));
    assert_eq!(both.detail, format!("{stood_down} (another program there loaded it)"));
}

#[test]
fn a_log_that_says_nothing_of_an_agent_is_noted() {
    for (log, missing) in [("starting\n", json!([{"injection": "java", "container": "app"}])), (LOADED, json!([]))] {
        let mut verdicts = Verdicts::default();
        verdicts.add_log(&preloaded(&pod(COPIER, "")).started[0], log);
        assert_eq!(json!(verdicts.missing()), missing);
    }
}

#[test]
fn a_flood_of_lines_is_bounded() {
    let log: String = (0..1000).map(|number| OTHER_AGENT.replace("another", &number.to_string())).collect();
    let mut verdicts = Verdicts::default();
    verdicts.add_log(&preloaded(&pod(COPIER, "")).started[0], &log);
    assert_eq!(verdicts.iter().count(), 16);
}

#[test]
fn the_log_to_read_is_the_newest_of_the_started_pods_with_most_forecasts() {
    let newer = |pod: TestPod| pod.with("/metadata/creationTimestamp", time(1).to_string().into());
    let (plain, forecast) = (preloaded(&pod(COPIER, "")), preloaded(&pod(COPIER, TOO_SMALL)));
    let waiting = preloaded(&newer(pod(COPIER, TOO_SMALL)).waiting("app", "PodInitializing"));
    let newest = preloaded(&newer(pod(COPIER, "")));
    for (pod, best, is_better) in [
        (&plain, None, true),
        (&waiting, None, false),
        (&newest, Some(&plain), true),
        (&newest, Some(&forecast), false),
        (&forecast, Some(&newest), true),
    ] {
        assert_eq!(pod.has_better_log_than(best), is_better, "{pod:?} {best:?}");
    }
}
