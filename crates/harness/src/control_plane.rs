//! etcd, kube-apiserver and kube-controller-manager on free loopback ports, with RBAC on. They end when it is dropped.

mod audit;
mod credentials;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use binnacle_daemon::tls::Identity;
use serde_json::json;
use tempfile::TempDir;
use tokio::process::Child;

use self::credentials::write_kubeconfig;
use crate::cluster::Cluster;
use crate::process::{self, free_port};
use crate::wait::eventually;

const LOOPBACK: &str = "127.0.0.1";
const START_TIMEOUT_SECONDS: u64 = 120;
const LOG_TAIL_BYTES: usize = 2000;

/// A Kubernetes control plane of its own, with no kubelet. Its programs must be on `PATH`.
pub struct ControlPlane {
    /// A client that may do anything.
    pub admin: Cluster,
    api_server: Child,
    controller_manager: Option<Child>,
    _etcd: Child,
    endpoints: Endpoints,
    /// This is the last field, so that it is removed only after the programs are killed.
    folder: TempDir,
}

/// Where the programs listen.
struct Endpoints {
    api_address: &'static str,
    api_port: u16,
    etcd_client_port: u16,
    etcd_peer_port: u16,
}

impl Endpoints {
    fn api_url(&self) -> String {
        format!("https://{}:{}", self.api_address, self.api_port)
    }
}

impl ControlPlane {
    /// Starts a control plane on loopback. It has one Node, so that a DaemonSet gets a pod.
    pub async fn start() -> Result<Self> {
        let plane = Self::start_at(LOOPBACK).await?;
        plane.add_fake_node().await?;
        Ok(plane)
    }

    /// Starts a control plane with no Node. Any address but loopback's belongs in a private network namespace.
    pub(crate) async fn start_at(address: &'static str) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("binnacle-").tempdir()?;
        let endpoints = Endpoints {
            api_address: address,
            api_port: free_port()?,
            etcd_client_port: free_port()?,
            etcd_peer_port: free_port()?,
        };
        let token = credentials::write_server_files(folder.path(), address)?;
        audit::write_policy(folder.path())?;
        let kubeconfig = write_kubeconfig(folder.path(), "admin", &endpoints.api_url(), &token)?;
        let admin = Cluster::new(&kubeconfig, None).await?;

        let etcd = spawn_etcd(folder.path(), &endpoints)?;
        let api_server = spawn_api_server(folder.path(), &endpoints)?;
        let mut plane = Self { admin, api_server, controller_manager: None, _etcd: etcd, endpoints, folder };
        plane.await_api_server().await?;
        plane.controller_manager = Some(spawn_controller_manager(plane.folder())?);
        let namespace = plane.admin.await_namespace("default").await;
        namespace.with_context(|| plane.log_tail("kube-controller-manager"))?;
        Ok(plane)
    }

    async fn add_fake_node(&self) -> Result<()> {
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node", "labels": {"kubernetes.io/os": "linux"}}});
        self.admin.api.create("/api/v1/nodes", &node).await?;
        self.admin.api.merge("/api/v1/nodes/node", &json!({"spec": {"taints": null}})).await?;
        // An API server on loopback publishes no endpoint. This one is from the range for documentation, and is only read.
        let endpoints = json!({
            "metadata": {"name": "kubernetes", "labels": {"kubernetes.io/service-name": "kubernetes"}},
            "addressType": "IPv4",
            "endpoints": [{"addresses": ["192.0.2.1"]}],
            "ports": [{"name": "https", "port": 6443}],
        });
        self.admin.api.create("/apis/discovery.k8s.io/v1/namespaces/default/endpointslices", &endpoints).await?;
        Ok(())
    }

    async fn await_api_server(&self) -> Result<()> {
        let is_ready = async || {
            let request = http::Request::get("/readyz").body(Vec::new())?;
            self.admin.api.client().request_text(request).await?;
            Ok(())
        };
        eventually(START_TIMEOUT_SECONDS, is_ready).await.with_context(|| self.log_tail("kube-apiserver"))
    }

    /// The message for a program that did not become ready, with the end of its log.
    pub(crate) fn log_tail(&self, program: &str) -> String {
        let log = fs::read_to_string(self.folder().join(format!("{program}.log"))).unwrap_or_default();
        let start = log.floor_char_boundary(log.len().saturating_sub(LOG_TAIL_BYTES));
        format!("{program} did not become ready:\n{}", &log[start..])
    }

    /// Kills the API server, and starts it again on the same data.
    pub async fn restart_api_server(&mut self) -> Result<()> {
        self.api_server.kill().await?;
        self.api_server = spawn_api_server(self.folder.path(), &self.endpoints)?;
        self.await_api_server().await
    }

