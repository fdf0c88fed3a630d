//! etcd, kube-apiserver and kube-controller-manager on free loopback ports, with RBAC on. They end when it is dropped.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use binnacle_daemon::tls::Identity;
use serde_json::json;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

use crate::{Cluster, eventually};

const LOOPBACK: &str = "127.0.0.1";
const START_SECONDS: u64 = 120;

pub struct ControlPlane {
    pub admin: Cluster,
    api_server: Child,
    controllers: Option<Child>,
    _etcd: Child,
    address: &'static str,
    ports: [u16; 3],
    folder: TempDir,
}

/// None is given twice, since the program that got it first may not have bound it yet.
pub(crate) fn free_ports<const N: usize>() -> Result<[u16; N]> {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let (mut given, mut ports) = (GIVEN.lock().unwrap_or_else(PoisonError::into_inner), Vec::new());
    for _ in 0..1000 {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        ports.extend(given.insert(port).then_some(port));
        if let Ok(ports) = ports[..].try_into() {
            return Ok(ports);
        }
    }
    bail!("no unused port was found on loopback")
}

/// Starts a program in the folder, with its log there. `args` is split at white space.
pub(crate) fn spawn(folder: &Path, program: &str, args: &str) -> Result<Child> {
    let log = File::options().create(true).append(true).open(folder.join(format!("{program}.log")))?;
    let mut command = Command::new(program);
    command.args(args.split_whitespace()).current_dir(folder).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
    command.kill_on_drop(true).spawn().with_context(|| format!("starting {program}, which must be on PATH"))
}

pub(crate) async fn signal(child: &Child, name: &str) -> Result<()> {
    let pid = child.id().context("the process has ended")?;
    let status = Command::new("sh").args(["-c", &format!("kill -s {name} {pid}")]).status().await?;
    ensure!(status.success(), "process {pid} could not be signalled");
    Ok(())
}

fn spawn_api_server(folder: &Path, address: &str, [etcd, _, port]: [u16; 3]) -> Result<Child> {
    // Endpoints may not hold a loopback address.
    let reconciler = if address == LOOPBACK { "none" } else { "lease" };
    // Aggregator routing reaches a webhook's Service by its endpoints. Without it the API server dials the cluster IP,
    // which with no node is an address outside this machine.
    let args = format!(
        "--etcd-servers=http://127.0.0.1:{etcd} --bind-address={address} --advertise-address={address} --secure-port={port}
         --endpoint-reconciler-type={reconciler} --service-cluster-ip-range=10.96.0.0/16 --allow-privileged
         --enable-aggregator-routing
         --tls-cert-file=serving.crt --tls-private-key-file=serving.key --token-auth-file=tokens.csv
         --authorization-mode=RBAC --enable-admission-plugins=OwnerReferencesPermissionEnforcement
         --service-account-issuer=https://kubernetes.default.svc
         --service-account-key-file=accounts.pub --service-account-signing-key-file=accounts.key
         --audit-policy-file=audit.json --audit-log-path=audit.log --kubelet-preferred-address-types=InternalIP"
    );
    spawn(folder, "kube-apiserver", &args)
}

fn write_kubeconfig(folder: &Path, name: &str, address: &str, port: u16, token: &str) -> Result<PathBuf> {
    let cluster =
        json!({"server": format!("https://{address}:{port}"), "certificate-authority": folder.join("serving.crt")});
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": name}}],
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": name, "user": {"token": token}}],
    });
    let path = folder.join(format!("{name}.kubeconfig"));
    fs::write(&path, config.to_string())?;
    Ok(path)
}

impl ControlPlane {
    /// Also creates one Node, so that a DaemonSet gets a pod.
    pub async fn start() -> Result<Self> {
        let plane = Self::start_at(LOOPBACK).await?;
        plane.feign_node().await?;
        Ok(plane)
    }

