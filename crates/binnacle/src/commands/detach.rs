//! `binnacle detach`: the chart runs it before an uninstall. Each step can be repeated.

use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use binnacle_api::Scope;
use binnacle_api::crds::Kind;
use binnacle_api::keys::FINALIZER;
use binnacle_plan::json::Lenient;
use binnacle_plan::{Settings, render};
use binnacle_runtime::api::{Api, Resource};
use serde_json::{Value, json};

use super::{Connection, block_on, print, report};
use crate::installation::{MUTATING_WEBHOOKS, SERVICE, VALIDATING_WEBHOOKS, conversion};
use crate::published;

const ATTEMPTS: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// Do it; without this, only say what would be done
    #[arg(short, long)]
    yes: bool,
    /// The operator's namespace
    #[arg(short, long, default_value = Scope::DEFAULT_OPERATOR_NAMESPACE)]
    namespace: String,
    /// The name of its two webhook configurations
    #[arg(long, value_name = "NAME", default_value = "binnacle")]
    webhook_configuration: String,
    /// The name of its Service
    #[arg(long, value_name = "NAME", default_value = SERVICE)]
    webhook_service: String,
    /// Its scope [default: what it has published, or else all]
    #[arg(long, value_name = "NAMES")]
    watch_namespace: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    block_on(async {
        let (api, _) = args.connection.connect().await?;
        let scope = match (&args.watch_namespace, published::read(&api, &args.namespace).await) {
            (None, Ok(settings)) => settings.scope,
            (given, _) => Scope::new(given.as_deref().unwrap_or_default(), &args.namespace)?,
        };
        let detach = Detach { api, args, settings: Settings { scope, ..Settings::default() } };
        // First, so that the running operator does not attach the CRD again, and no write below needs it.
        detach.unregister().await?;
        detach.free_collectors().await?;
        detach.stop_converting().await?;
        if !args.yes {
            return print("Nothing was changed; add --yes. No pod is injected afterwards.\n");
        }
        published::withdraw(&detach.api, &detach.settings).await?;
        print("Detached. The CRDs and your resources stay.\n")
    })?;
    Ok(ExitCode::SUCCESS)
}

struct Detach<'a> {
    api: Api,
    args: &'a Args,
    settings: Settings,
}

impl Detach<'_> {
    /// Prints a step, and says whether to take it.
    fn step(&self, what: std::fmt::Arguments<'_>) -> Result<bool> {
        print(&format!("{}{what}\n", if self.args.yes { "" } else { "would " }))?;
        Ok(self.args.yes)
    }

    async fn unregister(&self) -> Result<()> {
        let Args { namespace, webhook_configuration: name, .. } = self.args;
        for resource in [MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS] {
            let Some(found) = self.api.get(&resource.path("", name)).await? else { continue };
            let serving = found["webhooks"][0]["clientConfig"]["service"]["namespace"].as_str().unwrap_or(namespace);
            ensure!(serving == namespace, "{} {name} calls an operator in {serving}; name that with -n", resource.1);
            if self.step(format_args!("delete {} {name}", found["kind"].text()))? {
                self.api.delete(&resource.path("", name), json!({"uid": found["metadata"]["uid"]})).await?;
            }
        }
        Ok(())
    }

    /// Any write also stores a collector in the current version, while an older one can still be converted.
    async fn free_collectors(&self) -> Result<()> {
        let crd = self.api.get(&conversion::crd_path()).await?.unwrap_or_default();
        let has_old_storage = crd["status"]["storedVersions"].items().len() > 1;
        let collectors = Resource(Kind::Collector.api_version(), Kind::Collector.plural());
        for namespace in self.settings.scope.watched().unwrap_or(vec![""]) {
            for collector in self.api.list(&collectors.path(namespace, ""), "").await? {
                let metadata = &collector["metadata"];
                let (namespace, name) = (metadata["namespace"].text(), metadata["name"].text());
                let path = collectors.path_of(&collector);
                if let Some(index) = metadata["finalizers"].texts().position(|each| each == FINALIZER) {
                    if self.step(format_args!("remove the finalizer of collector {namespace}/{name}"))? {
                        let at = format!("/metadata/finalizers/{index}");
                        let operations =
                            json!([{"op": "test", "path": at, "value": FINALIZER}, {"op": "remove", "path": at}]);
                        self.api.patch(&path, &operations).await?;
                    }
                    let [role, binding] = render::collector_role_names(namespace, name);
                    report(
                        "note",
                        format_args!(
                            "if you delete it while no operator runs, ClusterRole {role} and ClusterRoleBinding {binding} stay"
                        ),
                    );
                } else if has_old_storage && self.step(format_args!("store collector {namespace}/{name} as v1beta1"))? {
                    self.api.merge(&path, &json!({})).await?;
                }
            }
        }
        Ok(())
    }

    async fn stop_converting(&self) -> Result<()> {
        let Args { namespace, webhook_service: service, .. } = self.args;
        for _ in 0..ATTEMPTS {
            let crd: Value = self.api.get(&conversion::crd_path()).await?.unwrap_or_default();
            let is_others = !conversion::client(&crd).is_null() && !conversion::points_at(&crd, namespace, service);
            if is_others || !conversion::is_meant_for(&crd, namespace, service) {
                return Ok(());
            }
            if !self.step(format_args!("serve collectors only as v1beta1, with no conversion webhook"))? {
                return Ok(());
            }
            match conversion::set(&self.api, &crd, None).await {
                Err(error) if error.is_conflict() => {}
                outcome => return Ok(outcome.map(drop)?),
            }
        }
        bail!("something else keeps changing the collector's CRD")
    }
}
