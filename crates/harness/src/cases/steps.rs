//! One variant of a case: its steps, run in a namespace of its own.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::expression::{Bindings, render};
use super::{Options, matching};
use crate::{Cluster, ControlPlane, eventually, objects};

const ASSERT_SECONDS: u64 = 30;
/// An `error` step passes trivially before the operator has acted.
const SETTLE: Duration = Duration::from_millis(1500);

pub struct Run<'a> {
    plane: &'a ControlPlane,
    options: &'a Options,
    folder: &'a Path,
    name: &'a str,
    namespace: String,
    bindings: Bindings,
    /// Paths to delete afterwards.
    made: Vec<String>,
    pub checked: usize,
    pub left_out: usize,
}

fn text<'v>(value: &'v Value, key: &str) -> Result<&'v str> {
    value[key].as_str().with_context(|| format!("{key} is missing"))
}

impl<'a> Run<'a> {
    pub fn new(plane: &'a ControlPlane, options: &'a Options, folder: &'a Path, variant: &'a Value) -> Result<Self> {
        let name = text(variant, "name")?;
        let fresh =
            || format!("case-{}", name.to_lowercase().chars().take(40).collect::<String>().trim_end_matches('-'));
        let namespace = variant["namespace"].as_str().map_or_else(fresh, Into::into);
        let mut bindings = variant["bindings"].as_object().cloned().unwrap_or_default();
        bindings.insert("namespace".into(), namespace.as_str().into());
        Ok(Self { plane, options, folder, name, namespace, bindings, made: Vec::new(), checked: 0, left_out: 0 })
    }

