//! `binnacle detach`: the chart runs it before an uninstall. Each step can be repeated.

use std::cell::Cell;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use binnacle_api::Scope;
use binnacle_api::json::Lenient;
use binnacle_api::keys::FINALIZER;
use binnacle_api::text::Text;
use binnacle_daemon::api::{Api, Resource};
use binnacle_plan::{Settings, render};
use serde_json::{Value, json};

use super::{Connection, block_on, print, report};
use crate::cluster::installation::{Injector, MUTATING_WEBHOOKS, SERVICE, VALIDATING_WEBHOOKS, conversion};
use crate::cluster::published;

const COLLECTORS: Resource<'_> = Resource("opentelemetry.io/v1beta1", "opentelemetrycollectors");
const ATTEMPTS: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// Do it; without this, only say what would be done
    #[arg(short, long)]
    yes: bool,
    /// The operator's namespace, if the cluster has several installations
    #[arg(short, long, visible_alias = "operator-namespace")]
    namespace: Option<String>,
    /// The name of its two webhook configurations [default: found by their label]
    #[arg(long, value_name = "NAME", requires = "namespace")]
    webhook_configuration: Option<String>,
    /// Its scope [default: what it has published, or else all]
    #[arg(long, value_name = "NAMES")]
    watch_namespace: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    block_on(async {
        let (api, _) = args.connection.connect().await?;
        let detach = Detach::find(api, args).await?;
        // All is read before anything is changed.
        let collectors = detach.collectors().await?;
        // First, so that the running operator does not attach the CRD again, and no write below needs it.
        detach.unregister().await?;
        detach.free(&collectors).await?;
        detach.stop_converting().await?;
        let namespace = detach.namespace();
        if published::read(&detach.api, namespace).await.is_ok()
            && detach.step(format_args!("delete ConfigMap {namespace}/{}", published::NAME))?
        {
            published::withdraw(&detach.api, &detach.settings).await?;
        }
        print(match (detach.steps.get(), args.yes) {
            (0, _) => "Nothing of binnacle's is attached.\n",
            (_, false) => "Nothing was changed; add --yes. No pod is injected afterwards.\n",
            (_, true) => "Detached. The CRDs and your resources stay.\n",
        })
    })?;
    Ok(ExitCode::SUCCESS)
}

struct Detach<'a> {
    api: Api,
    args: &'a Args,
    configuration: Option<String>,
    service: String,
    settings: Settings,
    /// Whether collectors may be stored in a version that only the webhook can convert.
    has_old_storage: bool,
    steps: Cell<usize>,
}

impl<'a> Detach<'a> {
    /// By its webhook configuration or, once that is gone, by what the CRD still says.
    async fn find(api: Api, args: &'a Args) -> Result<Self> {
        let ours = match &args.webhook_configuration {
            Some(name) => api.get(&MUTATING_WEBHOOKS.path("", name)).await?.and_then(Injector::of),
            None => Injector::ours(&mut Injector::all(&api).await?, args.namespace.as_deref())?,
        };
        let crd = api.get(&conversion::crd_path()).await?.unwrap_or_default();
        let recorded = crd["metadata"]["annotations"][conversion::SERVICE_ANNOTATION].text().split_once('/');
        let (found, service) = ours
            .as_ref()
            .and_then(Injector::service)
            .or(recorded)
            .unwrap_or((Scope::DEFAULT_OPERATOR_NAMESPACE, SERVICE));
        let namespace = args.namespace.as_deref().unwrap_or(found);
        let scope = match (&args.watch_namespace, published::read(&api, namespace).await) {
            (None, Ok(settings)) => settings.scope,
            (given, _) => Scope::new(given.as_deref().unwrap_or_default(), namespace)?,
        };
        let has_old_storage =
            crd["status"]["storedVersions"].items().len() > 1 && conversion::points_at(&crd, namespace, service);
        ensure!(
            !has_old_storage || scope.watched().is_none(),
            "collectors outside the scope may be stored as v1alpha1, and need conversion; `binnacle migrate check` says how to store them anew"
        );
        let configuration = args.webhook_configuration.clone().or_else(|| Some(ours.as_ref()?.name().into()));
        let (service, settings) = (service.into(), Settings { scope, ..Settings::default() });
        Ok(Self { api, args, configuration, service, settings, has_old_storage, steps: Cell::new(0) })
    }

    fn namespace(&self) -> &str {
        self.settings.scope.operator_namespace()
    }

    /// Prints a step, and says whether to take it.
    fn step(&self, what: std::fmt::Arguments<'_>) -> Result<bool> {
        print(Text::line(format!("{}{what}", if self.args.yes { "" } else { "would " })))?;
        self.steps.update(|count| count + 1);
        Ok(self.args.yes)
    }

    async fn unregister(&self) -> Result<()> {
        let (namespace, Some(name)) = (self.namespace(), &self.configuration) else { return Ok(()) };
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

    async fn collectors(&self) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for namespace in self.api.existing(self.settings.scope.watched()).await {
            all.append(&mut self.api.list(&COLLECTORS.path(namespace, ""), "").await?);
        }
        Ok(all)
    }

    /// Any write also stores a collector in the current version, while an older one can still be converted.
    async fn free(&self, collectors: &[Value]) -> Result<()> {
        for collector in collectors {
            let (metadata, path) = (&collector["metadata"], COLLECTORS.path_of(collector));
            let (namespace, name) = (metadata["namespace"].text(), metadata["name"].text());
            let written = match metadata["finalizers"].texts().position(|each| each == FINALIZER) {
                Some(index) if self.step(format_args!("remove the finalizer of collector {namespace}/{name}"))? => {
                    let [role, binding] = render::collector_role_names(namespace, name);
                    report(
                        "note",
                        format_args!(
                            "if you delete it while no operator runs, ClusterRole {role} and ClusterRoleBinding {binding} stay"
                        ),
                    );
                    let at = format!("/metadata/finalizers/{index}");
                    self.api
                        .patch(
                            &path,
                            &json!([{"op": "test", "path": at, "value": FINALIZER}, {"op": "remove", "path": at}]),
                        )
                        .await
                }
                None if self.has_old_storage
                    && self.step(format_args!("store collector {namespace}/{name} as v1beta1"))? =>
                {
                    self.api.merge(&path, &json!({})).await
                }
                _ => continue,
            };
            if let Some(error) = written.err().filter(|error| !error.is_not_found()) {
                bail!("{error}; the webhooks are gone and conversion is still on, so mend that and run this again");
            }
        }
        Ok(())
    }

    async fn stop_converting(&self) -> Result<()> {
        let (namespace, service) = (self.namespace(), &self.service);
        for _ in 0..ATTEMPTS {
            let crd: Value = self.api.get(&conversion::crd_path()).await?.unwrap_or_default();
            let is_others = !conversion::client(&crd).is_null() && !conversion::points_at(&crd, namespace, service);
            let is_done = conversion::client(&crd).is_null() && crd["spec"]["versions"][0]["served"] == false;
            if is_done || is_others || !conversion::is_meant_for(&crd, namespace, service) {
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
