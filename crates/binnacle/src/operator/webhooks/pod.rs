//! The pod webhook. Whatever happens, it admits the pod.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use binnacle_api::{Outcome, Reason};
use binnacle_plan::pod::{Decision, Owner, Plan, PodJson, Subject};

use super::reinvocation;
use super::review::{Reply, Review};
use super::size::check_size;
use super::state::State;
use crate::cluster::events::Event;

/// This is well inside the webhook's timeout, so that a slow API server gives a recorded refusal and not a silent miss.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);

/// What the webhook did with a pod.
enum Admission {
    /// The pod is outside the scope, or is not being created.
    Ignored,
    Planned(Reply),
    Failed(anyhow::Error),
}

impl Admission {
    /// The `result` label in the metrics.
    fn label(&self) -> &'static str {
        match self {
            Self::Ignored => "ignored",
            Self::Planned(reply) if reply.patch.is_some() => "patched",
            Self::Planned(_) => "unchanged",
            Self::Failed(_) => "failed",
        }
    }

    fn into_verdict(self) -> Reply {
        match self {
            Self::Ignored => Reply::default(),
            Self::Planned(reply) => reply,
            Self::Failed(error) => {
                let warning = format!("the pod is admitted unchanged ({}): {error}", Reason::InternalError);
                Reply { warnings: vec![warning], ..Reply::default() }
            }
        }
    }
}

/// Admits a pod, with a patch that injects what it asks for.
pub async fn admit(state: &State, review: &Review<'_>) -> Reply {
    let started = Instant::now();
    let admission = if review.operation == "CREATE" && state.settings.scope.contains(&review.namespace) {
        match plan(state, review).await {
            Ok(plan) => Admission::Planned(Reply { denial: None, warnings: plan.warnings(), patch: plan.patch }),
            Err(error) => {
                tracing::error!(namespace = &*review.namespace, %error, "a pod was admitted unchanged");
                Admission::Failed(error)
            }
        }
    } else {
        Admission::Ignored
    };
    state.metrics.admissions.get_or_create(&[("result", admission.label())]).inc();
    state.metrics.admission_seconds.observe(started.elapsed().as_secs_f64());
    admission.into_verdict()
}

/// Plans the pod, and reports the decisions.
async fn plan(state: &State, review: &Review<'_>) -> Result<Plan> {
    ensure!(state.caches_filled.is_ready(), "the operator is still starting");
    let text = match review.object {
        Some(object) => check_size(object)?,
        None => "null",
    };
    let pod: PodJson<'_> = serde_json::from_str(text)?;
    let subject = Subject { namespace: &review.namespace, pod: &pod, template_of: None };
    let mut plan = state.lookup.plan(&subject, LOOKUP_TIMEOUT).await?;
    reinvocation::keep_what_is_new(&mut plan, &pod, text);
    report(state, review, &pod, &plan);
    Ok(plan)
}

/// Counts and logs each decision, and queues an Event for each refusal.
fn report(state: &State, review: &Review<'_>, pod: &PodJson<'_>, plan: &Plan) {
    let namespace = &*review.namespace;
    let dry_run = review.dry_run == Some(true);
    for decision in &plan.decisions {
        let injection = decision.injection.name();
        let reason = decision.reason.code();
        let labels = [("injection", injection), ("outcome", decision.outcome.name()), ("reason", reason)];
        state.metrics.injections.get_or_create(&labels).inc();
        if decision.outcome != Outcome::Refused {
            tracing::debug!(namespace, pod = name_of(pod), injection, reason, dry_run, "{decision}");
            continue;
        }
        tracing::warn!(namespace, pod = name_of(pod), injection, reason, dry_run, "{decision}");
        if !dry_run {
            state.events.warn(refusal_event(namespace, outermost_owner(pod, plan), decision));
        }
    }
}

/// A pod's name, or the start of it if the API server has yet to generate one.
fn name_of<'a>(pod: &'a PodJson<'_>) -> &'a str {
    let metadata = &pod.metadata;
    if metadata.name.is_empty() { &metadata.generate_name } else { &metadata.name }
}

/// The outermost owner of a pod that is known, or else the pod itself.
fn outermost_owner(pod: &PodJson<'_>, plan: &Plan) -> Owner {
    match plan.owner.as_ref().or(pod.metadata.owner_references.first()) {
        Some(owner) => owner.clone(),
        None => Owner { api_version: "v1".into(), kind: "Pod".into(), name: name_of(pod).into(), uid: String::new() },
    }
}

fn refusal_event(namespace: &str, about: Owner, decision: &Decision) -> Event {
    let reason = match decision.reason {
        // This is the OpenTelemetry Operator's name for it, which users' alerts match.
        Reason::LanguageDisabled => "InstrumentationRequestRejected",
        _ => "InjectionRefused",
    };
    let message = match &decision.remedy {
        Some(remedy) => format!("{decision}; {remedy}"),
        None => decision.to_string(),
    };
    Event { namespace: namespace.into(), about, reason, message }
}
