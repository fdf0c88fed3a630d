//! The state of a workload, from what its pods were given and from how they fare.

use std::collections::BTreeSet;

use binnacle_api::Reason;
use binnacle_api::verdict::Verdict;

use super::assessment::{Assessment, assess};
use super::running::{FailingPod, OwnFault, Running};
use super::state::State;
use super::verdicts::Verdicts;
use crate::health::Failure;
use crate::pod::Plan;

/// The state of a workload, with its cause.
#[derive(Debug, PartialEq, Eq)]
pub struct Diagnosis {
    pub state: State,
    /// Why it is in that state, followed by the lesser problems that the state hides.
    pub detail: String,
    /// The stable code for why a pod fails, a hold was made, or an agent stood down.
    pub cause: Option<String>,
    /// The image that fails, or did before the hold.
    pub image: Option<String>,
}

/// Gives the state of a workload, from the plan for its template and from its pods.
pub fn diagnose(plan: &Plan, pods: &Running) -> Diagnosis {
    let failures = pods.failures();
    // A pod that a restart would change leaves the workload in a state that `repair` acts on.
    let stuck = failures.iter().find(|pod| !assess(plan, [&*pod.evidence]).state.needs_restart());
    let mut assessment = assess(plan, pods.evidence.iter().map(AsRef::as_ref));
    if stuck.is_some() && assessment.state == State::Withheld {
        // The hold's message would tell of the same failure again.
        let withheld = plan.refusals().filter(|each| each.reason == Reason::Withheld);
        let names = BTreeSet::from_iter(withheld.map(|each| each.injection.name()));
        assessment.detail = format!("new pods come without {}", Vec::from_iter(names).join(" and "));
    }
    let mut findings = vec![Diagnosis::assessed(plan, assessment)];
    findings.extend(stuck.map(Diagnosis::failing));
    findings.extend(Diagnosis::stood_down(&pods.verdicts));
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.state));

    let mut details = Vec::from_iter(findings.iter().map(|finding| finding.detail.clone()));
    if stuck.is_none() {
        details.extend(failures.first().map(|pod| Diagnosis::failing(pod).detail));
    }
    if let Some(OwnFault { injection, failure }) = &pods.own_fault {
        details.retain(|detail| *detail != Assessment::after_hold(*injection).detail);
        let Failure { cause, message, .. } = failure;
        details.push(format!("the application fails without {injection} too ({}): {message}", cause.name()));
    }
    details.retain(|detail| !detail.is_empty());
    Diagnosis { detail: details.join("; "), ..findings.swap_remove(0) }
}

impl Diagnosis {
    fn assessed(plan: &Plan, Assessment { state, detail }: Assessment) -> Self {
        let holds = plan.decisions.iter().filter_map(|decision| decision.hold.as_ref());
        // With several holds, the detail has the message of one, which names it.
        let hold = holds.min_by_key(|hold| !detail.contains(&hold.name)).filter(|_| state == State::Withheld);
        let cause = hold.map(|hold| hold.spec.cause.name().into());
        Self { state, cause, image: hold.map(|hold| hold.spec.image.clone()), detail }
    }

    fn failing(failing: &FailingPod) -> Self {
        let FailingPod { pod, cause, image, message, .. } = failing;
        let suspects = Vec::from_iter(failing.suspects.iter().map(|suspect| suspect.name())).join(" or ");
        let with_image = if message.contains(image.as_str()) { String::new() } else { format!(" with image {image}") };
        let detail = format!("{suspects}: pod {pod} fails ({}){with_image}: {message}", cause.name());
        Self { state: State::Failing, detail, cause: Some(cause.name().into()), image: Some(image.clone()) }
    }

    fn stood_down(verdicts: &Verdicts) -> Option<Self> {
        let verdict = verdicts.stood_down()?;
        let cause = Some(verdict.stand_down()?.cause.clone());
        let is_loaded_there = |other: &Verdict| {
            other.stand_down().is_none() && other.injection == verdict.injection && other.container == verdict.container
        };
        let mut detail = verdict.to_string();
        if verdicts.iter().any(|read| is_loaded_there(&read.verdict)) {
            detail += " (another program there loaded it)";
        }
        Some(Self { state: State::StoodDown, detail, cause, image: None })
    }
}
