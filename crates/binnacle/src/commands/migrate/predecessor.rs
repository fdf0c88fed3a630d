//! The operator that runs the cluster now, and its settings as its Deployment has them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use binnacle_api::json::Lenient;
use binnacle_daemon::api::Api;
use serde_json::Value;

use super::Topic;
use crate::cluster::installation::{DEPLOYMENTS, Injector, Maker};
use crate::cluster::published::CONFIG_MAPS;
use crate::manifests::File;
use crate::options::{OperatorFlags, PROXY, Values};

#[derive(Default)]
pub struct Predecessor {
    /// Empty if no Deployment was found.
    title: String,
    pub values: Values,
    /// Its proxy variables as the Deployment has them.
    pub proxy: Vec<Value>,
    env: BTreeMap<String, String>,
    unknown_flags: Vec<String>,
    unread: Vec<String>,
}

/// By the last part of the image's name.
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

async fn candidates(api: &Api, named: Option<&str>) -> Result<Vec<(Option<Maker>, Value)>> {
    if let Some(named) = named {
        let (namespace, name) = named.split_once('/').context("--operator takes namespace/name")?;
        let found = api.get(&DEPLOYMENTS.path(namespace, name)).await?;
        return Ok(vec![(None, found.with_context(|| format!("there is no Deployment {named}"))?)]);
    }
    let mut found = Vec::new();
    for injector in Injector::all(api).await?.iter().filter(|each| each.maker != Maker::Binnacle) {
        found.extend(injector.deployment(api).await?.map(|deployment| (Some(injector.maker), deployment)));
    }
    let mut pages = found.is_empty().then(|| api.pages(DEPLOYMENTS.path("", ""), ""));
    while let Some(pages) = &mut pages
        && let Some(page) = pages.next().await?
    {
        for deployment in page {
            let deployment: Value = serde_json::from_str(deployment.get())?;
            found.extend(containers(&deployment).iter().find_map(maker_of).map(|maker| (Some(maker), deployment)));
        }
    }
    Ok(found)
}

fn id(deployment: &Value) -> String {
    format!("{}/{}", deployment["metadata"]["namespace"].text(), deployment["metadata"]["name"].text())
}

impl Predecessor {
    pub async fn find(api: &Api, named: Option<&str>) -> Result<Self> {
        match candidates(api, named).await?.as_slice() {
            [] => Ok(Self::default()),
            [(maker, deployment)] => {
                Self::read(api, *maker, deployment).await.with_context(|| format!("Deployment {}", id(deployment)))
            }
            several => {
                let names: Vec<String> = several.iter().map(|(_, deployment)| id(deployment)).collect();
                bail!("there are several operators, {}; choose one with --operator", names.join(" and "))
            }
        }
    }

    async fn read(api: &Api, maker: Option<Maker>, deployment: &Value) -> Result<Self> {
        let all = containers(deployment);
        let container = all.iter().find(|each| maker_of(each).is_some() || each["name"] == "manager").or(all.first());
        let container = container.context("it has no container")?;
        let maker = maker.or(maker_of(container)).unwrap_or(Maker::OpenTelemetry);
        let mut found = Self { title: format!("{maker}, Deployment {}", id(deployment)), ..Self::default() };
        found.read_env(api, deployment["metadata"]["namespace"].text(), container).await?;
        let (flags, unknown) =
            OperatorFlags::of_arguments(container["command"].texts().chain(container["args"].texts()));
        found.unknown_flags = unknown.into_iter().map(Into::into).collect();
        let mut file = None;
        if let Some(path) = flags.config_file() {
            file = mounted_file(api, deployment, container, path).await?;
            found.unread.extend(file.is_none().then(|| format!("its config file {path}")));
        }
        found.values = flags.resolve_with(file, |name| found.env.get(name).cloned())?;
        // binnacle gets a namespace of its own, and whether roles are managed shows in the cluster.
        ["operator-namespace", "create-rbac-permissions"].into_iter().for_each(|flag| found.values.forget(flag));
        // The CloudWatch agent operator ignores a single namespace.
        if maker == Maker::CloudWatch && !found.values.text("watch-namespace").is_some_and(|names| names.contains(','))
        {
            found.values.forget("watch-namespace");
        }
        Ok(found)
    }

