//! What `explain` says of the pods that an object has in the cluster, and of its holds.

use binnacle_api::hold::{self, Blame};
use binnacle_api::text::Text;
use binnacle_plan::fleet::{Cause, FailingPod, MissingVerdict, Proof, ReadVerdict, Source, State};
use binnacle_plan::pod::{Decision, Plan};
use serde::Serialize;

use crate::cluster::survey::Row;

/// How an object's pods fare. It is empty for a file.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Observed {
    /// The state that `status` shows, if the object is a workload that rolls out.
    state: Option<State>,
    detail: Option<String>,
    #[serde(flatten)]
    telemetry: Option<Proof>,
    holds: Vec<ShownHold>,
    failures: Vec<FailingPod>,
    verdicts: Vec<ReadVerdict>,
    missing_verdicts: Vec<MissingVerdict>,
}

#[derive(Serialize)]
struct ShownHold {
    name: String,
    #[serde(flatten)]
    spec: hold::Spec,
    remedy: String,
}

impl Observed {
    /// Adds a row of the object's pods. `is_own` tells whether the row is the object's, and not its owner's.
    pub fn add_row(&mut self, row: Row, is_own: bool) {
        if is_own {
            self.state = Some(row.state);
            self.detail = Some(row.detail);
        }
        if self.telemetry.as_ref().is_none_or(|shown| row.telemetry.weight() > shown.weight()) {
            self.telemetry = Some(row.telemetry);
        }
        self.failures.extend(row.failures);
        self.verdicts.extend(row.verdicts.iter().cloned());
        self.missing_verdicts.extend_from_slice(row.verdicts.missing());
    }

    /// Adds a hold that concerns the object, whose plan this is.
    pub fn add_hold(&mut self, name: &str, spec: &hold::Spec, plan: &Plan) {
        // The decision has the command for this very workload, even if the hold is for all.
        let obeying = plan.decisions.iter().find(|each| each.hold.as_ref().is_some_and(|held| held.name == name));
        let remedy = match obeying.and_then(|decision| decision.remedy.as_deref()) {
            _ if !spec.is_in_force() => "look for the fault in the application".into(),
            Some(remedy) => remedy.into(),
            None => spec.remedy(),
        };
        self.holds.push(ShownHold { name: name.into(), spec: spec.clone(), remedy });
    }

    /// Whether it shows the hold that a decision obeys, and so the decision's remedy.
    pub fn shows_hold_of(&self, decision: &Decision) -> bool {
        decision.hold.as_ref().is_some_and(|held| self.holds.iter().any(|shown| shown.name == held.name))
    }

    /// Whether an injection is withheld, a pod fails or an agent has stood down.
    pub fn has_problem(&self) -> bool {
        self.state == Some(State::Withheld)
            || !self.failures.is_empty()
            || self.verdicts.iter().any(|read| read.verdict.stand_down().is_some())
    }

    /// Writes it for people.
    pub fn write(&self, out: &mut Text) {
        if let Some(state) = self.state {
            // The detail of any other state is told in full further down.
            let needs_detail = state.needs_restart() || (state == State::Withheld && self.holds.is_empty());
            match &self.detail {
                Some(detail) if needs_detail => out.push(format_args!("  state:    {}: {detail}", state.name())),
                _ => out.push(format_args!("  state:    {}", state.name())),
            }
        }
        // Without the inventory it would be the same for every workload.
        if let Some(proof) = self.telemetry.as_ref().filter(|proof| proof.cause != Some(Cause::NoInventory)) {
            let colon = if proof.detail.is_empty() { "" } else { ": " };
            out.push(format_args!("  telemetry: {}{colon}{}", proof.state.name(), proof.detail));
        }
        for hold in &self.holds {
            hold.write(out);
        }
        for FailingPod { pod, cause, image, message, suspects, remedy, .. } in &self.failures {
            let suspects = Vec::from_iter(suspects.iter().map(|suspect| suspect.name())).join(", ");
            out.push(format_args!("  failing:  pod {pod} ({}): {message}", cause.name()));
            write_fields(out, &[("suspects:", &suspects), ("image:", image), ("to mend:", remedy)]);
        }
        for ReadVerdict { verdict, source } in &self.verdicts {
            let label = if *source == Source::Log { "log:" } else { "forecast:" };
            out.push(format_args!("  {label:<9} {verdict}"));
            let remedy = verdict.stand_down().and_then(|stand_down| stand_down.remedy);
            write_fields(out, &[("to mend:", remedy.unwrap_or_default())]);
        }
        for MissingVerdict { injection, container } in &self.missing_verdicts {
            out.push(format_args!("  log:      {} in container {container}: no verdict", injection.name()));
            out.push(
                "      either the start of the log is gone, or the agent was not loaded; see docs/preload.md#limits",
            );
        }
    }
}

impl ShownHold {
    fn write(&self, out: &mut Text) {
        let hold::Spec { injection, cause, message, image, blame, workload, .. } = &self.spec;
        let effect = match workload {
            _ if !self.spec.is_in_force() => "is no longer withheld",
            Some(_) => "is withheld",
            None => "is withheld from all that are yet to get it",
        };
        let blame = match blame {
            Blame::Suspected => "Suspected: no pod has run without it for long enough to tell",
            Blame::Confirmed => "Confirmed: pods run well without it",
            Blame::Cleared => "Cleared: a pod failed without it too",
        };
        out.push(format_args!("  hold:     {injection} {effect} ({}): {message}", cause.name()));
        let name = format!("{} {}", hold::KIND, self.name);
        write_fields(out, &[("object:", &name), ("image:", image), ("blame:", blame), ("to mend:", &self.remedy)]);
    }
}

/// Writes the values that are not empty, each after its label.
fn write_fields(out: &mut Text, fields: &[(&str, &str)]) {
    for (label, value) in fields.iter().filter(|(_, value)| !value.is_empty()) {
        out.push(format_args!("      {label:<9} {value}"));
    }
}
