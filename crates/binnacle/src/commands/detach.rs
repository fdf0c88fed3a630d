//! `binnacle detach`: the chart runs it before an uninstall. Each step can be repeated.

use std::fmt::Display;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use binnacle_api::Scope;
use binnacle_api::json::Lenient;
use binnacle_api::keys::FINALIZER;
use binnacle_api::text::Text;
use binnacle_daemon::api::{self, Api, Deletion, Resource};
use binnacle_plan::Settings;
use binnacle_plan::render::RoleNames;
use serde_json::{Value, json};

use super::{Connection, block_on};
use crate::cluster::installation::{InstalledOperator, conversion};
use crate::cluster::published;
use crate::output::{print, report};
use crate::well_known::{
    API_SERVICES, MUTATING_WEBHOOKS, RELAY_API_SERVICE, SERVICE, SETTINGS_CONFIG_MAP, VALIDATING_WEBHOOKS,
};

const COLLECTORS: Resource<'_> = Resource::new("opentelemetry.io/v1beta1", "opentelemetrycollectors");
/// How often a write to the CRD is tried while it conflicts with someone else's.
const CRD_ATTEMPTS: usize = 5;

/// The flags of `binnacle detach`.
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

/// Detaches the installation, or without `--yes` says what that would take.
pub fn run(args: &Args) -> Result<ExitCode> {
    block_on(detach(args))?;
    Ok(ExitCode::SUCCESS)
}

async fn detach(args: &Args) -> Result<()> {
    let (api, _) = args.connection.connect().await?;
    // All is read before anything is changed.
    let mut detach = Detach::find(api, args).await?;
    let collectors = detach.collectors().await?;
    // The webhooks go first, so that the running operator does not attach the CRD again, and no write below needs it.
    detach.delete_webhook_configurations().await?;
    detach.delete_api_service().await?;
    for collector in &collectors {
        detach.release(collector).await?;
    }
    detach.stop_converting().await?;
    detach.delete_published_settings().await?;
    print(detach.steps.summary())
}

/// Tells the user of each step.
struct Steps {
    is_dry_run: bool,
    count: usize,
}

impl Steps {
    fn announce(&mut self, step: impl Display) -> Result<()> {
        self.count += 1;
        let prefix = if self.is_dry_run { "would " } else { "" };
        print(Text::line(format_args!("{prefix}{step}")))
    }

    fn summary(&self) -> &'static str {
        if self.count == 0 {
            "Nothing of binnacle's is attached.\n"
        } else if self.is_dry_run {
            "Nothing was changed; add --yes. No pod is injected afterwards.\n"
        } else {
            "Detached. The CRDs and your resources stay.\n"
        }
    }
}

/// The installation that is being detached.
struct Detach {
    api: Api,
    /// The name of its two webhook configurations, if that is known.
    configuration: Option<String>,
    /// The name of its Service.
    service: String,
    /// Only the scope is set.
    settings: Settings,
    /// Whether collectors may be stored in a version that only the webhook can convert.
    has_old_storage: bool,
    steps: Steps,
}

impl Detach {
    /// Finds the installation by its webhook configuration or, once that is gone, by what the CRD still says.
    async fn find(api: Api, args: &Args) -> Result<Self> {
        let ours = match &args.webhook_configuration {
            Some(name) => api.get(&MUTATING_WEBHOOKS.path("", name)).await?.and_then(InstalledOperator::of),
            None => InstalledOperator::ours(&mut InstalledOperator::all(&api).await?, args.namespace.as_deref())?,
        };
        let crd = api.get(&conversion::crd_path()).await?.unwrap_or_default();
        let from_webhook = ours.as_ref().and_then(InstalledOperator::service);
        let from_crd = crd["metadata"]["annotations"][conversion::SERVICE_ANNOTATION].text().split_once('/');
        let (service_namespace, service) =
            from_webhook.or(from_crd).unwrap_or((Scope::DEFAULT_OPERATOR_NAMESPACE, SERVICE));
        let namespace = args.namespace.as_deref().unwrap_or(service_namespace);
        let scope = match &args.watch_namespace {
            Some(names) => Scope::new(names, namespace)?,
            None => match published::read(&api, namespace).await {
                Ok(settings) => settings.scope,
                Err(_) => Scope::new("", namespace)?,
            },
        };
        let has_old_storage =
            crd["status"]["storedVersions"].items().len() > 1 && conversion::points_at(&crd, namespace, service);
        ensure!(
            !has_old_storage || scope.watched().is_none(),
            "collectors outside the scope may be stored as v1alpha1, and need conversion; `binnacle migrate check` says how to store them anew"
        );
        Ok(Self {
            api,
            configuration: args
                .webhook_configuration
                .as_deref()
                .or(ours.as_ref().map(InstalledOperator::name))
                .map(Into::into),
            service: service.into(),
            settings: Settings { scope, ..Settings::default() },
            has_old_storage,
            steps: Steps { is_dry_run: !args.yes, count: 0 },
        })
    }

