//! The webhook that answers InstrumentationReviews, for users who may not read all that a plan needs.
//!
//! The API server has checked that the user may create a review in its namespace. Anything else in it may be made up.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use binnacle_api::review::PLURAL;
use binnacle_plan::names::is_object_name;
use binnacle_plan::pod::Subject;
use binnacle_plan::review::{Answer, Audience, Context, MAX_PODS, PodAnswer, PodQuestion, Question, VERSION};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::yield_now;
use tokio::time::timeout;

use super::review::{Reply, Review};
use super::size::check_size;
use super::state::State;
use crate::cluster::holds;
use crate::cluster::lookup::Lookup;
use crate::cluster::reviewer::REVIEWS;
use crate::cluster::survey::changed_variables;
use crate::well_known::PODS;

/// How long a review may take once it has its turn.
const TIMEOUT: Duration = Duration::from_secs(5);
/// This is longer, so that a slow API server fails the review and does not pass for a refused injection.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(6);

/// Admits a review with the answer in its status, or refuses it with the reason why there is none.
pub async fn admit(state: &State, review: &Review<'_>) -> Reply {
    let answered = timeout(TIMEOUT, answer(state, review)).await;
    match answered.unwrap_or_else(|_| Err(anyhow!("the answer took more than {} s", TIMEOUT.as_secs()))) {
        Ok(Some(answer)) => {
            let patch = json!([{"op": "add", "path": "/status", "value": answer}]);
            Reply { patch: Some(patch.to_string().into()), ..Reply::default() }
        }
        Ok(None) => Reply::default(),
        Err(error) => Reply { denial: Some(format!("{error:#}")), ..Reply::default() },
    }
}

/// The answer, or `None` to keep the one that another installation has given.
async fn answer(state: &State, review: &Review<'_>) -> Result<Option<Answer>> {
    ensure!(review.dry_run == Some(true), "a review is never stored, so it must be a dry run");
    let object: Value = serde_json::from_str(check_size(review.object.context("there is no object")?)?)?;
    ensure!(
        object["spec"]["version"] == VERSION,
        "this operator speaks version {VERSION} of reviews; use the `binnacle` command of release {}",
        env!("CARGO_PKG_VERSION")
    );
    let Question { all_namespaces, pods, .. } = Question::deserialize(&object["spec"])?;
    ensure!(pods.len() <= MAX_PODS, "a review may ask about at most {MAX_PODS} pods");

    let audience = if all_namespaces {
        let right = json!({"verb": "create", "group": REVIEWS.group(), "resource": PLURAL});
        ensure!(user_has(state, review, right).await?, "you may not create {PLURAL} in all namespaces");
        Audience::Cluster
    } else if state.settings.scope.contains(&review.namespace) {
        Audience::Namespace(&review.namespace)
    } else {
        return Ok(object["status"].is_null().then_some(Answer::OutOfScope {}));
    };
    if pods.is_empty() {
        let holds = audience.holds(&holds::list(&state.api).await?);
        return Ok(Some(Answer::Context(Context { settings: audience.settings(&state.settings), holds }.into())));
    }

    // Admission's own lookup leaves out policies in preview, and its requests must not wait behind these.
    let lookup = Lookup::remembering(state.api.clone(), state.settings.clone());
    let mut answers = Vec::new();
    for question in pods {
        answers.push(answer_pod(state, review, &lookup, audience, question).await?);
        // Other work on this thread waits for one plan at most.
        yield_now().await;
    }
    Ok(Some(Answer::Pods(answers)))
}

/// Whether the user who asks has a right, given as the `resourceAttributes` of a SubjectAccessReview.
async fn user_has(state: &State, review: &Review<'_>, right: Value) -> Result<bool> {
    let user = serde_json::from_str(review.user_info.context("there is no user")?.get())?;
    Ok(state.api.allows(&user, json!({"resourceAttributes": right})).await?)
}

async fn answer_pod(
    state: &State,
    review: &Review<'_>,
    lookup: &Lookup,
    audience: Audience<'_>,
    asked: PodQuestion,
) -> Result<PodAnswer> {
    let PodQuestion { namespace, pod, template_of, compare_with } = asked;
    ensure!(audience.may_ask_about(&namespace), "a review may ask only about the pods of its own namespace");
    let subject = Subject { namespace: &namespace, pod: &serde_json::from_str(&pod)?, template_of };
    let plan = lookup.plan(&subject, LOOKUP_TIMEOUT).await?;

    let mut changed = None;
    if let Some(name) = compare_with.filter(|name| is_object_name(name)) {
        // A made-up template can hold guesses at the pod's variables, and the answer tells which are right.
        let right = json!({"verb": "get", "resource": PODS.plural, "namespace": namespace, "name": name});
        ensure!(user_has(state, review, right).await?, "you may not get pod {name}, and so not compare with it");
        if let Some(running) = state.api.get(&PODS.path(&namespace, &name)).await? {
            changed = changed_variables(&running, serde_json::from_str(&pod)?, &plan);
        }
    }
    Ok(PodAnswer { plan: audience.plan(plan, &state.settings.scope), changed_variables: changed.unwrap_or_default() })
}
