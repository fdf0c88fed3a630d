//! An operator process beside a control plane: binnacle, or the OpenTelemetry Operator for comparison.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::control_plane::{free_ports, signal};
use crate::{ControlPlane, eventually, objects};

const RBAC: [&str; 2] = [include_str!("../../../deploy/rbac.yaml"), include_str!("../../../deploy/rbac-local.yaml")];

const PEER_ACCOUNT: &str = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: peer, namespace: default}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: peer},
    roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, namespace: default, name: peer}]}";

pub struct Operator {
    child: Child,
    log: PathBuf,
    pub started: Instant,
    pub webhook_port: u16,
    pub health_port: u16,
    pub metrics_port: u16,
}

impl Operator {
    fn spawn(plane: &ControlPlane, command: &mut Command, kubeconfig: &Path, errors: Option<Stdio>) -> Result<Self> {
        let [webhook_port, health_port, metrics_port] = free_ports()?;
        let log = plane.folder().join(format!("operator-{webhook_port}.log"));
        command.args([
            format!("--webhook-port={webhook_port}"),
            format!("--health-probe-addr=127.0.0.1:{health_port}"),
            format!("--metrics-addr=127.0.0.1:{metrics_port}"),
        ]);
        command.env("KUBECONFIG", kubeconfig).env("TMPDIR", plane.folder());
        let errors = errors.unwrap_or(File::create(&log)?.into());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(errors).kill_on_drop(true);
        let child = command.spawn().with_context(|| format!("starting {:?}", command.as_std().get_program()))?;
        Ok(Self { child, log, started: Instant::now(), webhook_port, health_port, metrics_port })
    }

    /// Starts `binnacle operator` under its own service account, without waiting for it.
    pub async fn launch(plane: &ControlPlane, binary: &Path, args: &[&str]) -> Result<Self> {
        Self::launch_with(plane, binary, args, None).await
    }

