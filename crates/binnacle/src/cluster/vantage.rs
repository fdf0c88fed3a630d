//! Where a command's user stands: able to read all that a plan needs, or relying on the operator for it.
//!
//! A user's lack of rights must never pass for a refusal. If neither way gives a true plan, there is an error.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use binnacle_api::{NoteCode, Reason};
use binnacle_daemon::api::Api;
use binnacle_plan::pod::facts::Kind;
use binnacle_plan::pod::{Note, Plan, Subject};
use binnacle_plan::review::{Context, PodQuestion};
use binnacle_plan::rollback::Hold;
use binnacle_plan::{KubeVersion, Settings};

use super::lookup::Lookup;
use super::reviewer::{Reviewer, Unanswered};
use super::{access, published};
use crate::options::Values;
use crate::well_known::fact_resource;

/// Which roles give true answers, for a user who got none.
const ROLES: &str = "the chart's role binnacle-team, which is part of view and edit by default, lets you ask the \
    operator, and its role binnacle-reader lets you read it all yourself; see docs/teams.md";

/// How one command learns the operator's settings, plans and holds.
pub struct Vantage {
    /// The operator's settings, as far as the user may know them.
    pub settings: Arc<Settings>,
    /// Says that the settings are only the defaults, if they are.
    pub note: Option<Note>,
    /// What else makes the answers less than certain.
    pub warning: Option<String>,
    source: Source,
}

enum Source {
    /// The user's own reads. If one is forbidden, the operator is asked, unless it has failed to answer before.
    Own { fallback: Result<Reviewer, Unanswered> },
    /// The operator, which has told these holds.
    Operator { reviewer: Reviewer, holds: Vec<Hold> },
}

impl Vantage {
    /// Finds out what the user may read, and asks the operator if that is not enough.
    ///
    /// `values` and `kube_version` are what the command was given in place of the operator's settings.
    pub async fn find(
        api: &Api,
        values: &Values,
        kube_version: Option<KubeVersion>,
        reviewer: Reviewer,
    ) -> Result<Self> {
        let (mut settings, note) = published::settings(api, values).await?;
        settings.kube_version = kube_version.unwrap_or(settings.kube_version);
        let unreadable = unreadable_kinds(api, &settings).await;
        if note.is_none() && unreadable.is_empty() {
            let source = Source::Own { fallback: Ok(reviewer) };
            return Ok(Self { settings: Arc::new(settings), note, warning: None, source });
        }
        match reviewer.context().await {
            Ok(context) => {
                let mut given = values.settings(context.settings.clone())?;
                given.kube_version = kube_version.unwrap_or(given.kube_version);
                Ok(Self::of_operator(reviewer, context, &given))
            }
            Err(unanswered @ Unanswered::OutOfScope(_)) => Err(unanswered.into()),
            Err(unanswered) => Ok(Self::unaided(settings, note, &unreadable, unanswered)),
        }
    }

    /// That of a user who has neither all rights nor an answer. One message says all that is missing.
    fn unaided(settings: Settings, mut note: Option<Note>, unreadable: &[&str], unanswered: Unanswered) -> Self {
        let kinds = unreadable.join(" or ");
        let kinds = (!kinds.is_empty()).then(|| format!("you may not list {kinds}, so they are left out"));
        let mut warning = None;
        match (&mut note, kinds) {
            (Some(note), Some(kinds)) => note.message = no_answer(&format!("{}; {kinds}", note.message), &unanswered),
            (Some(note), None) if is_about_rights(&note.message) => {
                note.message = no_answer(&note.message, &unanswered)
            }
            (None, Some(kinds)) => warning = Some(no_answer(&kinds, &unanswered)),
            (_, None) => {}
        }
        Self { settings: Arc::new(settings), note, warning, source: Source::Own { fallback: Err(unanswered) } }
    }

    fn of_operator(reviewer: Reviewer, context: Context, given: &Settings) -> Self {
        let Context { settings, holds } = context;
        let ignored =
            "the operator plans in your place, by its own settings, so those given to this command are ignored";
        Self {
            warning: (*given != settings).then(|| ignored.into()),
            settings: Arc::new(settings),
            note: None,
            source: Source::Operator { reviewer, holds: holds.iter().filter_map(Hold::read).collect() },
        }
    }

    /// The holds that the operator has told. `None` if the user is to read them.
    pub fn holds(&self) -> Option<&[Hold]> {
        match &self.source {
            Source::Own { .. } => None,
            Source::Operator { holds, .. } => Some(holds),
        }
    }

    /// Plans a pod with the user's own `lookup` if that suffices. A plan from the operator has no patch.
    pub async fn plan(&self, lookup: &Lookup, subject: &Subject<'_>, timeout: Duration) -> Result<Plan> {
        let mut what = "you may not read all that injection depends on".to_owned();
        if let Source::Own { .. } = self.source {
            let plan = lookup.plan(subject, timeout).await?;
            match forbidden_lookup(&plan) {
                Some(message) => what = message.into(),
                None => return Ok(plan),
            }
        }
        let answer = match self.reviewer() {
            Ok(reviewer) => reviewer.ask(PodQuestion::of(subject)?).await,
            Err(unanswered) => Err(unanswered.clone()),
        };
        Ok(answer.map_err(|unanswered| anyhow!(no_answer(&what, &unanswered)))?.plan.into_plan())
    }

    /// Asks the operator by which variables a running pod differs from a subject's. `None` if it does not tell.
    pub async fn changed_variables(&self, subject: &Subject<'_>, running: &str) -> Option<Vec<String>> {
        let question = PodQuestion { compare_with: Some(running.into()), ..PodQuestion::of(subject).ok()? };
        Some(self.reviewer().ok()?.ask(question).await.ok()?.changed_variables)
    }

    fn reviewer(&self) -> Result<&Reviewer, &Unanswered> {
        match &self.source {
            Source::Own { fallback } => fallback.as_ref(),
            Source::Operator { reviewer, .. } => Ok(reviewer),
        }
    }
}

/// The kinds that the user may not list, of those whose absence a plan would not show.
async fn unreadable_kinds(api: &Api, settings: &Settings) -> Vec<&'static str> {
    let mut kinds = vec![Kind::Hold];
    // Nodes decide only whether the preload library can be used.
    if !settings.preload_image.is_empty() {
        kinds.push(Kind::Node);
    }
    let mut unreadable = Vec::new();
    for kind in kinds {
        if access::may_not_list(api, fact_resource(kind), "").await {
            unreadable.push(kind.plural());
        }
    }
    unreadable
}

/// The message about a read that a plan needed and the API server forbade, if there was one.
fn forbidden_lookup(plan: &Plan) -> Option<&str> {
    let notes = plan.notes.iter();
    let notes = notes.filter(|note| matches!(note.code, NoteCode::NamespaceNotRead | NoteCode::PoliciesNotRead));
    let refusals = plan.decisions.iter().chain(&plan.previews).filter(|each| each.reason == Reason::LookupFailed);
    let mut messages = notes.map(|note| &*note.message).chain(refusals.map(|refusal| &*refusal.message));
    messages.find(|message| is_about_rights(message))
}

/// Whether a message quotes the API server's answer to a user who lacks a right.
pub fn is_about_rights(message: &str) -> bool {
    message.contains("is forbidden")
}

fn no_answer(what: &str, unanswered: &Unanswered) -> String {
    format!("{what}; the operator did not answer in your place: {unanswered}; {ROLES}")
}
