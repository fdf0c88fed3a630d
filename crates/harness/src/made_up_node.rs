//! A node with no kubelet whose pods have real processes, for the agent's inventory.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use binnacle_daemon::api::Resource;
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::control_plane::ControlPlane;
use crate::wait::eventually;

/// The name of the Node that every control plane has.
const NODE: &str = "node";
const REPORTS: Resource<'_> = Resource::new("binnacle.dev/v1alpha1", "nodereports");
/// The least that the agent needs. The API server's audit log has the requests of this namespace's accounts.
const RIGHTS: &str = "---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: agent}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: agent}, rules: [
  {apiGroups: [''], resources: [nodes], verbs: [get]},
  {apiGroups: [''], resources: [pods], verbs: [list, watch]},
  {apiGroups: [binnacle.dev], resources: [nodereports], verbs: [list, watch, create, patch, delete]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: agent},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: agent},
  subjects: [{kind: ServiceAccount, name: agent, namespace: binnacle-system}]}
";

/// A control plane, and the cgroups in which its one node's containers run.
pub struct MadeUpNode {
    pub plane: ControlPlane,
    cgroups: PathBuf,
    kubeconfig: PathBuf,
}

impl MadeUpNode {
    /// Starts the control plane with the CRD of reports. `cgroups` is the folder of a cgroup of the caller's own.
    pub async fn start(crd: &Value, cgroups: &Path) -> Result<Self> {
        let plane = ControlPlane::start().await?;
        plane.admin.apply(crd, "").await?;
        plane.admin.create_namespace("binnacle-system").await?;
        plane.admin.apply_all(RIGHTS, "binnacle-system").await?;
        plane.admin.await_object(&REPORTS.path("", "")).await?;
        let kubeconfig = plane.kubeconfig_of("binnacle-system", "agent").await?;
        Ok(Self { plane, cgroups: cgroups.into(), kubeconfig })
    }

    /// Starts a pod whose one container runs a shell script, as a kubelet would. Dropping the child kills that shell.
    pub async fn run_pod(&self, namespace: &str, name: &str, script: &str) -> Result<Child> {
        let spec = json!({"nodeName": NODE, "containers": [{"name": "app", "image": "app:1"}]});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec});
        let pods = Resource::new("v1", "pods");
        let pod = self.plane.admin.api.create(&pods.path(namespace, ""), &pod).await?;

        let uid = pod["metadata"]["uid"].as_str().context("the pod has no UID")?;
        let id = uid.replace('-', "").repeat(2);
        let cgroup = self.cgroups.join(format!("kubepods/burstable/pod{uid}/{id}"));
        fs::create_dir_all(&cgroup)?;
        let script = format!("echo $$ > {}/cgroup.procs; {script}", cgroup.display());
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script]).env_clear().env("PATH", std::env::var("PATH")?);
        let child = shell.stdin(Stdio::piped()).stdout(Stdio::null()).kill_on_drop(true).spawn()?;

        let container = json!({
            "name": "app", "image": "app:1", "imageID": "app:1", "containerID": format!("containerd://{id}"),
            "state": {"running": {"startedAt": pod["metadata"]["creationTimestamp"]}}, "ready": true, "restartCount": 0,
        });
        let status = json!({"status": {"phase": "Running", "containerStatuses": [container]}});
        self.plane.admin.api.merge(&format!("{}/status", pods.path_of(&pod)), &status).await?;
        Ok(child)
    }

    /// Starts `binnacle-agent inventory`, which is killed when the child is dropped.
    pub fn start_agent(&self, binary: &Path, flags: &[&str]) -> Result<Child> {
        let log = File::options().create(true).append(true).open(self.plane.folder().join("agent.log"))?;
        let mut agent = Command::new(binary);
        agent.args(["inventory", "--node-name", NODE]).args(flags).env("KUBECONFIG", &self.kubeconfig);
        Ok(agent.stderr(log).kill_on_drop(true).spawn()?)
    }

    /// The path of the node's report in a namespace.
    pub fn report_path(namespace: &str) -> String {
        REPORTS.path(namespace, NODE)
    }

    /// Waits until the node's report in a namespace passes a test, and gives it. A missing one is null.
    pub async fn await_report(&self, namespace: &str, passes: impl Fn(&Value) -> bool) -> Result<Value> {
        let check = async || {
            let report = self.plane.admin.api.get(&Self::report_path(namespace)).await?.unwrap_or_default();
            ensure!(passes(&report), "the report in {namespace} is {report}");
            Ok(report)
        };
        let log = || fs::read_to_string(self.plane.folder().join("agent.log")).unwrap_or_default();
        eventually(150, check).await.with_context(|| format!("the agent's log is:\n{}", log()))
    }

    /// The agents' requests to change something so far, each as `verb resource namespace/name`.
    pub fn writes(&self) -> Result<Vec<String>> {
        let mut requests = self.plane.operator_requests()?;
        requests.retain(|request| !matches!(request.split(' ').next(), Some("get" | "list" | "watch")));
        Ok(requests)
    }
}
