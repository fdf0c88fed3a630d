//! One variant of a case: its steps, run in a namespace of its own.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use binnacle_daemon::api::Deletion;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::expression::{Bindings, render};
use super::matching;
use super::options::Options;
use crate::cluster::{Cluster, objects};
use crate::control_plane::ControlPlane;
use crate::wait::eventually;

const ASSERT_TIMEOUT_SECONDS: u64 = 30;
/// The time that the operator gets to act before an `error` step, which would otherwise pass at once, or a dump.
const SETTLE_TIME: Duration = Duration::from_millis(1500);
/// Caches, the authorizer's too, see an object of these kinds a moment after it is stored.
const CACHED_KINDS: [&str; 3] = ["Instrumentation", "OpenTelemetryCollector", "ClusterRoleBinding"];
const CACHE_DELAY: Duration = Duration::from_millis(200);

/// One run of a variant.
pub struct Run<'a> {
    plane: &'a ControlPlane,
    options: &'a Options,
    /// The case's folder, which has the files that the steps name.
    folder: &'a Path,
    name: &'a str,
    steps: &'a [Value],
    namespace: String,
    bindings: Bindings,
    /// The paths of the objects to delete afterwards.
    created: Vec<String>,
    /// How many expectations were met.
    checked: usize,
    /// How many expectations `--only-kind` left out.
    left_out: usize,
}

/// How a step writes its objects.
#[derive(Clone, Copy)]
enum Write {
    Apply,
    Create,
    Update,
    Patch,
}

/// What a step expects of the objects that match its own.
#[derive(Clone, Copy, PartialEq)]
enum Expect {
    Present,
    Absent,
}

impl<'a> Run<'a> {
    /// Prepares the run of a variant, which is one document of the `steps.yaml` in `folder`.
    pub fn new(plane: &'a ControlPlane, options: &'a Options, folder: &'a Path, variant: &'a Value) -> Result<Self> {
        let name = required_text(variant, "name")?;
        let namespace = match variant["namespace"].as_str() {
            Some(namespace) => namespace.to_owned(),
            None => namespace_for(name),
        };
        let steps = variant["steps"].as_array().map(Vec::as_slice).unwrap_or_default();
        let mut bindings = variant["bindings"].as_object().cloned().unwrap_or_default();
        bindings.insert("namespace".into(), namespace.as_str().into());
        let created = Vec::new();
        Ok(Self { plane, options, folder, name, steps, namespace, bindings, created, checked: 0, left_out: 0 })
    }