    fn cluster(&self) -> &'a Cluster {
        &self.plane.admin
    }

    pub async fn run(&mut self, steps: &[Value]) -> Result<()> {
        ensure!(!steps.is_empty(), "the case has no steps");
        self.apply(
            self.cluster(),
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}}),
            "",
        )
        .await?;
        for (index, step) in steps.iter().enumerate() {
            let about = || format!("step {} ({} {})", index + 1, step["op"], step["file"].as_str().unwrap_or_default());
            self.step(step).await.with_context(about)?;
            if let Some(folder) = self.options.dump.as_ref().filter(|_| step["op"] == "assert") {
                std::fs::create_dir_all(folder)?;
                self.dump(folder.join(format!("{}.{}.json", self.name, index + 1))).await?;
            }
        }
        Ok(())
    }

    fn documents(&self, step: &Value) -> Result<Vec<Value>> {
        let mut documents = match step.get("resource") {
            Some(resource) => vec![resource.clone()],
            None => objects(&std::fs::read_to_string(self.folder.join(text(step, "file")?))?)?,
        };
        documents.iter_mut().try_for_each(|document| render(document, &self.bindings))?;
        Ok(documents)
    }

    async fn step(&mut self, step: &Value) -> Result<()> {
        let api = &self.cluster().api;
        match text(step, "op")? {
            op @ ("apply" | "create" | "update" | "patch") => {
                let outcome = self.write(op, step).await;
                match (step["errorContains"].as_str(), outcome) {
                    (None, outcome) => outcome?,
                    (Some(wanted), Err(error)) if error.to_string().contains(wanted) => self.checked += 1,
                    (Some(wanted), outcome) => bail!("expected a refusal with {wanted:?}, got {outcome:?}"),
                }
            }
            "delete" => {
                let mut object = step["ref"].clone();
                object["metadata"] = step["ref"].clone();
                let path = self.cluster().path(&object, &self.namespace).await?;
                api.delete(&path, json!({})).await?;
                self.cluster().await_absence(&path).await?;
            }
            op @ ("assert" | "error") => self.check(op == "assert", step).await?,
            "use" => self.use_template(step).await?,
            "createJobFromCronJob" => {
                let args = format!(
                    "-n {} create job {} --from=cronjob/{}",
                    self.namespace,
                    text(step, "name")?,
                    text(step, "cronJob")?
                );
                self.plane.kubectl_ok(&args, "").await?;
            }
            "labelNamespace" => {
                let patch = json!({"metadata": {"labels": step["labels"]}});
                api.merge(&format!("/api/v1/namespaces/{}", self.namespace), &patch).await?;
            }
            other => bail!("{other} is not an operation"),
        }
        Ok(())
    }

    async fn apply(&mut self, cluster: &Cluster, object: &Value, query: &str) -> Result<()> {
        let path = cluster.path(object, &self.namespace).await?;
        if self.cluster().api.get(&path).await?.is_none() {
            self.made.push(path);
        }
        cluster.apply(object, &self.namespace, query).await.map(drop)
    }

    async fn write(&mut self, op: &str, step: &Value) -> Result<()> {
        let cluster = Cluster::new(&self.plane.kubeconfig(), step["asUser"].as_str()).await?;
        let query = if step["dryRun"] == true { "?dryRun=All" } else { "" };
        for mut object in self.documents(step)? {
            let path = cluster.path(&object, &self.namespace).await?;
            match op {
                "apply" => self.apply(&cluster, &object, query).await?,
                "create" => {
                    cluster.api.create(&(cluster.collection(&object, &self.namespace).await? + query), &object).await?;
                    self.made.push(path);
                }
                "patch" => drop(cluster.api.merge(&(path + query), &object).await?),
                // The operator's own writes can come between reading the version and replacing it.
                _ => {
                    eventually(5, async || {
                        let stored = cluster.api.get(&path).await?.context("there is nothing to update")?;
                        object["metadata"]["resourceVersion"] = stored["metadata"]["resourceVersion"].clone();
                        Ok(cluster.api.replace(&format!("{path}{query}"), &object).await?)
                    })
                    .await?;
                }
            }
            // Caches, the authorizer's too, see an object a moment after it is stored.
            if matches!(
                object["kind"].as_str(),
                Some("Instrumentation" | "OpenTelemetryCollector" | "ClusterRoleBinding")
            ) {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
        Ok(())
    }

    async fn use_template(&mut self, step: &Value) -> Result<()> {
        let template = objects(&std::fs::read_to_string(self.folder.join(text(step, "template")?))?)?
            .pop()
            .context("it is empty")?;
        let mut bindings = self.bindings.clone();
        for binding in template["spec"]["bindings"].as_array().into_iter().flatten() {
            let name = text(binding, "name")?;
            let mut value = step["bindings"].get(name).unwrap_or(&binding["value"]).clone();
            render(&mut value, &bindings)?;
            bindings.insert(name.into(), value);
        }
        for operation in template["spec"]["try"].as_array().into_iter().flatten() {
            let mut object = operation["apply"].get("resource").context("a template can only apply resources")?.clone();
            render(&mut object, &bindings)?;
            self.apply(self.cluster(), &object, "").await?;
        }
        Ok(())
    }

    async fn check(&mut self, present: bool, step: &Value) -> Result<()> {
        if !present {
            tokio::time::sleep(SETTLE).await;
        }
        for mut expected in self.documents(step)? {
            if self.options.only_kind.as_ref().is_some_and(|kind| expected["kind"] != *kind) {
                self.left_out += 1;
                continue;
            }
            matching::without_runtime_status(&mut expected);
            if self.options.peer_source.is_none() {
                matching::without_departures(&mut expected);
            }
            let what = format!("{} {}", expected["kind"], expected["metadata"]["name"].as_str().unwrap_or_default());
            let attempt = async || match (self.find(&expected).await?, present) {
                (Ok(()), false) => bail!("it exists"),
                (Err(_), false) => Ok(()),
                (outcome, true) => outcome,
            };
            eventually(ASSERT_SECONDS, attempt).await.context(what)?;
            self.checked += 1;
        }
        Ok(())
    }

    /// The inner error says why no candidate matches.
    async fn find(&self, expected: &Value) -> Result<Result<()>> {
        let cluster = self.cluster();
        let candidates = if expected["metadata"]["name"].is_string() {
            Vec::from_iter(cluster.api.get(&cluster.path(expected, &self.namespace).await?).await?)
        } else {
            cluster.api.list(&cluster.collection(expected, &self.namespace).await?, "").await?
        };
        let labels = json!({"labels": expected["metadata"]["labels"]});
        let mut outcome = Err(anyhow::anyhow!("there is no such object"));
        for mut candidate in candidates {
            matching::without_followed_protocol(&mut candidate);
            // A list's items do not repeat their kind.
            (candidate["apiVersion"], candidate["kind"]) = (expected["apiVersion"].clone(), expected["kind"].clone());
            let is_candidate = labels["labels"].is_null()
                || matching::check(&labels, &candidate["metadata"], "", &self.bindings).is_ok();
            if outcome.is_err() && (is_candidate || expected["metadata"]["name"].is_string()) {
                outcome = matching::check(expected, &candidate, "", &self.bindings);
            }
        }
        Ok(outcome)
    }

    /// Saves what exists, for comparing two operators.
    async fn dump(&self, file: PathBuf) -> Result<()> {
        const KINDS: &str = "pods,deployments,statefulsets,daemonsets,services,configmaps,serviceaccounts,hpa,pdb,ingresses,\
            networkpolicies,clusterroles,clusterrolebindings,servicemonitors,podmonitors,\
            routes,httproutes,certificates.cert-manager.io,issuers";
        tokio::time::sleep(SETTLE).await;
        // An operator can run without its CRDs.
        let (own, _) = self.plane.kubectl_ok("api-resources --api-group=opentelemetry.io -o name", "").await?;
        let kinds = own.lines().chain([KINDS]).collect::<Vec<_>>().join(",");
        Ok(std::fs::write(file, self.plane.kubectl_ok(&format!("get {kinds} -A -o json"), "").await?.0)?)
    }

    /// Cases share some fixed names, so all but the case's own namespace must be gone before the next one starts.
    pub async fn clean_up(self) -> Result<()> {
        let cluster = self.cluster();
        for path in self.made.iter().rev() {
            cluster.api.delete(path, json!({})).await?;
        }
        for path in self.made.iter().filter(|path| !path.contains("/namespaces/case-")) {
            cluster.await_absence(path).await?;
        }
        Ok(())
    }
}