    async fn collectors(&self) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for namespace in self.api.existing(self.settings.scope.watched()).await {
            all.extend(self.api.list(&COLLECTORS.path(namespace, ""), "").await?);
        }
        Ok(all)
    }

    async fn delete_webhook_configurations(&mut self) -> Result<()> {
        let Some(name) = &self.configuration else { return Ok(()) };
        let namespace = self.settings.scope.operator_namespace();
        for resource in [MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS] {
            let path = resource.path("", name);
            let Some(found) = self.api.get(&path).await? else { continue };
            let serving = found["webhooks"][0]["clientConfig"]["service"]["namespace"].as_str().unwrap_or(namespace);
            ensure!(
                serving == namespace,
                "{} {name} calls an operator in {serving}; name that with -n",
                resource.plural
            );
            self.steps.announce(format_args!("delete {} {name}", found["kind"].text()))?;
            if !self.steps.is_dry_run {
                self.api.delete(&path, Deletion::of(&found)).await?;
            }
        }
        Ok(())
    }

    /// While an APIService has no server, no namespace of the cluster can be deleted.
    async fn delete_api_service(&mut self) -> Result<()> {
        let path = API_SERVICES.path("", RELAY_API_SERVICE);
        let found = match self.api.get(&path).await {
            // The chart gives its hook this right only where it installs the relay.
            Err(error) if error.code == Some(403) => return Ok(()),
            found => found?.unwrap_or_default(),
        };
        if found["spec"]["service"]["namespace"] == self.settings.scope.operator_namespace() {
            self.steps.announce(format_args!("delete APIService {RELAY_API_SERVICE}"))?;
            if !self.steps.is_dry_run {
                self.api.delete(&path, Deletion::of(&found)).await?;
            }
        }
        Ok(())
    }

    /// Frees a collector of its need for the operator: of the finalizer, and of conversion.
    ///
    /// Any write also stores a collector in the current version, while an older one can still be converted.
    async fn release(&mut self, collector: &Value) -> Result<()> {
        let metadata = &collector["metadata"];
        let namespace = metadata["namespace"].text();
        let name = metadata["name"].text();
        let finalizer = metadata["finalizers"].texts().position(|each| each == FINALIZER);
        if finalizer.is_some() {
            self.steps.announce(format_args!("remove the finalizer of collector {namespace}/{name}"))?;
        } else if self.has_old_storage {
            self.steps.announce(format_args!("store collector {namespace}/{name} as v1beta1"))?;
        } else {
            return Ok(());
        }
        if self.steps.is_dry_run {
            return Ok(());
        }
        let path = COLLECTORS.path_of(collector);
        let written = match finalizer {
            Some(index) => {
                note_remaining_roles(namespace, name);
                self.remove_finalizer(&path, index).await
            }
            None => self.api.merge(&path, &json!({})).await,
        };
        match written {
            Err(error) if !error.is_not_found() => {
                bail!("{error}; the webhooks are gone and conversion is still on, so mend that and run this again")
            }
            _ => Ok(()),
        }
    }

    async fn remove_finalizer(&self, path: &str, index: usize) -> Result<Value, api::Error> {
        let at = format!("/metadata/finalizers/{index}");
        let operations = json!([{"op": "test", "path": at, "value": FINALIZER}, {"op": "remove", "path": at}]);
        self.api.patch(path, &operations).await
    }

    async fn stop_converting(&mut self) -> Result<()> {
        for _ in 0..CRD_ATTEMPTS {
            let crd = self.api.get(&conversion::crd_path()).await?.unwrap_or_default();
            if !self.is_needed_by(&crd) {
                return Ok(());
            }
            self.steps.announce("serve collectors only as v1beta1, with no conversion webhook")?;
            if self.steps.is_dry_run {
                return Ok(());
            }
            match conversion::set(&self.api, &crd, None).await {
                Ok(_) => return Ok(()),
                Err(error) if error.is_conflict() => {}
                Err(error) => return Err(error.into()),
            }
        }
        bail!("something else keeps changing the collector's CRD")
    }

    /// Whether the collector's CRD calls this installation to convert, or serves a version for which it would have to.
    fn is_needed_by(&self, crd: &Value) -> bool {
        let namespace = self.settings.scope.operator_namespace();
        if !conversion::is_meant_for(crd, namespace, &self.service) {
            false
        } else if conversion::client(crd).is_null() {
            crd["spec"]["versions"][0]["served"] != false
        } else {
            conversion::points_at(crd, namespace, &self.service)
        }
    }

    async fn delete_published_settings(&mut self) -> Result<()> {
        let namespace = self.settings.scope.operator_namespace();
        if published::read(&self.api, namespace).await.is_err() {
            return Ok(());
        }
        self.steps.announce(format_args!("delete ConfigMap {namespace}/{}", SETTINGS_CONFIG_MAP))?;
        if !self.steps.is_dry_run {
            published::withdraw(&self.api, &self.settings).await?;
        }
        Ok(())
    }
}

/// Tells the user what a collector's finalizer would have cleaned up.
fn note_remaining_roles(namespace: &str, name: &str) {
    let RoleNames { role, binding } = RoleNames::of(namespace, name);
    report(
        "note",
        format_args!(
            "if you delete it while no operator runs, ClusterRole {role} and ClusterRoleBinding {binding} stay"
        ),
    );
}
