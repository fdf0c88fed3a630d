//! Finds the Deployment of another operator.

use anyhow::{Context, Result};
use binnacle_api::json::Lenient;
use binnacle_daemon::api::Api;
use serde_json::Value;

use crate::cluster::installation::{InstalledOperator, Maker};
use crate::well_known::DEPLOYMENTS;

/// A Deployment that runs another operator.
pub struct OperatorDeployment {
    /// The Deployment itself.
    pub object: Value,
    /// Whose operator it is, if the search showed that.
    maker: Option<Maker>,
}

impl OperatorDeployment {
    /// The Deployment that the user named as `namespace/name`.
    pub async fn named(api: &Api, id: &str) -> Result<Self> {
        let (namespace, name) = id.split_once('/').context("--operator takes namespace/name")?;
        let found = api.get(&DEPLOYMENTS.path(namespace, name)).await?;
        Ok(Self { object: found.with_context(|| format!("there is no Deployment {id}"))?, maker: None })
    }

    /// The Deployments behind other operators' pod webhooks, or if there are none, those that run their images.
    pub async fn search(api: &Api) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        for injector in InstalledOperator::all(api).await?.iter().filter(|each| each.maker != Maker::Binnacle) {
            if let Some(object) = injector.deployment(api).await? {
                found.push(Self { object, maker: Some(injector.maker) });
            }
        }
        if !found.is_empty() {
            return Ok(found);
        }
        let mut pages = api.pages(DEPLOYMENTS.path("", ""), "");
        while let Some(page) = pages.next().await? {
            for deployment in page {
                let object: Value = serde_json::from_str(deployment.get())?;
                let maker = containers(&object).iter().find_map(maker_of);
                if maker.is_some() {
                    found.push(Self { object, maker });
                }
            }
        }
        Ok(found)
    }

    /// Its namespace.
    pub fn namespace(&self) -> &str {
        self.object["metadata"]["namespace"].text()
    }

    /// Its `namespace/name`.
    pub fn id(&self) -> String {
        format!("{}/{}", self.namespace(), self.object["metadata"]["name"].text())
    }

    /// The container that runs the operator, as opposed to a proxy beside it.
    pub fn container(&self) -> Option<&Value> {
        let all = containers(&self.object);
        all.iter().find(|each| maker_of(each).is_some() || each["name"] == "manager").or(all.first())
    }

    /// Whose operator it is. One that gives no sign is taken for the OpenTelemetry Operator.
    pub fn maker(&self) -> Maker {
        self.maker.or_else(|| maker_of(self.container()?)).unwrap_or(Maker::OpenTelemetry)
    }
}

/// Whose operator a container runs, by the last part of its image's name.
fn maker_of(container: &Value) -> Option<Maker> {
    match container["image"].text().rsplit('/').next()?.split([':', '@']).next()? {
        "opentelemetry-operator" => Some(Maker::OpenTelemetry),
        "cloudwatch-agent-operator" => Some(Maker::CloudWatch),
        _ => None,
    }
}

fn containers(deployment: &Value) -> &[Value] {
    deployment["spec"]["template"]["spec"]["containers"].items()
}
