//! One restart at a time, with something in its way.

use std::collections::BTreeSet;

use binnacle_api::{hold, keys};
use serde_json::json;

use super::world::*;
use crate::fleet::State;
use crate::repair::*;

/// Takes a restart to its end. `meddle` runs before each action, and may answer in the world's place.
fn drive(
    world: &mut World,
    role: Role<'_>,
    mut meddle: impl FnMut(&mut World, &Action<'_>) -> Option<Observation>,
) -> Outcome {
    let mut restart = Restart::new(role);
    for _ in 0..1000 {
        let action = restart.action();
        if let Action::Finish(outcome) = action {
            return outcome.clone();
        }
        (0..wait_of(&action)).for_each(|_| world.tick());
        let observation = meddle(world, &action).unwrap_or_else(|| world.answer(role.id(), &action));
        restart.observe(observation, world.time());
    }
    panic!("the restart does not end");
}

fn repair_with(
    world: &mut World,
    index: usize,
    meddle: impl FnMut(&mut World, &Action<'_>) -> Option<Observation>,
) -> Outcome {
    let target = world.candidate(index).target(&world.id(index));
    let proven = &BTreeSet::new();
    drive(world, Role::Run { target: &target, selection: Selection::InBulk, limits: LIMITS, proven }, meddle)
}

fn repair(world: &mut World, index: usize) -> Outcome {
    repair_with(world, index, |_, _| None)
}

/// Repairs `w0`, and does something once this many seconds have gone by. Returns the outcome, and the seconds since.
fn repair_and_after(world: &mut World, seconds: i64, event: impl FnOnce(&mut World)) -> (Outcome, i64) {
    let at = world.now + seconds;
    let mut event = Some(event);
    let outcome = repair_with(world, 0, |world, _| {
        if let Some(event) = event.take_if(|_| world.now >= at) {
            event(world);
        }
        None
    });
    (outcome, world.now - at)
}

fn blocker(world: &World, index: usize) -> String {
    world.candidate(index).blocker(Selection::InBulk).map(Blocker::to_string).unwrap_or_default()
}

fn is_marked(world: &World) -> bool {
    Mark::of(&world.sets[0].object).is_some()
}

#[test]
fn a_workload_is_repaired_only_after_its_soak() {
    let mut world = World::new(1, "java:new");
    let (before, began) = (world.sets[0].object["metadata"].clone(), world.now);
    assert!(matches!(repair(&mut world, 0), Outcome::Repaired(changes) if changes.len() == 1));
    assert_eq!((world.now - began, world.sets[0].restarts, world.sets[0].events), (10, 1, 1));
    let after = &world.sets[0].object["metadata"];
    assert_eq!((&after["labels"], &after["annotations"], &after["name"]), (&json!({}), &json!({}), &before["name"]));
}

#[test]
fn each_kind_of_failure_is_withheld_and_stops_the_change_even_after_an_opt_out() {
    for (image, cause) in [
        (TYPO, hold::Cause::ImagePull),
        (CRASHES, hold::Cause::Crash),
        (CRASHES_ONCE, hold::Cause::Crash),
        (HANGS, hold::Cause::NeverReady),
    ] {
        let mut world = World::new(2, image);
        let outcome = repair(&mut world, 0).to_string();
        assert!(outcome.contains("`binnacle retry -n shop statefulset/w0`; the service is back"), "{outcome}");
        assert_eq!((world.holds[0].spec.cause, world.sets[0].events, is_marked(&world)), (cause, 0, false), "{image}");
        world.opt_out(0);
        assert!(blocker(&world, 1).contains("java failed in StatefulSet shop/w0"), "{image}");
        assert!(!world.candidate(1).is_due(Selection::ByName));
        world.opt_out(1);
        assert_eq!((world.state(1), blocker(&world, 1).contains("stopped")), (State::Unwanted, false));
    }
}

#[test]
fn an_opt_out_during_the_wait_does_not_hide_a_failure() {
    let mut world = World::new(2, CRASHES);
    let (outcome, _) = repair_and_after(&mut world, 7, |world| world.opt_out(0));
    assert!(matches!(outcome, Outcome::Failed(_)) && blocker(&world, 1).contains("stopped"), "{outcome:?}");
}

#[test]
fn without_rollback_the_report_says_so_and_a_mended_agent_brings_the_workload_back() {
    let mut world = World { has_rollback: false, ..World::new(1, TYPO) };
    let outcome = repair(&mut world, 0).to_string();
    assert!(outcome.contains("NOT back: 0 of 1 pods serve"), "{outcome}");
    assert!(outcome.ends_with("`kubectl -n shop delete pod w0-0`"), "{outcome}");
    world.image = "java:new";
    assert!(matches!(repair(&mut world, 0), Outcome::Repaired(_)) && !is_marked(&world));
}

#[test]
fn mending_the_cause_ends_the_wait_at_once() {
    for (image, after) in [(HANGS, 3), (TYPO, 3), ("java:slow", 6)] {
        let mut world = World::new(1, image);
        let (outcome, delay) = repair_and_after(&mut world, after, |world| world.image = "java:new");
        assert!(matches!(outcome, Outcome::Superseded(_)) && delay == 0 && world.holds.is_empty(), "{outcome:?}");
        assert!(matches!(repair(&mut world, 0), Outcome::Repaired(_)), "{image}");
    }
}

#[test]
fn a_pod_with_no_node_stops_the_run_and_its_reruns_without_blame() {
    let mut world = World { is_full: true, ..World::new(1, "java:new") };
    for _ in 0..2 {
        let outcome = repair(&mut world, 0);
        assert!(matches!(outcome, Outcome::Failed(Failure { blame: Blame::Elsewhere, .. })), "{outcome:?}");
        assert!(world.holds.is_empty() && world.sets[0].restarts == 1 && world.candidate(0).is_unfinished());
    }
}

#[test]
fn a_failure_that_is_cleared_is_not_blamed_on_the_agent() {
    let mut world = World { has_rollback: false, ..World::new(2, HANGS) };
    let outcome = repair_with(&mut world, 0, |world, _| {
        world.holds.iter_mut().for_each(|hold| hold.spec.blame = hold::Blame::Cleared);
        None
    });
    for outcome in [outcome, repair(&mut world, 0)] {
        assert!(matches!(outcome, Outcome::Failed(Failure { blame: Blame::Cleared, .. })), "{outcome:?}");
    }
    assert_eq!(blocker(&world, 1), "");
}

#[test]
fn a_failure_that_could_not_be_withheld_keeps_its_trial() {
    let mut world = World { has_rollback: false, ..World::new(2, TYPO) };
    let forbid = |_: &mut World, action: &Action<'_>| {
        matches!(action, Action::CreateHolds(_)).then(|| Observation::Error("forbidden".into()))
    };
    assert!(repair_with(&mut world, 0, forbid).to_string().contains("could not be withheld: forbidden"));
    assert_eq!(repair(&mut world, 1), Outcome::Behind(world.id(0)));
}

#[test]
fn a_workload_with_no_pods_proves_nothing() {
    let mut world = World::new(1, TYPO);
    let (outcome, _) = repair_and_after(&mut world, 2, |world| world.scale_to_zero(0));
    assert_eq!((outcome, world.sets[0].events), (Outcome::Unproven("it has no pods".into()), 0));
}

#[test]
fn a_restart_that_does_not_help_is_repeated_only_by_name() {
    let mut world = World { injects: false, ..World::new(1, "java:new") };
    assert_eq!(repair(&mut world, 0).to_string(), "restarted, but it is still missed: java was never injected");
    assert_eq!(repair(&mut world, 0), Outcome::LeftAlone(SkipReason::Blocked(Blocker::Uncured)));
    assert!(world.candidate(0).is_due(Selection::ByName));
}

#[test]
fn a_workload_is_left_untouched_if_anything_is_amiss_before_the_restart() {
    type Answer = fn(&Action<'_>) -> Option<Observation>;
    fn is_for(action: &Action<'_>, wanted: &Purpose) -> bool {
        matches!(action, Action::Patch { purpose, .. } if *purpose == wanted)
    }
    let cases: [(Answer, &str); 5] = [
        (|_| Some(Observation::Gone), "it is gone"),
        (
            |action| matches!(action, Action::DryRun { .. }).then(|| Observation::Rejected("full".into())),
            "pod was refused: full",
        ),
        (
            |action| {
                matches!(action, Action::DryRun { .. })
                    .then(|| Observation::Admitted(crate::fleet::fixtures::untouched()))
            },
            "came back missed",
        ),
        (|action| is_for(action, &Purpose::Restart).then(|| Observation::Rejected("denied".into())), "denied"),
        (|action| is_for(action, &Purpose::Mark).then_some(Observation::Conflict), "it is changing"),
    ];
    for (answer, words) in cases {
        let mut world = World::new(1, "java:new");
        let outcome = repair_with(&mut world, 0, |_, action| answer(action)).to_string();
        assert!(outcome.starts_with("left alone") && outcome.contains(words), "{outcome}");
        assert!(world.sets[0].restarts == 0 && !is_marked(&world), "{outcome}");
    }
}

#[test]
fn a_mark_that_is_only_an_annotation_is_followed_to_its_end() {
    let mut world = World::new(1, "java:new");
    let intent = world.candidate(0).intent;
    world.sets[0].write(&json!({
        "metadata": {"annotations": {keys::REPAIRING: intent}},
        "spec": {"template": {"metadata": {"annotations": {keys::RESTARTED_AT: "noon"}}}},
    }));
    let id = world.id(0);
    assert!(matches!(drive(&mut world, Role::Follower(&id), |_, _| None), Outcome::Repaired(_)));
    assert!(world.sets[0].restarts == 0 && !is_marked(&world));
}