    /// Runs the steps up to the first that fails. A variant that checks nothing fails too.
    pub async fn run_steps(&mut self) -> Result<()> {
        ensure!(!self.steps.is_empty(), "the case has no steps");
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}});
        self.apply(self.admin(), &namespace).await?;
        for (number, step) in (1..).zip(self.steps) {
            let file = step["file"].as_str().unwrap_or_default();
            self.run_step(step).await.with_context(|| format!("step {number} ({} {file})", step["op"]))?;
            if let Some(folder) = &self.options.dump
                && step["op"] == "assert"
            {
                fs::create_dir_all(folder)?;
                self.dump(&folder.join(format!("{}.{number}.json", self.name))).await?;
            }
        }
        ensure!(self.checked > 0, "nothing was checked");
        Ok(())
    }

    /// How much was checked, such as `3 checks`.
    pub fn summary(&self) -> String {
        match self.left_out {
            0 => format!("{} checks", self.checked),
            left_out => format!("{} checks, {left_out} of other kinds left out", self.checked),
        }
    }

    /// Deletes what the steps created.
    pub async fn clean_up(self) -> Result<()> {
        for path in self.created.iter().rev() {
            self.admin().api.delete(path, Deletion::default()).await?;
        }
        // Cases share some fixed names, so all but the case's own namespace must be gone before the next one starts.
        for path in self.created.iter().filter(|path| !path.contains("/namespaces/case-")) {
            self.admin().await_absence(path).await?;
        }
        Ok(())
    }

    fn admin(&self) -> &'a Cluster {
        &self.plane.admin
    }

    async fn run_step(&mut self, step: &Value) -> Result<()> {
        match required_text(step, "op")? {
            "apply" => self.write_or_be_refused(Write::Apply, step).await,
            "create" => self.write_or_be_refused(Write::Create, step).await,
            "update" => self.write_or_be_refused(Write::Update, step).await,
            "patch" => self.write_or_be_refused(Write::Patch, step).await,
            "delete" => self.delete(step).await,
            "assert" => self.check(Expect::Present, step).await,
            "error" => self.check(Expect::Absent, step).await,
            "use" => self.use_template(step).await,
            "createJobFromCronJob" => self.create_job(step).await,
            "labelNamespace" => self.label_namespace(step).await,
            other => bail!("{other} is not an operation"),
        }
    }

    /// A step's objects, which it holds itself or in a file, with their expressions replaced.
    fn objects_of(&self, step: &Value) -> Result<Vec<Value>> {
        let mut objects = match step.get("resource") {
            Some(resource) => vec![resource.clone()],
            None => self.read_objects(required_text(step, "file")?)?,
        };
        for object in &mut objects {
            render(object, &self.bindings)?;
        }
        Ok(objects)
    }

    fn read_objects(&self, file: &str) -> Result<Vec<Value>> {
        objects(&fs::read_to_string(self.folder.join(file))?)
    }

    /// Writes a step's objects. If the step has `errorContains`, that must fail with those words.
    async fn write_or_be_refused(&mut self, how: Write, step: &Value) -> Result<()> {
        let outcome = self.write(how, step).await;
        let Some(wanted) = step["errorContains"].as_str() else { return outcome };
        let is_refused = outcome.as_ref().is_err_and(|error| error.to_string().contains(wanted));
        ensure!(is_refused, "expected a refusal with {wanted:?}, got {outcome:?}");
        self.checked += 1;
        Ok(())
    }

    async fn write(&mut self, how: Write, step: &Value) -> Result<()> {
        let mut cluster = Cluster::new(&self.plane.kubeconfig(), step["asUser"].as_str()).await?;
        if step["dryRun"] == true {
            cluster.api = cluster.api.dry_run();
        }
        for mut object in self.objects_of(step)? {
            let path = cluster.path(&object, &self.namespace).await?;
            match how {
                Write::Apply => self.apply(&cluster, &object).await?,
                Write::Create => {
                    let collection = cluster.collection(&object, &self.namespace).await?;
                    cluster.api.create(&collection, &object).await?;
                    self.created.push(path);
                }
                Write::Update => replace(&cluster, &path, &mut object).await?,
                Write::Patch => {
                    cluster.api.merge(&path, &object).await?;
                }
            }
            if CACHED_KINDS.iter().any(|kind| object["kind"] == *kind) {
                sleep(CACHE_DELAY).await;
            }
        }
        Ok(())
    }

    /// Applies an object, and notes it for the clean-up if it is new.
    async fn apply(&mut self, cluster: &Cluster, object: &Value) -> Result<()> {
        let path = cluster.path(object, &self.namespace).await?;
        let is_new = self.admin().api.get(&path).await?.is_none();
        if is_new {
            self.created.push(path);
        }
        cluster.apply(object, &self.namespace).await?;
        Ok(())
    }

    async fn delete(&self, step: &Value) -> Result<()> {
        // A reference has the name and namespace beside the kind, where an object has them in its metadata.
        let mut object = step["ref"].clone();
        object["metadata"] = step["ref"].clone();
        let path = self.admin().path(&object, &self.namespace).await?;
        self.admin().api.delete(&path, Deletion::default()).await?;
        self.admin().await_absence(&path).await
    }

    async fn create_job(&self, step: &Value) -> Result<()> {
        let name = required_text(step, "name")?;
        let cron_job = required_text(step, "cronJob")?;
        let args = format!("-n {} create job {name} --from=cronjob/{cron_job}", self.namespace);
        self.plane.kubectl_ok(&args, "").await?;
        Ok(())
    }

    async fn label_namespace(&self, step: &Value) -> Result<()> {
        let patch = json!({"metadata": {"labels": step["labels"]}});
        self.admin().api.merge(&format!("/api/v1/namespaces/{}", self.namespace), &patch).await?;
        Ok(())
    }

    /// Applies a template's objects. The step's bindings win over the template's own.
    async fn use_template(&mut self, step: &Value) -> Result<()> {
        let template = self.read_objects(required_text(step, "template")?)?.pop().context("it is empty")?;
        let mut bindings = self.bindings.clone();
        for binding in template["spec"]["bindings"].as_array().into_iter().flatten() {
            let name = required_text(binding, "name")?;
            let mut value = step["bindings"].get(name).unwrap_or(&binding["value"]).clone();
            render(&mut value, &bindings)?;
            bindings.insert(name.into(), value);
        }
        for operation in template["spec"]["try"].as_array().into_iter().flatten() {
            let mut object = operation["apply"].get("resource").context("a template can only apply resources")?.clone();
            render(&mut object, &bindings)?;
            self.apply(self.admin(), &object).await?;
        }
        Ok(())
    }

    /// Waits until each of a step's objects has a match in the cluster, or has none.
    async fn check(&mut self, expect: Expect, step: &Value) -> Result<()> {
        if expect == Expect::Absent {
            sleep(SETTLE_TIME).await;
        }
        for mut expected in self.objects_of(step)? {
            if self.options.only_kind.as_ref().is_some_and(|kind| expected["kind"] != *kind) {
                self.left_out += 1;
                continue;
            }
            matching::remove_runtime_status(&mut expected);
            if self.options.peer_source.is_none() {
                matching::remove_departures(&mut expected);
            }
            let what = format!("{} {}", expected["kind"], expected["metadata"]["name"].as_str().unwrap_or_default());
            let attempt = async || {
                let candidates = self.candidates(&expected).await?;
                match (expect, self.find_match(&expected, candidates)) {
                    (Expect::Present, found) => found,
                    (Expect::Absent, Ok(())) => bail!("it exists"),
                    (Expect::Absent, Err(_)) => Ok(()),
                }
            };
            eventually(ASSERT_TIMEOUT_SECONDS, attempt).await.context(what)?;
            self.checked += 1;
        }
        Ok(())
    }

    /// The stored objects that could match: the one of the expected name, or else all that have the expected labels.
    async fn candidates(&self, expected: &Value) -> Result<Vec<Value>> {
        let cluster = self.admin();
        if expected["metadata"]["name"].is_string() {
            let path = cluster.path(expected, &self.namespace).await?;
            return Ok(Vec::from_iter(cluster.api.get(&path).await?));
        }
        let collection = cluster.collection(expected, &self.namespace).await?;
        let mut candidates = cluster.api.list(&collection, "").await?;
        let labels = &expected["metadata"]["labels"];
        if !labels.is_null() {
            candidates
                .retain(|object| matching::check(labels, &object["metadata"]["labels"], "", &self.bindings).is_ok());
        }
        Ok(candidates)
    }

    /// Succeeds if a candidate matches. Otherwise the error says how the last one differs.
    fn find_match(&self, expected: &Value, candidates: Vec<Value>) -> Result<()> {
        let mut difference = anyhow!("there is no such object");
        for mut candidate in candidates {
            matching::remove_followed_protocol(&mut candidate);
            // A list's items do not repeat their kind.
            candidate["apiVersion"] = expected["apiVersion"].clone();
            candidate["kind"] = expected["kind"].clone();
            match matching::check(expected, &candidate, "", &self.bindings) {
                Ok(()) => return Ok(()),
                Err(error) => difference = error,
            }
        }
        Err(difference)
    }

    /// Saves what exists, for comparing two operators.
    async fn dump(&self, file: &Path) -> Result<()> {
        const KINDS: &str = "pods,deployments,statefulsets,daemonsets,services,configmaps,serviceaccounts,hpa,pdb,ingresses,\
            networkpolicies,clusterroles,clusterrolebindings,servicemonitors,podmonitors,\
            routes,httproutes,certificates.cert-manager.io,issuers";
        sleep(SETTLE_TIME).await;
        // An operator can run without its CRDs.
        let (own_kinds, _) = self.plane.kubectl_ok("api-resources --api-group=opentelemetry.io -o name", "").await?;
        let kinds = own_kinds.lines().chain([KINDS]).collect::<Vec<_>>().join(",");
        let (objects, _) = self.plane.kubectl_ok(&format!("get {kinds} -A -o json"), "").await?;
        Ok(fs::write(file, objects)?)
    }
}

fn required_text<'v>(value: &'v Value, key: &str) -> Result<&'v str> {
    value[key].as_str().with_context(|| format!("{key} is missing"))
}

/// The namespace of a variant that names none.
fn namespace_for(variant: &str) -> String {
    let start: String = variant.to_lowercase().chars().take(40).collect();
    format!("case-{}", start.trim_end_matches('-'))
}

/// Replaces an object. It tries again if the operator writes between the reading of the version and the replacement.
async fn replace(cluster: &Cluster, path: &str, object: &mut Value) -> Result<()> {
    let attempt = async || {
        let stored = cluster.api.get(path).await?.context("there is nothing to update")?;
        object["metadata"]["resourceVersion"] = stored["metadata"]["resourceVersion"].clone();
        cluster.api.replace(path, &*object).await?;
        Ok(())
    };
    eventually(5, attempt).await
}