    /// Sends the API server the signal of this name, such as `STOP`.
    pub async fn signal_api_server(&self, name: &str) -> Result<()> {
        process::signal(&self.api_server, name).await
    }

    /// The port on which etcd serves its clients.
    pub fn etcd_port(&self) -> u16 {
        self.endpoints.etcd_client_port
    }

    /// Kills the controller manager, so that objects stay as they are written.
    pub fn end_controllers(&mut self) {
        self.controller_manager = None;
    }

    /// A folder with `tls.crt` and `tls.key` for loopback, where the OpenTelemetry Operator looks for them.
    pub fn webhook_certificate(&self) -> Result<PathBuf> {
        let folder = self.folder().join("k8s-webhook-server/serving-certs");
        if !folder.exists() {
            let identity = Identity::self_signed(&[LOOPBACK])?;
            fs::create_dir_all(&folder)?;
            fs::write(folder.join("tls.crt"), identity.certificate)?;
            fs::write(folder.join("tls.key"), identity.key)?;
        }
        Ok(folder)
    }

    /// The temporary folder with the programs' data, keys and logs.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The path of the admin's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder().join("admin.kubeconfig")
    }

    /// A new token for a service account, valid for ten hours.
    pub async fn token(&self, namespace: &str, account: &str) -> Result<String> {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        let response = self.admin.api.create(&path, &json!({"spec": {"expirationSeconds": 36000}})).await?;
        Ok(response["status"]["token"].as_str().context("no token")?.into())
    }

    /// Writes a kubeconfig for a service account, and gives its path.
    pub async fn kubeconfig_of(&self, namespace: &str, account: &str) -> Result<PathBuf> {
        let token = self.token(namespace, account).await?;
        write_kubeconfig(self.folder(), account, &self.endpoints.api_url(), &token)
    }

    /// The requests of the operators' service accounts so far, each as `verb resource namespace/name`.
    pub fn operator_requests(&self) -> Result<Vec<String>> {
        audit::requests(self.folder())
    }
}

fn spawn_etcd(folder: &Path, endpoints: &Endpoints) -> Result<Child> {
    let client = format!("http://127.0.0.1:{}", endpoints.etcd_client_port);
    let peer = format!("http://127.0.0.1:{}", endpoints.etcd_peer_port);
    // The largest benchmark stores more than etcd's default of 2 GiB.
    let args = format!(
        "--data-dir=etcd --logger=zap --quota-backend-bytes=8000000000 --listen-client-urls={client} --advertise-client-urls={client}
         --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
    );
    process::spawn(folder, "etcd", &args)
}

fn spawn_api_server(folder: &Path, endpoints: &Endpoints) -> Result<Child> {
    let Endpoints { api_address: address, api_port: port, etcd_client_port: etcd, .. } = *endpoints;
    // A Service's endpoints may not hold a loopback address.
    let reconciler = if address == LOOPBACK { "none" } else { "lease" };
    // Aggregator routing reaches a webhook's Service by its endpoints. Without it the API server dials the cluster IP,
    // which with no node is an address outside this machine.
    let args = format!(
        "--etcd-servers=http://127.0.0.1:{etcd} --bind-address={address} --advertise-address={address} --secure-port={port}
         --endpoint-reconciler-type={reconciler} --service-cluster-ip-range=10.96.0.0/16 --allow-privileged
         --enable-aggregator-routing --proxy-client-cert-file=proxy.crt --proxy-client-key-file=proxy.key
         --requestheader-client-ca-file=proxy-authority.crt --requestheader-allowed-names=front-proxy-client
         --requestheader-username-headers=X-Remote-User --requestheader-group-headers=X-Remote-Group
         --requestheader-extra-headers-prefix=X-Remote-Extra-
         --tls-cert-file=serving.crt --tls-private-key-file=serving.key --token-auth-file=tokens.csv
         --authorization-mode=RBAC --enable-admission-plugins=OwnerReferencesPermissionEnforcement
         --service-account-issuer=https://kubernetes.default.svc
         --service-account-key-file=accounts.pub --service-account-signing-key-file=accounts.key
         --audit-policy-file=audit.json --audit-log-path=audit.log --kubelet-preferred-address-types=InternalIP"
    );
    process::spawn(folder, "kube-apiserver", &args)
}

fn spawn_controller_manager(folder: &Path) -> Result<Child> {
    // Without a kubelet, the lifecycle controller would mark the Node unreachable.
    let args = "--kubeconfig=admin.kubeconfig --secure-port=0 --leader-elect=false --kube-api-qps=200
        --kube-api-burst=400 --controllers=*,-node-lifecycle-controller --root-ca-file=serving.crt
        --service-account-private-key-file=accounts.key --flex-volume-plugin-dir=flex";
    process::spawn(folder, "kube-controller-manager", args)
}
