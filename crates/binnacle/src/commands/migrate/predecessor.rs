//! The operator that runs the cluster now, and its settings as its Deployment has them.

mod deployment;
mod environment;

use anyhow::{Context, Result, bail};
use binnacle_api::json::Lenient;
use binnacle_daemon::api::Api;

use self::deployment::OperatorDeployment;
use self::environment::{Environment, mounted_file};
use crate::cluster::installation::Maker;
use crate::commands::findings::Topic;
use crate::options::{OperatorFlags, Values, setting};

/// The other operator's settings. They are all defaults if its Deployment was not found.
#[derive(Default)]
pub struct Predecessor {
    /// Its maker and Deployment, in words for the user.
    title: Option<String>,
    /// Its settings, from its flags, variables and config file.
    pub values: Values,
    /// The variables of its container.
    pub environment: Environment,
    unknown_flags: Vec<String>,
}

impl Predecessor {
    /// Reads the settings of the Deployment that the user named, or else of the only other operator.
    pub async fn find(api: &Api, named: Option<&str>) -> Result<Self> {
        let candidates = match named {
            Some(id) => vec![OperatorDeployment::named(api, id).await?],
            None => OperatorDeployment::search(api).await?,
        };
        match candidates.as_slice() {
            [] => Ok(Self::default()),
            [only] => Self::read(api, only).await.with_context(|| format!("Deployment {}", only.id())),
            several => {
                let names: Vec<String> = several.iter().map(OperatorDeployment::id).collect();
                bail!("there are several operators, {}; choose one with --operator", names.join(" and "))
            }
        }
    }

    async fn read(api: &Api, deployment: &OperatorDeployment) -> Result<Self> {
        let container = deployment.container().context("it has no container")?;
        let maker = deployment.maker();
        let mut environment = Environment::read(api, deployment.namespace(), container).await?;
        let (flags, unknown_flags) =
            OperatorFlags::of_arguments(container["command"].texts().chain(container["args"].texts()));
        let mut file = None;
        if let Some(path) = flags.config_file() {
            file = mounted_file(api, deployment, container, path).await?;
            if file.is_none() {
                environment.unread.push(format!("its config file {path}"));
            }
        }
        let mut values = flags.resolve_with(file, |name| environment.get(name))?;
        // binnacle gets a namespace of its own, and whether roles are managed shows in the cluster.
        values.remove(setting::OPERATOR_NAMESPACE);
        values.remove(setting::CREATE_RBAC_PERMISSIONS);
        // The CloudWatch agent operator ignores a single namespace.
        let watches_several = values.get(setting::WATCH_NAMESPACE).is_some_and(|names| names.contains(','));
        if maker == Maker::CloudWatch && !watches_several {
            values.remove(setting::WATCH_NAMESPACE);
        }
        Ok(Self {
            title: Some(format!("{maker}, Deployment {}", deployment.id())),
            values,
            environment,
            unknown_flags: unknown_flags.into_iter().map(Into::into).collect(),
        })
    }

    /// Reports the settings that could not be read or that binnacle lacks. Returns what to say if there are none.
    pub fn report(&self, topic: &mut Topic) -> String {
        let by_hand = "give the settings to this command as flags";
        if self.title.is_none() {
            topic.warn(
                "no Deployment of another operator was found, so there may be nothing to take over; default settings are assumed",
                format_args!("name it with --operator, or {by_hand}"),
            );
        }
        for what in &self.environment.unread {
            topic.warn(format_args!("not read: {what}"), by_hand);
        }
        let unknown = self.unknown_flags.iter().map(|flag| format!("--{flag} is not a flag of binnacle"));
        for message in unknown.chain(self.values.warnings.iter().cloned()) {
            let remedy = "make sure that you can do without it; the chart values leave it out";
            // The flags of the zap logger set only the log's format, which changes no pod.
            if message.to_lowercase().contains("zap") {
                topic.warn(message, remedy)
            } else {
                topic.fault(message, remedy)
            }
        }
        if self.values.get(setting::METRICS_SECURE) == Some(true)
            || self.values.get(setting::METRICS_TLS_CERT_FILE).is_some()
        {
            topic.warn(
                "its metrics are served over TLS, and the chart serves them as plain HTTP",
                "limit port 8080 with a NetworkPolicy, if that matters",
            );
        }
        if self.values.get(setting::ENABLE_WEBHOOKS) == Some(false) {
            topic.fault(
                "its webhooks are off, and the chart always registers them",
                "make sure that annotated pods are to be injected",
            );
        }
        format!("binnacle has all those of {}", self.title.as_deref().unwrap_or_default())
    }
}
