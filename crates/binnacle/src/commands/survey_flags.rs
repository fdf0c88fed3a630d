//! The flags that `status`, `discover` and `repair` share, and the survey that they ask for.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use binnacle_daemon::api::Api;
use binnacle_plan::Settings;

use super::Connection;
use crate::cluster::reviewer::Reviewer;
use crate::cluster::survey::{Row, Survey};
use crate::cluster::vantage::{Vantage, is_about_rights};
use crate::cluster::{access, published};
use crate::options::PlanFlags;
use crate::output::report;
use crate::well_known::{NAMESPACES, PODS};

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

/// A cluster, and the part of it that the flags choose.
pub struct Opened {
    pub api: Api,
    /// The namespace, or `None` for all in the scope.
    pub namespace: Option<String>,
    /// The running operator's settings, as far as the user may know them.
    pub settings: Arc<Settings>,
    vantage: Arc<Vantage>,
}

impl SurveyFlags {
    /// Connects, learns the operator's settings, and fails if the user may not see the chosen namespaces.
    pub async fn open(&self) -> Result<Opened> {
        let (api, own_namespace) = self.connect().await?;
        let reviewer = Reviewer::new(&api, &own_namespace, self.all_namespaces);
        let vantage = Arc::new(Vantage::find(&api, &self.flags.resolve_and_warn()?, None, reviewer).await?);
        let namespace = self.checked_namespace(&api, &vantage.settings, own_namespace).await?;
        Ok(Opened { api, namespace, settings: vantage.settings.clone(), vantage })
    }

    /// Surveys the workloads, with the operator's help if need be, and reports what makes the rows less than certain.
    pub async fn survey(&self) -> Result<(Survey, Vec<Row>)> {
        let opened = self.open().await?;
        let survey = Survey::new(&opened.api, &opened.settings).thorough().seen_from(opened.vantage.clone());
        let rows = rows(&survey, opened.namespace.as_deref()).await?;
        opened.report_doubts();
        Ok((survey, rows))
    }

    /// Surveys with the user's own rights alone. A repair needs all holds, and the operator tells a team only some.
    pub async fn survey_unaided(&self) -> Result<(Survey, Vec<Row>)> {
        let (api, own_namespace) = self.connect().await?;
        let (settings, note) = published::settings(&api, &self.flags.resolve_and_warn()?).await?;
        let namespace = self.checked_namespace(&api, &settings, own_namespace).await?;
        let survey = Survey::new(&api, &Arc::new(settings)).thorough();
        let rows = rows(&survey, namespace.as_deref()).await?;
        // Such a row says nothing of its workload, so "nothing to restart" would be a guess.
        if let Some(row) = rows.iter().find(|row| is_about_rights(&row.detail)) {
            bail!(
                "you may not read all that injection depends on, so nothing is restarted; the chart's role binnacle-reader \
                 has those rights. {}: {}",
                row.id.kubectl_name(),
                row.detail
            );
        }
        if let Some(note) = note {
            report("warning", note);
        }
        Ok((survey, rows))
    }

    /// A client, and the namespace that `-n` or else the kubeconfig names.
    async fn connect(&self) -> Result<(Api, String)> {
        let (api, default_namespace) = self.connection.connect().await?;
        Ok((api, self.namespace.clone().unwrap_or(default_namespace)))
    }

    /// The namespace to survey, or `None` for all. It fails for one that is out of scope, absent or closed to the user.
    async fn checked_namespace(&self, api: &Api, settings: &Settings, name: String) -> Result<Option<String>> {
        let scope = &settings.scope;
        if self.all_namespaces {
            for namespace in api.existing(scope.watched()).await {
                if access::may_not_list(api, PODS, namespace).await {
                    bail!("-A needs the right to list pods in every namespace of the scope; name your own with -n");
                }
            }
            return Ok(None);
        }
        ensure!(scope.contains(&name), "namespace {name} is outside the operator's scope ({scope})");
        // A user who may not read the Namespace can still survey it.
        let is_absent = matches!(api.get(&NAMESPACES.path("", &name)).await, Ok(None));
        ensure!(!is_absent, "there is no namespace {name}");
        let is_closed = access::may_not_list(api, PODS, &name).await;
        ensure!(!is_closed, "you may not list the pods of namespace {name}; name your own with -n");
        Ok(Some(name))
    }
}

impl Opened {
    /// Fails unless the inventory is on. Default settings that stand in for the operator's do not show that it is off.
    pub fn require_inventory(&self) -> Result<()> {
        match &self.vantage.note {
            _ if self.settings.inventory => Ok(()),
            Some(note) => bail!("it is unknown whether the inventory is on; --inventory assumes so, but {note}"),
            None => bail!(
                "the inventory is off, so nothing is known of what runs; set the chart's agent.inventory.enabled=true"
            ),
        }
    }

    /// Warns of what could be neither read nor asked. Call it once the command is sure to give an answer.
    pub fn report_doubts(&self) {
        if let Some(note) = &self.vantage.note {
            report("warning", note);
        }
        if let Some(warning) = &self.vantage.warning {
            report("warning", warning);
        }
    }
}

/// The rows of a survey, with a word on an empty namespace and on logs that were not read.
async fn rows(survey: &Survey, namespace: Option<&str>) -> Result<Vec<Row>> {
    let rows = survey.rows(namespace).await?;
    if let Some(name) = namespace
        && rows.is_empty()
    {
        report("note", format_args!("namespace {name} has no workloads; -A looks in all"));
    }
    if let Some(warning) = survey.unread_logs() {
        report("warning", warning);
    }
    Ok(rows)
}