    async fn launch_with(plane: &ControlPlane, binary: &Path, args: &[&str], errors: Option<Stdio>) -> Result<Self> {
        if plane.admin.api.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/binnacle").await?.is_none() {
            plane.admin.apply_all(&RBAC.join("---\n"), "").await?;
        }
        let kubeconfig = plane.kubeconfig_of("binnacle-system", "binnacle").await?;
        Self::spawn(plane, Command::new(binary).env_clear().arg("operator").args(args), &kubeconfig, errors)
    }

    /// Starts `binnacle operator --local` and waits until it says `ready`.
    pub async fn local(plane: &ControlPlane, binary: &Path, args: &[&str]) -> Result<Self> {
        Self::launch(plane, binary, &[&["--local"], args].concat()).await?.ready().await
    }

    /// As [`Operator::local`], with a standard error of the caller's choice.
    pub async fn local_logging_to(plane: &ControlPlane, binary: &Path, errors: Stdio) -> Result<Self> {
        Self::launch_with(plane, binary, &["--local"], Some(errors)).await?.ready().await
    }

    async fn ready(mut self) -> Result<Self> {
        let mut lines = BufReader::new(self.child.stdout.take().context("no standard output")?).lines();
        let line = tokio::time::timeout(Duration::from_secs(90), lines.next_line()).await;
        ensure!(matches!(&line, Ok(Ok(Some(line))) if line == "ready"), "the operator did not start:\n{}", self.log());
        Ok(self)
    }

    /// Starts the OpenTelemetry Operator under an account of its own, without waiting for it.
    pub async fn launch_peer(plane: &ControlPlane, binary: &Path, manages_roles: bool, args: &[&str]) -> Result<Self> {
        // Its webhook listens on every interface.
        let interfaces =
            fs::read_to_string("/proc/net/if_inet6").unwrap_or_default() + &fs::read_to_string("/proc/net/route")?;
        let outside = interfaces
            .lines()
            .any(|line| !line.starts_with("Iface") && !line.split_whitespace().any(|word| word == "lo"));
        ensure!(!outside, "run a peer in a private network namespace: unshare -n sh -c 'ip link set lo up; ...'");
        plane.webhook_certificate()?;
        plane.admin.apply_all(PEER_ACCOUNT, "").await?;
        let mut command = Command::new(binary);
        // It decides what it may do by asking about the account that these name.
        command
            .env_clear()
            .envs([("NAMESPACE", "default"), ("SERVICE_ACCOUNT_NAME", if manages_roles { "peer" } else { "default" })]);
        command.args(["--feature-gates=-operator.networkpolicy", "--metrics-secure=false"]).args(args);
        Self::spawn(plane, &mut command, &plane.kubeconfig_of("default", "peer").await?, None)
    }

    /// Starts the OpenTelemetry Operator. With `source`, a checkout of it, its CRDs and webhooks are installed too.
    pub async fn peer(plane: &ControlPlane, binary: &Path, source: Option<&Path>, args: &[&str]) -> Result<Self> {
        let mut manifests = Vec::new();
        if let Some(source) = source {
            for plural in ["instrumentations", "opentelemetrycollectors", "targetallocators", "opampbridges"] {
                let crd = objects(&fs::read_to_string(
                    source.join(format!("config/crd/bases/opentelemetry.io_{plural}.yaml")),
                )?)?;
                plane.admin.apply(&crd[0], "", "").await?;
            }
            manifests = objects(&fs::read_to_string(source.join("config/webhook/manifests.yaml"))?)?;
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
        let operator = Self::launch_peer(plane, binary, true, args).await?;
        let authority =
            base64::engine::general_purpose::STANDARD.encode(fs::read(plane.webhook_certificate()?.join("tls.crt"))?);
        let client = |path: &str| json!({"url": format!("https://127.0.0.1:{}{path}", operator.webhook_port), "caBundle": authority});
        for mut configuration in manifests {
            for webhook in configuration["webhooks"].as_array_mut().into_iter().flatten() {
                webhook["clientConfig"] =
                    client(webhook["clientConfig"]["service"]["path"].as_str().unwrap_or_default());
            }
            plane.admin.apply(&configuration, "", "").await?;
            let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": client("/convert")});
            let crd =
                "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/opentelemetrycollectors.opentelemetry.io";
            plane
                .admin
                .api
                .merge(crd, &json!({"spec": {"conversion": {"strategy": "Webhook", "webhook": webhook}}}))
                .await?;
        }
        let listening = async || Ok(tokio::net::TcpStream::connect(("127.0.0.1", operator.webhook_port)).await?);
        eventually(60, listening).await.with_context(|| operator.log())?;
        tokio::time::sleep(Duration::from_secs(2)).await;
        Ok(operator)
    }

    pub fn pid(&self) -> u32 {
        self.child.id().unwrap_or_default()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// The log's lines that are JSON.
    pub fn records(&self) -> Vec<Value> {
        self.log().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub async fn signal(&self, name: &str) -> Result<()> {
        signal(&self.child, name).await
    }

    pub async fn wait(&mut self) -> Result<ExitStatus> {
        Ok(tokio::time::timeout(Duration::from_secs(30), self.child.wait()).await.with_context(|| self.log())??)
    }

    /// Asks it to stop, and waits for a clean exit.
    pub async fn stop(mut self) -> Result<()> {
        self.signal("TERM").await?;
        ensure!(self.wait().await?.success(), "the operator did not stop cleanly:\n{}", self.log());
        Ok(())
    }

    /// Ends it with no chance to clean up.
    pub async fn kill(mut self) -> Result<()> {
        Ok(self.child.kill().await?)
    }

    /// A client for one of its ports that takes any certificate.
    pub fn client(scheme: &str, port: u16) -> Result<kube::Client> {
        let mut config = kube::Config::new(format!("{scheme}://127.0.0.1:{port}").parse()?);
        (config.accept_invalid_certs, config.default_retry) = (true, false);
        Ok(config.try_into()?)
    }

    /// The value of a series, such as `name{label="value"}`.
    pub async fn metric(&self, series: &str) -> Result<u64> {
        let (_, text) = Self::get(self.metrics_port, "/metrics").await?;
        let value = text.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok());
        value.with_context(|| format!("there is no {series}"))
    }

    /// The status and body of a plain GET.
    pub async fn get(port: u16, path: &str) -> Result<(u16, String)> {
        let response = Self::client("http", port)?.send(http::Request::get(path).body(Vec::new().into())?).await?;
        Ok((response.status().as_u16(), String::from_utf8(response.into_body().collect_bytes().await?.into())?))
    }
}