    /// Any address but loopback's belongs in a private network namespace.
    pub(crate) async fn start_at(address: &'static str) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("binnacle-").tempdir()?;
        let dir = folder.path();
        let ports @ [client, peer, port] = free_ports()?;
        let serving = Identity::self_signed(&[address, "10.96.0.1"])?;
        let accounts = rcgen::KeyPair::generate()?;
        let token: String =
            rcgen::KeyPair::generate()?.serialize_pem().chars().filter(char::is_ascii_alphanumeric).collect();
        let audit = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [
            {"level": "Metadata", "userGroups": ["system:serviceaccounts:binnacle-system"]},
            {"level": "Metadata", "users": ["system:serviceaccount:default:peer"]},
        ]});
        for (name, text) in [
            ("serving.crt", serving.certificate),
            ("serving.key", serving.key),
            ("accounts.key", accounts.serialize_pem()),
            ("accounts.pub", accounts.public_key_pem()),
            ("tokens.csv", format!("{token},admin,admin,system:masters\n")),
            ("audit.json", audit.to_string()),
        ] {
            fs::write(dir.join(name), text)?;
        }
        let admin = Cluster::new(&write_kubeconfig(dir, "admin", address, port, &token)?, None).await?;
        let (client, peer) = (format!("http://127.0.0.1:{client}"), format!("http://127.0.0.1:{peer}"));
        let etcd = format!(
            "--data-dir=etcd --logger=zap --listen-client-urls={client} --advertise-client-urls={client}
             --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        );
        let etcd = spawn(dir, "etcd", &etcd)?;
        let mut plane = Self {
            admin,
            api_server: spawn_api_server(dir, address, ports)?,
            controllers: None,
            _etcd: etcd,
            address,
            ports,
            folder,
        };
        plane.await_api_server().await?;
        // Without a kubelet, the lifecycle controller would mark the Node unreachable.
        let manager = "--kubeconfig=admin.kubeconfig --secure-port=0 --leader-elect=false --kube-api-qps=200
            --kube-api-burst=400 --controllers=*,-node-lifecycle-controller --root-ca-file=serving.crt
            --service-account-private-key-file=accounts.key --flex-volume-plugin-dir=flex";
        plane.controllers = Some(spawn(plane.folder(), "kube-controller-manager", manager)?);
        let namespace = plane.admin.await_namespace("default").await;
        namespace.with_context(|| plane.log_tail("kube-controller-manager"))?;
        Ok(plane)
    }

    async fn feign_node(&self) -> Result<()> {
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
        let ready =
            async || Ok(self.admin.api.client().request_text(http::Request::get("/readyz").body(Vec::new())?).await?);
        eventually(START_SECONDS, ready).await.map(drop).with_context(|| self.log_tail("kube-apiserver"))
    }

    pub(crate) fn log_tail(&self, program: &str) -> String {
        let log = fs::read_to_string(self.folder().join(format!("{program}.log"))).unwrap_or_default();
        format!("{program} did not become ready:\n{}", &log[log.floor_char_boundary(log.len().saturating_sub(2000))..])
    }

    /// Kills the API server, and starts it again on the same data.
    pub async fn restart_api_server(&mut self) -> Result<()> {
        self.api_server.kill().await?;
        self.api_server = spawn_api_server(self.folder.path(), self.address, self.ports)?;
        self.await_api_server().await
    }

    pub async fn signal_api_server(&self, name: &str) -> Result<()> {
        signal(&self.api_server, name).await
    }

    /// From now on, objects stay as they are written.
    pub fn end_controllers(&mut self) {
        self.controllers = None;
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

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.folder().join("admin.kubeconfig")
    }

    pub async fn token(&self, namespace: &str, account: &str) -> Result<String> {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
        let answer = self.admin.api.create(&path, &json!({"spec": {"expirationSeconds": 36000}})).await?;
        Ok(answer["status"]["token"].as_str().context("no token")?.into())
    }

    /// A kubeconfig for a service account.
    pub async fn kubeconfig_of(&self, namespace: &str, account: &str) -> Result<PathBuf> {
        write_kubeconfig(self.folder(), account, self.address, self.ports[2], &self.token(namespace, account).await?)
    }

    /// The requests of the operators' service accounts so far, each as `verb resource namespace/name`.
    pub fn operator_requests(&self) -> Result<Vec<String>> {
        let log = fs::read_to_string(self.folder().join("audit.log"))?;
        let events = log.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
        let line = |event: serde_json::Value| {
            let [resource, namespace, name] =
                ["resource", "namespace", "name"].map(|key| event["objectRef"][key].as_str().unwrap_or_default());
            format!("{} {resource} {namespace}/{name}", event["verb"].as_str().unwrap_or_default())
        };
        Ok(events.map(line).collect())
    }

    /// Runs kubectl as the admin. `args` is split at white space.
    pub async fn kubectl(&self, args: &str, input: &[u8]) -> Result<Output> {
        let mut command = Command::new("kubectl");
        command
            .args(args.split_whitespace())
            .env("KUBECONFIG", self.kubeconfig())
            .env("KUBECACHEDIR", self.folder().join("cache"));
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().context("starting kubectl, which must be on PATH")?;
        child.stdin.take().context("no standard input")?.write_all(input).await?;
        Ok(child.wait_with_output().await?)
    }

    /// As [`ControlPlane::kubectl`], but it must succeed. Returns its standard output and standard error.
    pub async fn kubectl_ok(&self, args: &str, input: &str) -> Result<(String, String)> {
        let output = self.kubectl(args, input.as_bytes()).await?;
        let (out, errors) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
        ensure!(output.status.success(), "kubectl {args}: {errors}");
        Ok((out, errors))
    }
}
