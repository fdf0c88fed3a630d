//! `binnacle check`: reads an installation and makes dry runs. It changes nothing.

mod certificate;
mod crds;
mod rights;
mod webhooks;

use std::process::ExitCode;

use anyhow::Result;
use binnacle_api::json::Lenient;
use binnacle_api::text::Text;
use binnacle_daemon::api::{Api, Resource};
use binnacle_plan::Settings;
use serde_json::{Value, json};

use super::explain::Format;
use super::findings::{Findings, Topic};
use super::{Connection, block_on, print};
use crate::cluster::installation::{Injector, VALIDATING_WEBHOOKS};
use crate::cluster::published;

const REINSTALL: &str = "run `helm upgrade --install`, or apply install.yaml, again";

#[derive(clap::Args)]
pub struct Args {
    /// The namespace for the dry-run pod [default: one in the operator's scope]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The operator's namespace, if the cluster has several installations
    #[arg(long, value_name = "NAME")]
    operator_namespace: Option<String>,
    /// The format of the output
    #[arg(short, long, default_value = "text")]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

/// The installation under examination.
struct Subject<'a> {
    api: &'a Api,
    ours: &'a Injector,
    /// Null if it is missing.
    validating: Value,
    /// `None` for an operator outside the cluster, or one that is gone.
    deployment: Option<Value>,
    settings: Result<Settings, String>,
    namespaces: Vec<Value>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let findings = block_on(examine(args))?;
    print(match args.output {
        Format::Text => findings.text(),
        Format::Json => Text::json(&json!({"findings": findings}))?,
    })?;
    Ok(findings.exit_code())
}

async fn examine(args: &Args) -> Result<Findings> {
    let (api, _) = args.connection.connect().await?;
    let mut injectors = Injector::all(&api).await?;
    let mut findings = Findings::default();
    let Some(ours) = &Injector::ours(&mut injectors, args.operator_namespace.as_deref())? else {
        findings.on("crds", async |topic| crds::check(&api, None, topic).await).await;
        let absent = async |topic: &mut Topic| {
            topic.fault(
                "no MutatingWebhookConfiguration is binnacle's, so no pod is injected and nothing else can be checked",
                "install the chart or install.yaml; if it is installed, upgrade or apply it again",
            );
            Ok(String::new())
        };
        findings.on("registration", absent).await;
        return Ok(findings);
    };
    let subject = Subject {
        api: &api,
        ours,
        validating: api.get(&VALIDATING_WEBHOOKS.path("", ours.name())).await?.unwrap_or_default(),
        deployment: ours.deployment(&api).await?,
        settings: published::read(&api, ours.namespace()).await,
        namespaces: api.list(&Resource("v1", "namespaces").path("", ""), "").await?,
    };
    findings.on("crds", async |topic| crds::check(&api, Some(&subject), topic).await).await;
    findings.on("operator", async |topic| Ok(subject.operator(topic))).await;
    findings.on("registration", async |topic| Ok(subject.registration(topic))).await;
    findings.on("certificate", async |topic| subject.certificate(topic).await).await;
    findings.on("admission", async |topic| subject.dry_runs(args.namespace.as_deref(), topic).await).await;
    findings.on("rights", async |topic| subject.rights(topic).await).await;
    findings.on("other injectors", async |topic| Ok(subject.rivals(&injectors, topic))).await;
    Ok(findings)
}

impl Subject<'_> {
    /// The value of a flag in the operator's Deployment.
    fn flag(&self, name: &str) -> Option<&str> {
        let mut arguments = self.deployment.as_ref()?["spec"]["template"]["spec"]["containers"][0]["args"].texts();
        arguments.find_map(|argument| argument.strip_prefix("--")?.strip_prefix(name)?.strip_prefix('='))
    }

    fn logs(&self) -> String {
        format!("`kubectl -n {} logs -l app.kubernetes.io/name=binnacle`", self.ours.namespace())
    }

    fn operator(&self, topic: &mut Topic) -> String {
        if let Err(cause) = &self.settings {
            topic.fault(
                cause,
                format_args!(
                    "the operator writes it when it starts: `kubectl -n {} rollout restart deployment`, or see {}",
                    self.ours.namespace(),
                    self.logs()
                ),
            );
        }
        let Some((namespace, service)) = self.ours.service() else { return "it runs outside the cluster".into() };
        let Some(deployment) = &self.deployment else {
            topic.fault(format_args!("no Deployment stands behind Service {namespace}/{service}"), REINSTALL);
            return String::new();
        };
        let name = deployment["metadata"]["name"].text();
        let [wanted, ready] = [&deployment["spec"]["replicas"], &deployment["status"]["readyReplicas"]]
            .map(|count| count.as_i64().unwrap_or(0));
        let state = format!("{ready} of {wanted} replicas of Deployment {namespace}/{name} are ready");
        let look = format!("see `kubectl -n {namespace} describe pods` and {}", self.logs());
        match (wanted, ready) {
            (0, _) => topic.fault(
                format_args!("{state}, so pods start uninstrumented"),
                "scale it up, then run `binnacle repair -A`",
            ),
            (_, 0) => topic.fault(format_args!("{state}, so pods start uninstrumented"), look),
            _ if ready < wanted => topic.warn(&state, look),
            _ if deployment["status"]["unavailableReplicas"].as_i64() > Some(0) => {
                topic.warn(format_args!("{state}, and a new one is not"), look)
            }
            (1, _) => topic.warn(format_args!("{state}; pods are missed while it restarts"), "set replicas to 2"),
            _ => {}
        }
        state
    }
}
