use std::collections::VecDeque;

use binnacle_api::keys;
use serde_json::json;

use super::*;
use crate::fleet::State;
use crate::fleet::fixtures::{IMAGE, admitted, java_plan, untouched};

const TIMEOUT: Duration = Duration::from_secs(3);

/// A Deployment with two replicas, so many of which are available.
fn deployment(available: u32) -> Value {
    json!({
        "metadata": {"namespace": "shop", "name": "cart", "generation": 2, "resourceVersion": "7"},
        "spec": {"replicas": 2},
        "status": {"observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "availableReplicas": available},
    })
}

fn with(mut workload: Value, pointer: &str, value: impl Into<Value>) -> Value {
    binnacle_api::json::put(&mut workload, pointer, value.into());
    workload
}

fn marked(mut workload: Value, plan: &Plan) -> Value {
    workload["metadata"]["annotations"][keys::REPAIRING] = workload::intent(plan).into();
    workload
}

fn planned(workload: Value, image: &str) -> Observation {
    Observation::Planned { workload, plan: Box::new(java_plan(image)) }
}

fn good_pods() -> Observation {
    Observation::Pods(vec![admitted(&java_plan(IMAGE)).into()])
}

fn missed_pods() -> Observation {
    Observation::Pods(vec![untouched().into()])
}

fn error() -> Observation {
    Observation::Error("no answer".into())
}

/// The first `count` observations of a restart that goes well, and then `rest`.
fn after(count: usize, rest: impl IntoIterator<Item = Observation>) -> Vec<Observation> {
    let good = [
        planned(deployment(2), IMAGE),
        good_pods(),
        Observation::Written,
        Observation::Workload(deployment(2)),
        good_pods(),
        Observation::Written,
    ];
    good.into_iter().take(count).chain(rest).collect()
}

/// Gives a restart these observations, and returns the actions that it asked for and its outcome.
/// Only its waits take time.
fn run(selection: Selection, observations: Vec<Observation>) -> (String, Outcome) {
    let id = WorkloadId::of("Deployment", &deployment(2));
    let candidate = Candidate::new(Some(&deployment(2)), &java_plan(IMAGE), State::Missed);
    let mut restart = Restart::new(&id, &candidate, selection, TIMEOUT);
    let mut now = Instant::now();
    let mut actions = Vec::new();
    for observation in observations {
        actions.push(match restart.action() {
            Action::Plan => "plan",
            Action::DryRun { .. } => "dry-run",
            Action::Restart { .. } => "restart",
            Action::ReadWorkload { after } => {
                now += after;
                if after.is_zero() { "read" } else { "poll" }
            }
            Action::ReadPods { .. } => "pods",
            Action::Unmark => "unmark",
            Action::Finish(_) => "finish",
        });
        restart.observe(observation, now);
    }
    let Action::Finish(outcome) = restart.action() else { panic!("it goes on after {actions:?}") };
    (actions.join(" "), outcome.clone())
}

#[test]
fn a_restart_waits_for_the_rollout_and_unmarks_last() {
    let at_once = "plan dry-run restart read pods unmark";
    assert_eq!(run(Selection::InBulk, after(6, [])), (at_once.into(), Outcome::Fixed));
    assert_eq!(run(Selection::InBulk, after(6, [error()])), (format!("{at_once} finish"), Outcome::Fixed));

    // The last look comes just as the time runs out, and still counts.
    let unready = || Observation::Workload(deployment(1));
    let slow = [unready(), error(), unready(), Observation::Workload(deployment(2)), good_pods(), Observation::Written];
    let actions = "plan dry-run restart read poll poll poll pods unmark";
    assert_eq!(run(Selection::InBulk, after(3, slow)), (actions.into(), Outcome::Fixed));
}

#[test]
fn a_workload_is_left_alone_if_anything_is_amiss_before_the_write() {
    let paused = with(deployment(2), "/spec/paused", true);
    let not_injected = "a dry-run pod came back missed (java was never injected); is the operator running?";
    let cases = [
        (0, Observation::Gone, "it is gone"),
        (0, planned(deployment(2), "java:2"), "it has changed since the plan was made"),
        (0, planned(paused, IMAGE), "it is paused"),
        (1, Observation::Rejected("over quota".into()), "a dry-run pod was refused: over quota"),
        (1, error(), "no answer"),
        (1, missed_pods(), not_injected),
        (2, Observation::Conflict, "it is changing; try again"),
        (2, Observation::Rejected("forbidden".into()), "forbidden"),
    ];
    for (steps, observation, expected) in cases {
        let (_, outcome) = run(Selection::InBulk, after(steps, [observation]));
        assert!(matches!(&outcome, Outcome::LeftAlone(why) if why.to_string() == expected), "{outcome:?}");
        assert!(!outcome.is_unconfirmed());
    }
}

#[test]
fn a_marked_workload_is_restarted_again_only_by_name() {
    let first = || planned(marked(deployment(2), &java_plan(IMAGE)), IMAGE);
    let blocked = Outcome::LeftAlone(SkipReason::Blocked(Blocker::EarlierRestart));
    assert_eq!(run(Selection::InBulk, vec![first()]).1, blocked);
    let mut observations = after(6, []);
    observations[0] = first();
    assert_eq!(run(Selection::ByName, observations).1, Outcome::Fixed);
}

#[test]
fn a_failed_rollout_has_its_cause_and_says_how_to_undo_it() {
    let unready = || Observation::Workload(deployment(1));
    let timed_out = |last_error| RolloutFailure::TimedOut { timeout: TIMEOUT, last_error };
    let cases = [
        (vec![unready(), Observation::Gone], RolloutFailure::Deleted, "it was deleted"),
        (vec![error(), unready(), unready(), unready()], timed_out(None), "after 3 s, its rollout has not finished"),
        (vec![unready(), unready(), unready(), error()], timed_out(Some("no answer".into())), "after 3 s, no answer"),
    ];
    for (rollout, cause, words) in cases {
        let failure = Failure::Rollout { workload: WorkloadId::of("Deployment", &deployment(2)), cause };
        let message = format!(
            "Deployment shop/cart did not become ready: {words}. To undo the restart: `kubectl -n shop rollout undo \
             deployment/cart`. Its next pods are injected all the same, so mend the config or opt out too"
        );
        assert_eq!(failure.to_string(), message);
        let (actions, outcome) = run(Selection::InBulk, after(3, rollout));
        assert_eq!(outcome, Outcome::Failed(failure));
        assert!(actions.ends_with("poll"), "{actions}");
    }
}

#[test]
fn a_restart_that_is_not_seen_to_succeed_stays_unconfirmed() {
    let failed = |message: &str| Outcome::Failed(Failure::Error(message.into()));
    let still_missed = RemainingProblem(Assessment { state: State::Missed, detail: "java was never injected".into() });
    assert_eq!(still_missed.to_string(), "it is still missed: java was never injected");
    let cases = [
        (0, error(), failed("no answer")),
        (2, error(), failed("no answer")),
        (4, error(), failed("no answer")),
        (5, error(), failed("no answer")),
        (4, missed_pods(), Outcome::NotFixed(still_missed)),
        (0, Observation::Written, failed("the restart of Deployment shop/cart got the answer to another step")),
    ];
    for (steps, observation, expected) in cases {
        assert_eq!(run(Selection::InBulk, after(steps, [observation])).1, expected);
        assert!(expected.is_unconfirmed());
    }
}

#[test]
fn naming_a_workload_lifts_only_some_blockers() {
    let plan = java_plan(IMAGE);
    let having = |pointer: &str, value: Value| Some(with(deployment(2), pointer, value));
    let partition = "/spec/updateStrategy/rollingUpdate/partition";
    let always = Blockers::always;
    let unless_named = |blocker| Blockers { in_bulk: blocker, by_name: None };
    let cases = [
        (Some(deployment(2)), unless_named(None)),
        (None, always(Blocker::UnsupportedKind)),
        (having("/spec/paused", json!(true)), always(Blocker::Paused)),
        (having("/spec/updateStrategy/type", json!("OnDelete")), always(Blocker::OnDelete)),
        (having(partition, json!(1)), always(Blocker::Partitioned)),
        (having(partition, json!(0)), unless_named(None)),
        (having("/metadata/deletionTimestamp", json!("2026-01-01T00:00:00Z")), always(Blocker::Terminating)),
        (having("/spec/strategy/type", json!("Recreate")), unless_named(Some(Blocker::Recreate))),
        (Some(marked(deployment(2), &plan)), unless_named(Some(Blocker::EarlierRestart))),
        (Some(marked(deployment(2), &java_plan("java:0"))), unless_named(None)),
    ];
    for (workload, expected) in cases {
        assert_eq!(Candidate::new(workload.as_ref(), &plan, State::Missed).blockers, expected, "{workload:?}");
    }
}

#[test]
fn a_rollout_is_done_when_all_pods_are_new_and_available() {
    let daemon_set = json!({"status": {
        "desiredNumberScheduled": 3, "currentNumberScheduled": 3, "updatedNumberScheduled": 3, "numberAvailable": 3,
    }});
    let cases = [
        (deployment(2), true),
        (deployment(1), false),
        (with(deployment(2), "/status/observedGeneration", 1), false),
        (with(deployment(2), "/status/updatedReplicas", 1), false),
        (with(deployment(2), "/status/replicas", 3), false),
        (json!({"spec": {"replicas": 0}}), true),
        (daemon_set.clone(), true),
        (with(daemon_set, "/status/updatedNumberScheduled", 2), false),
    ];
    for (live, expected) in cases {
        assert_eq!(workload::is_rolled_out(&live), expected, "{live}");
    }
}

#[test]
fn a_policy_restarts_unmarks_or_halts() {
    let plan = java_plan(IMAGE);
    let cases = [
        (deployment(2), State::Current, ""),
        (deployment(1), State::Refused, ""),
        (deployment(2), State::Stale, "keep restart"),
        (with(deployment(2), "/spec/strategy/type", "Recreate"), State::Stale, "keep"),
        (marked(deployment(2), &plan), State::Current, "keep unmark"),
        (marked(deployment(1), &plan), State::Current, "keep halt"),
        (marked(deployment(2), &plan), State::Missed, "keep halt"),
    ];
    for (workload, state, expected) in cases {
        let candidate = Candidate::new(Some(&workload), &plan, state);
        let rules = [
            ("keep", candidate.concerns_repair()),
            ("restart", candidate.is_due()),
            ("unmark", candidate.has_recovered()),
            ("halt", candidate.halts_repair()),
        ];
        let holding: Vec<&str> = rules.into_iter().filter(|(_, holds)| *holds).map(|(name, _)| name).collect();
        assert_eq!(holding.join(" "), expected, "{state:?} {workload}");
    }
}

/// Runs a batch whose restarts end, oldest first, with these outcomes. `+2` starts workload 2, and `-2` ends it.
fn trace(batch: &mut Batch, outcomes: &[&Outcome]) -> String {
    let mut running = VecDeque::new();
    let mut events = Vec::new();
    loop {
        while let Some(index) = batch.start_next() {
            running.push_back(index);
            events.push(format!("+{index}"));
        }
        let Some(index) = running.pop_front() else { return events.join(" ") };
        batch.finish(outcomes[index]);
        events.push(format!("-{index}"));
    }
}

#[test]
fn a_batch_widens_after_a_success_and_stops_at_a_failure() {
    let fixed = &Outcome::Fixed;
    let skipped = &Outcome::LeftAlone(SkipReason::Gone);
    let not_fixed = &Outcome::NotFixed(RemainingProblem(Assessment { state: State::Missed, detail: String::new() }));
    let failed = &Outcome::Failed(Failure::Error(String::new()));
    let (user, policy) = (|| Batch::for_user(4, 2), || Batch::for_policy(4));
    let cases = [
        (user(), [fixed, fixed, fixed, fixed], "+0 -0 +1 +2 -1 +3 -2 -3", 4, false),
        (user(), [skipped, not_fixed, fixed, fixed], "+0 -0 +1 -1 +2 -2 +3 -3", 2, false),
        (user(), [failed, fixed, fixed, fixed], "+0 -0", 0, true),
        (user(), [fixed, failed, fixed, fixed], "+0 -0 +1 +2 -1 -2", 2, true),
        (policy(), [fixed, skipped, fixed, fixed], "+0 -0 +1 -1 +2 -2 +3 -3", 3, false),
        (policy(), [fixed, not_fixed, fixed, fixed], "+0 -0 +1 -1", 1, true),
        (policy(), [failed, fixed, fixed, fixed], "+0 -0", 0, true),
    ];
    for (mut batch, outcomes, events, fixed, is_stopped) in cases {
        assert_eq!(trace(&mut batch, &outcomes), events);
        assert_eq!((batch.fixed(), batch.is_stopped()), (fixed, is_stopped), "{events}");
    }
}

#[test]
fn the_mark_is_a_stable_digest_and_goes_on_with_the_restart() {
    let plan = java_plan(IMAGE);
    let covered = format!(r#"[["java","app","{}"]]"#, plan.decisions[0].digest_text().unwrap());
    assert_eq!(workload::intent(&plan), binnacle_api::json::sha256(&covered)[..16]);

    let expected = json!({
        "metadata": {"resourceVersion": "7", "annotations": {"binnacle.dev/repairing": "abc"}},
        "spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "noon"}}}},
    });
    assert_eq!(restart_patch(&deployment(2), "abc", "noon"), expected);
    assert_eq!(unmark_patch(), json!({"metadata": {"annotations": {"binnacle.dev/repairing": null}}}));
}

#[test]
fn the_next_pod_has_a_volume_for_each_claim_template() {
    let template = json!({
        "metadata": {"name": "ignored", "labels": {"app": "store"}},
        "spec": {"volumes": [{"name": "data", "emptyDir": {}}, {"name": "cache", "emptyDir": {}}]},
    });
    let stateful_set =
        json!({"spec": {"template": template, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]}});
    let expected = json!({
        "metadata": {
            "generateName": "binnacle-dry-run-", "labels": {"app": "store"}, "annotations": null, "ownerReferences": [],
        },
        "spec": {"volumes": [
            {"name": "cache", "emptyDir": {}},
            {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
        ]},
    });
    assert_eq!(next_pod(&stateful_set, None), expected);
}
