//! The flags that `status` and `repair` share, and the survey that they ask for.

use std::sync::Arc;

use anyhow::{Result, ensure};
use binnacle_daemon::api::Api;
use binnacle_plan::Settings;

use super::Connection;
use crate::cluster::published;
use crate::cluster::survey::{Row, Survey};
use crate::options::PlanFlags;
use crate::output::report;
use crate::well_known::NAMESPACES;

/// Which workloads to survey, and by which settings.
#[derive(clap::Args)]
pub struct SurveyFlags {
    /// The namespace [default: the kubeconfig's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Every namespace in the operator's scope
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    flags: PlanFlags,
}

impl SurveyFlags {
    /// Surveys the workloads by the running operator's settings, and reports what makes the rows less than certain.
    pub async fn survey(&self) -> Result<(Survey, Vec<Row>)> {
        let (api, default_namespace) = self.connection.connect().await?;
        let settings = self.settings(&api).await?;
        let namespace =
            if self.all_namespaces { None } else { Some(self.namespace.as_deref().unwrap_or(&default_namespace)) };
        if let Some(name) = namespace {
            check_namespace(&api, &settings, name).await?;
        }
        let survey = Survey::new(&api, &Arc::new(settings)).thorough();
        let rows = survey.rows(namespace).await?;
        if let Some(name) = namespace
            && rows.is_empty()
        {
            report("note", format_args!("namespace {name} has no workloads; -A looks in all"));
        }
        if rows.iter().any(|row| row.detail.contains("is forbidden")) {
            report(
                "warning",
                "you may not read all that injection depends on, so `LookupFailed` here is about your rights and not the operator's",
            );
        }
        if let Some(warning) = survey.unread_logs() {
            report("warning", warning);
        }
        Ok((survey, rows))
    }

    async fn settings(&self, api: &Api) -> Result<Settings> {
        let values = self.flags.resolve()?;
        let (settings, note) = published::settings(api, &values).await?;
        if let Some(note) = note {
            report("warning", note);
        }
        for warning in &values.warnings {
            report("warning", warning);
        }
        Ok(settings)
    }
}

/// Fails if a namespace is out of scope or known not to exist. A user who may not read it can still survey it.
async fn check_namespace(api: &Api, settings: &Settings, name: &str) -> Result<()> {
    ensure!(settings.scope.contains(name), "namespace {name} is outside the operator's scope ({})", settings.scope);
    let is_absent = matches!(api.get(&NAMESPACES.path("", name)).await, Ok(None));
    ensure!(!is_absent, "there is no namespace {name}");
    Ok(())
}
