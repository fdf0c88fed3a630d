//! The output of `explain`, for programs and for people.

use binnacle_api::text::Text;
use binnacle_api::{Injection, Outcome, keys};
use binnacle_plan::fleet::WorkloadId;
use binnacle_plan::pod::{Decision, Note, Plan, Recorded, Status};
use serde::Serialize;

use super::observed::Observed;
use crate::manifests::workload::Template;

/// All that `explain` says. Users' programs parse it as JSON: add fields, never rename them.
#[derive(Default, Serialize)]
pub struct Explanation {
    pub workloads: Vec<Workload>,
    /// What was assumed for all of them.
    pub notes: Vec<Note>,
}

/// What is decided for one Pod or pod template.
#[derive(Serialize)]
pub struct Workload {
    kind: String,
    namespace: String,
    name: String,
    /// `file:line`, or null for a cluster.
    source: Option<String>,
    /// The object that was planned, as `kind/name`, if the workload has no template of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<String>,
    containers: Vec<String>,
    decisions: Vec<Decision>,
    /// What policies in preview would decide.
    previews: Vec<Decision>,
    notes: Vec<Note>,
    /// What the object's status annotation says of an earlier admission.
    recorded: Vec<Recorded>,
    #[serde(flatten)]
    observed: Observed,
}

impl Explanation {
    /// Whether anything is refused, or was at an earlier admission, or if a running pod has a problem.
    pub fn has_problem(&self) -> bool {
        self.workloads.iter().any(|workload| {
            workload.decisions.iter().any(|each| each.outcome == Outcome::Refused)
                || workload.recorded.iter().any(|each| each.outcome == Outcome::Refused)
                || workload.observed.has_problem()
        })
    }

    /// The explanation for people.
    pub fn text(&self) -> Text {
        let mut out = Text::default();
        for workload in &self.workloads {
            workload.write(&mut out);
            out.push("");
        }
        if self.workloads.is_empty() {
            out.push("The input has no Pod and no workload with a pod template.");
        }
        write_notes(&mut out, "", &self.notes);
        out
    }
}

impl Workload {
    /// Explains a template by its plan. `source` is its `file:line`, if it came from a file.
    pub fn new(template: &Template<'_>, source: Option<String>, plan: Plan) -> Self {
        Self {
            kind: template.kind.name.into(),
            namespace: template.namespace.into(),
            name: template.name().into(),
            source,
            part: None,
            containers: plan.containers,
            decisions: plan.decisions,
            previews: plan.previews,
            notes: plan.notes,
            recorded: Status::read(template.pod["metadata"]["annotations"][keys::STATUS].as_str()).decisions,
            observed: Observed::default(),
        }
    }

    /// Adds what the cluster shows of the object's pods.
    pub fn with_observed(self, observed: Observed) -> Self {
        Self { observed, ..self }
    }

    /// The same, shown as one part of the workload that owns the object.
    pub fn shown_as_part_of(self, whole: &WorkloadId) -> Self {
        let part = Some(format!("{}/{}", self.kind.to_lowercase(), self.name));
        Self { kind: whole.kind.as_str().into(), name: whole.name.as_str().into(), part, ..self }
    }

    fn write(&self, out: &mut Text) {
        let source =
            self.source.as_ref().or(self.part.as_ref()).map(|source| format!(" ({source})")).unwrap_or_default();
        out.push(format_args!("{} {}/{}{source}", self.kind, self.namespace, self.name));
        self.observed.write(out);
        for recorded in &self.recorded {
            write_recorded(out, recorded);
        }
        if self.decisions.is_empty() {
            out.push("  no annotation on the pod or its namespace asks for anything, and no policy does");
        }
        self.write_section(out, "  pod", &self.decisions_for(None));
        for name in &self.containers {
            let decisions = self.decisions_for(Some(name));
            // An earlier admission may have changed a container that this one would not.
            if decisions.is_empty() && self.recorded.is_empty() {
                out.push(format_args!("  container {name}: unchanged"));
            }
            self.write_section(out, &format!("  container {name}"), &decisions);
        }
        for decision in &self.previews {
            let heading = format!("  in preview only{}", for_container(decision.container.as_deref()));
            self.write_section(out, &heading, &[decision]);
        }
        write_notes(out, "  ", &self.notes);
    }

    /// Writes decisions under a heading, or nothing if there are none.
    fn write_section(&self, out: &mut Text, heading: &str, decisions: &[&Decision]) {
        if !decisions.is_empty() {
            out.push(heading);
        }
        for decision in decisions {
            write_decision(
                out,
                decision,
                decision.remedy.as_deref().filter(|_| !self.observed.shows_hold_of(decision)),
            );
        }
    }

    /// The decisions for one container, or with `None` for the whole pod.
    fn decisions_for(&self, container: Option<&str>) -> Vec<&Decision> {
        self.decisions.iter().filter(|each| each.container.as_deref() == container).collect()
    }
}

fn for_container(container: Option<&str>) -> String {
    container.map(|name| format!(" for container {name}")).unwrap_or_default()
}

fn write_recorded(out: &mut Text, recorded: &Recorded) {
    let Recorded { injection, outcome, reason, .. } = recorded;
    let container = for_container(recorded.container.as_deref());
    let resource = recorded.resource.as_ref().map(|name| format!(", using {name}")).unwrap_or_default();
    out.push(format_args!("  earlier:  {injection} {}{container} ({reason}){resource}", outcome.name()));
}

fn write_decision(out: &mut Text, decision: &Decision, remedy: Option<&str>) {
    let Decision { injection, outcome, reason, message, requested_by: by, .. } = decision;
    out.push(format_args!("    {injection} {} ({reason}): {message}", outcome.name()));
    match &by.policy {
        Some(policy) if by.auto => {
            out.push(format_args!("      asked by: InstrumentationPolicy {policy}, with languages: [auto]"));
        }
        Some(policy) => out.push(format_args!("      asked by: InstrumentationPolicy {policy}")),
        None => out.push(format_args!("      asked by: {} annotation {}: {:?}", by.on, by.annotation, by.value)),
    }
    if let Some(sighting) = &decision.sighting {
        out.push(format_args!("      evidence: {sighting}"));
    }
    if let Some(resource) = &decision.resource {
        let kind = if *injection == Injection::Sidecar { "OpenTelemetryCollector" } else { "Instrumentation" };
        out.push(format_args!("      using:    {kind} {resource}"));
    }
    if let Some(remedy) = remedy {
        out.push(format_args!("      to mend:  {remedy}"));
    }
    write_notes(out, "      ", &decision.notes);
}

fn write_notes(out: &mut Text, indent: &str, notes: &[Note]) {
    for note in notes {
        let label = if note.code.is_warning() { "warning:" } else { "assumed:" };
        out.push(format_args!("{indent}{label}  {note}"));
    }
}
