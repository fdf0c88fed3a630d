use binnacle_api::policy::{Policy, Status};
use serde_json::json;

use super::*;
use crate::fleet::fixtures::{IMAGE, admitted, java_plan, running, untouched};
use crate::fleet::{State, Verdict, WorkloadId};

fn policy(repair: bool, restarted: &str) -> Policy {
    let metadata = json!({"name": "p", "generation": 7});
    let stored = json!({"metadata": metadata, "spec": {"repair": repair}, "status": {"restarted": restarted}});
    serde_json::from_value(stored).unwrap()
}

/// A Deployment that is rolled out and either current or missed, for which this policy decides.
fn row(name: &str, state: State, policy: &str) -> Row<()> {
    let plan = java_plan(IMAGE);
    let evidence = if state == State::Current { admitted(&plan) } else { untouched() };
    let workload = json!({"metadata": {"namespace": "shop", "name": name}});
    let mut row =
        Row::new(WorkloadId::of("Deployment", &workload), Some(&workload), &plan, &running([evidence]), &[], ());
    assert_eq!(row.state, state);
    row.coverage.policies.insert(policy.into(), Verdict::default());
    row
}

fn summarize(policies: &[Policy]) -> Summary<'_, ()> {
    let mut tally = Tally::new(policies);
    tally.add(row("b", State::Missed, "p"));
    tally.add(row("a", State::Missed, "p"));
    tally.add(row("current", State::Current, "p"));
    tally.add(row("foreign", State::Missed, "another"));
    tally.finish()
}

/// The `status.restarted` of a policy that has restarted this workload.
fn key(name: &str) -> String {
    row(name, State::Missed, "p").restart_key()
}

fn names(rows: &[&Row<()>]) -> String {
    Vec::from_iter(rows.iter().map(|row| row.id.name.as_str())).join(" ")
}

#[test]
fn a_policy_restarts_its_own_workloads_in_order_unless_one_is_unconfirmed() {
    for (repair, restarted, due, recovered) in [
        (true, String::new(), "a b", ""),
        (false, String::new(), "", ""),
        (true, key("b"), "", ""),
        (true, "Deployment shop/b another-intent".into(), "a b", ""),
        (true, key("current"), "a b", "current"),
        (true, key("foreign"), "a b", ""),
    ] {
        let policies = [policy(repair, &restarted)];
        let summary = summarize(&policies);
        assert_eq!(names(&summary.due(&policies[0])), due, "{restarted}");
        assert_eq!(names(&summary.recovered(&policies[0])), recovered, "{restarted}");
    }
}

#[test]
fn the_status_has_the_counts_and_names_the_workload_that_halts_repair() {
    let counts = Status { observed_generation: 7, matched: 3, injected: 1, ..Status::default() };
    let message = "repair is halted: Deployment shop/b was restarted, and is not both ready and current".into();
    let halted = Status { message, restarted: key("b"), ..counts.clone() };
    for (repair, restarted, expected) in [
        (true, String::new(), &counts),
        (true, key("b"), &halted),
        (true, key("current"), &counts),
        (false, key("b"), &counts),
    ] {
        let policies = [policy(repair, &restarted)];
        let summary = summarize(&policies);
        assert_eq!(&summary.desired_statuses().next().unwrap().1, expected, "{restarted}");
        assert_eq!(summary.totals.iter().find(|(state, _)| *state == State::Missed), Some((State::Missed, 3)));
    }
}