    async fn read_env(&mut self, api: &Api, namespace: &str, container: &Value) -> Result<()> {
        let data = async |reference: &Value| {
            let found = api.get(&CONFIG_MAPS.path(namespace, reference["name"].text())).await?;
            anyhow::Ok(found.map_or(Value::Null, |mut config_map| config_map["data"].take()))
        };
        for source in container["envFrom"].items() {
            if let Some(name) = source["secretRef"]["name"].as_str() {
                self.unread.push(format!("its variables from Secret {name}"));
                continue;
            }
            let (data, prefix) = (data(&source["configMapRef"]).await?, source["prefix"].text());
            self.env.extend(data.fields().map(|(key, value)| (format!("{prefix}{key}"), value.text().into())));
        }
        for variable in container["env"].items() {
            let (name, from) = (variable["name"].text(), &variable["valueFrom"]);
            self.proxy.extend(PROXY.contains(&name).then(|| variable.clone()));
            let value = match from["configMapKeyRef"]["key"].as_str() {
                Some(key) => data(&from["configMapKeyRef"]).await?[key].text().into(),
                None if from["fieldRef"]["fieldPath"] == "metadata.namespace" => namespace.into(),
                None if from["secretKeyRef"].is_object() => {
                    self.unread.push(format!("its variable {name}, from a Secret"));
                    continue;
                }
                None => variable["value"].text().into(),
            };
            self.env.insert(name.into(), value);
        }
        for name in PROXY {
            if let Some(value) = self.env.get(name).filter(|_| self.proxy.iter().all(|each| each["name"] != name)) {
                self.proxy.push(serde_json::json!({"name": name, "value": value}));
            }
        }
        Ok(())
    }

    pub fn proxy_env(&self) -> Vec<(String, String)> {
        crate::options::proxy_env(|name| self.env.get(name).cloned())
    }

    pub fn report(&self, topic: &mut Topic) -> String {
        let by_hand = "give the settings to this command as flags";
        if self.title.is_empty() {
            topic.warn(
                "no Deployment of another operator was found, so there may be nothing to take over; default settings are assumed",
                format_args!("name it with --operator, or {by_hand}"),
            );
        }
        self.unread.iter().for_each(|what| topic.warn(format_args!("not read: {what}"), by_hand));
        let unknown = self.unknown_flags.iter().map(|flag| format!("--{flag} is not a flag of binnacle"));
        for message in unknown.chain(self.values.warnings.iter().cloned()) {
            let remedy = "make sure that you can do without it; the chart values leave it out";
            // The log's format changes no pod.
            if message.to_lowercase().contains("zap") {
                topic.warn(message, remedy)
            } else {
                topic.fault(message, remedy)
            }
        }
        if self.values.switch("metrics-secure") == Some(true) || self.values.text("metrics-tls-cert-file").is_some() {
            topic.warn(
                "its metrics are served over TLS, and the chart serves them as plain HTTP",
                "limit port 8080 with a NetworkPolicy, if that matters",
            );
        }
        if self.values.switch("enable-webhooks") == Some(false) {
            topic.fault(
                "its webhooks are off, and the chart always registers them",
                "make sure that annotated pods are to be injected",
            );
        }
        format!("binnacle has all those of {}", self.title)
    }
}

/// A file that a container mounts from a ConfigMap.
async fn mounted_file(api: &Api, deployment: &Value, container: &Value, path: &str) -> Result<Option<File>> {
    for mount in container["volumeMounts"].items() {
        let Ok(below) = std::path::Path::new(path).strip_prefix(mount["mountPath"].text()) else { continue };
        let in_volume = std::path::Path::new(mount["subPath"].text()).join(below);
        let volumes = deployment["spec"]["template"]["spec"]["volumes"].items();
        let source = volumes.iter().find(|volume| volume["name"] == mount["name"]).map(|volume| &volume["configMap"]);
        let Some((source, name)) = source.and_then(|source| Some((source, source["name"].as_str()?))) else { continue };
        let file = in_volume.to_string_lossy();
        let file = file.trim_end_matches('/');
        let key =
            source["items"].items().iter().find(|item| item["path"] == file).map_or(file, |item| item["key"].text());
        let config_map =
            api.get(&CONFIG_MAPS.path(deployment["metadata"]["namespace"].text(), name)).await?.unwrap_or_default();
        if let Some(text) = config_map["data"][key].as_str() {
            return Ok(Some(File { name: format!("ConfigMap {name}, key {key}"), text: text.into() }));
        }
    }
    Ok(None)
}
