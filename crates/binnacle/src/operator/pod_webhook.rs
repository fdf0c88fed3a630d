//! The pod webhook. Whatever happens, it admits the pod.

use std::time::{Duration, Instant};

use binnacle_api::{Outcome, Reason};
use binnacle_plan::pod::{Owner, Plan, PodJson, Subject};

use super::events::Event;
use super::reinvocation;
use super::webhooks::{Review, Verdict, Webhooks, check_size};

/// Well inside the webhook's timeout, so that a slow API server gives a recorded refusal and not a silent miss.
const PATIENCE: Duration = Duration::from_secs(2);

pub async fn admit(webhooks: &Webhooks, review: &Review<'_>) -> Verdict {
    let started = Instant::now();
    let (result, verdict) = if review.operation != "CREATE" || !webhooks.settings.scope.contains(&review.namespace) {
        ("ignored", Verdict::default())
    } else {
        match plan(webhooks, review).await {
            Ok(plan) => {
                let result = if plan.patch.is_some() { "patched" } else { "unchanged" };
                (result, Verdict { denial: None, warnings: plan.warnings(), patch: plan.patch })
            }
            Err(error) => {
                tracing::error!(namespace = &*review.namespace, %error, "a pod was admitted unchanged");
                let warning = format!("the pod is admitted unchanged ({}): {error}", Reason::InternalError);
                ("failed", Verdict { warnings: vec![warning], ..Verdict::default() })
            }
        }
    };
    webhooks.metrics.admissions.get_or_create(&[("result", result)]).inc();
    webhooks.metrics.admission_seconds.observe(started.elapsed().as_secs_f64());
    verdict
}

async fn plan(webhooks: &Webhooks, review: &Review<'_>) -> anyhow::Result<Plan> {
    anyhow::ensure!(webhooks.caches_filled.is_ready(), "the operator is still starting");
    let text = review.object.map_or(Ok("null"), check_size)?;
    let pod: PodJson<'_> = serde_json::from_str(text)?;
    let subject = Subject { namespace: &review.namespace, pod: &pod, template_of: None };
    let mut plan = webhooks.lookup.plan(&subject, PATIENCE).await?;
    reinvocation::keep_what_is_new(&mut plan, &pod, text);
    let dry_run = review.dry_run == Some(true);
    let (namespace, metadata) = (&*review.namespace, &pod.metadata);
    let name = if metadata.name.is_empty() { &*metadata.generate_name } else { &*metadata.name };
    for decision in &plan.decisions {
        let (injection, reason) = (decision.injection.name(), decision.reason.code());
        let labels = [("injection", injection), ("outcome", decision.outcome.name()), ("reason", reason)];
        webhooks.metrics.injections.get_or_create(&labels).inc();
        if decision.outcome != Outcome::Refused {
            tracing::debug!(namespace, pod = name, injection, reason, dry_run, "{decision}");
            continue;
        }
        tracing::warn!(namespace, pod = name, injection, reason, dry_run, "{decision}");
        if !dry_run {
            let itself =
                || Owner { api_version: "v1".into(), kind: "Pod".into(), name: name.into(), uid: String::new() };
            webhooks.events.warn(Event {
                namespace: namespace.into(),
                about: plan.owner.clone().or_else(|| metadata.owner_references.first().cloned()).unwrap_or_else(itself),
                // The OpenTelemetry Operator's name for this one, which users' alerts match.
                reason: if decision.reason == Reason::LanguageDisabled {
                    "InstrumentationRequestRejected"
                } else {
                    "InjectionRefused"
                },
                message: decision.remedy.map_or_else(|| decision.to_string(), |remedy| format!("{decision}; {remedy}")),
            });
        }
    }
    Ok(plan)
}
