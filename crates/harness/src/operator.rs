//! An operator process beside a control plane: binnacle, or the OpenTelemetry Operator for comparison.

mod peer;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::control_plane::ControlPlane;
use crate::process::{self, free_port};

const RBAC: [&str; 2] = [include_str!("../../../deploy/rbac.yaml"), include_str!("../../../deploy/rbac-local.yaml")];
const START_TIMEOUT: Duration = Duration::from_secs(90);
const EXIT_TIMEOUT: Duration = Duration::from_secs(30);

/// A running operator, with its ports on loopback. It is killed when this is dropped.
pub struct Operator {
    child: Child,
    log: PathBuf,
    /// When its process was started.
    pub started: Instant,
    /// The port of its webhooks.
    pub webhook_port: u16,
    /// The port of `/healthz` and `/readyz`.
    pub health_port: u16,
    /// The port of `/metrics`.
    pub metrics_port: u16,
}

impl Operator {
    /// Starts `binnacle operator` under its own service account, without waiting for it.
    pub async fn launch(plane: &ControlPlane, binary: &Path, args: &[&str]) -> Result<Self> {
        Self::launch_with(plane, binary, args, None).await
    }

    /// Starts `binnacle operator --local` and waits until it says `ready`.
    pub async fn local(plane: &ControlPlane, binary: &Path, args: &[&str]) -> Result<Self> {
        let args = [&["--local"], args].concat();
        Self::launch(plane, binary, &args).await?.await_ready().await
    }

    /// Starts an operator as [`Operator::local`] does, with a standard error of the caller's choice.
    pub async fn local_logging_to(plane: &ControlPlane, binary: &Path, stderr: Stdio) -> Result<Self> {
        Self::launch_with(plane, binary, &["--local"], Some(stderr)).await?.await_ready().await
    }

    async fn launch_with(plane: &ControlPlane, binary: &Path, args: &[&str], stderr: Option<Stdio>) -> Result<Self> {
        let role = plane.admin.api.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/binnacle").await?;
        if role.is_none() {
            plane.admin.apply_all(&RBAC.join("---\n"), "").await?;
        }
        let kubeconfig = plane.kubeconfig_of("binnacle-system", "binnacle").await?;
        Self::spawn(plane, Command::new(binary).env_clear().arg("operator").args(args), &kubeconfig, stderr)
    }

    /// Starts either operator on free ports. Without `stderr`, its log goes to a file in the control plane's folder.
    fn spawn(plane: &ControlPlane, command: &mut Command, kubeconfig: &Path, stderr: Option<Stdio>) -> Result<Self> {
        let webhook_port = free_port()?;
        let health_port = free_port()?;
        let metrics_port = free_port()?;
        command.args([
            format!("--webhook-port={webhook_port}"),
            format!("--health-probe-addr=127.0.0.1:{health_port}"),
            format!("--metrics-addr=127.0.0.1:{metrics_port}"),
        ]);
        command.env("KUBECONFIG", kubeconfig).env("TMPDIR", plane.folder());

        let log = plane.folder().join(format!("operator-{webhook_port}.log"));
        let stderr = stderr.unwrap_or(File::create(&log)?.into());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(stderr).kill_on_drop(true);
        let child = command.spawn().with_context(|| format!("starting {:?}", command.as_std().get_program()))?;
        Ok(Self { child, log, started: Instant::now(), webhook_port, health_port, metrics_port })
    }

    async fn await_ready(mut self) -> Result<Self> {
        let stdout = self.child.stdout.take().context("no standard output")?;
        let first_line = timeout(START_TIMEOUT, BufReader::new(stdout).lines().next_line()).await;
        let is_ready = matches!(first_line, Ok(Ok(Some(line))) if line == "ready");
        ensure!(is_ready, "the operator did not start:\n{}", self.log());
        Ok(self)
    }

    /// Its process's ID, or 0 once it has been waited for.
    pub fn pid(&self) -> u32 {
        self.child.id().unwrap_or_default()
    }

    /// All that it has logged so far.
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// The log's lines that are JSON.
    pub fn records(&self) -> Vec<Value> {
        self.log().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Sends it the signal of this name, such as `TERM`.
    pub async fn signal(&self, name: &str) -> Result<()> {
        process::signal(&self.child, name).await
    }

    /// Waits for it to exit. If it does not, the error holds its log.
    pub async fn wait(&mut self) -> Result<ExitStatus> {
        let status = timeout(EXIT_TIMEOUT, self.child.wait()).await.with_context(|| self.log())?;
        Ok(status?)
    }

    /// Asks it to stop, and waits for a clean exit.
    pub async fn stop(mut self) -> Result<()> {
        self.signal("TERM").await?;
        let status = self.wait().await?;
        ensure!(status.success(), "the operator did not stop cleanly:\n{}", self.log());
        Ok(())
    }

    /// Ends it with no chance to clean up.
    pub async fn kill(mut self) -> Result<()> {
        Ok(self.child.kill().await?)
    }

    /// A client for a port on loopback, which takes any certificate and retries nothing.
    pub fn client(scheme: &str, port: u16) -> Result<kube::Client> {
        let mut config = kube::Config::new(format!("{scheme}://127.0.0.1:{port}").parse()?);
        config.accept_invalid_certs = true;
        config.default_retry = false;
        Ok(config.try_into()?)
    }

    /// The value of one of its series, such as `name{label="value"}`.
    pub async fn metric(&self, series: &str) -> Result<u64> {
        let (_, text) = Self::get(self.metrics_port, "/metrics").await?;
        let value = text.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok());
        value.with_context(|| format!("there is no {series}"))
    }

    /// The status and body of a plain GET to a port on loopback.
    pub async fn get(port: u16, path: &str) -> Result<(u16, String)> {
        let request = http::Request::get(path).body(Vec::new().into())?;
        let client = Self::client("http", port)?;
        let response = client.send(request).await?;
        let status = response.status().as_u16();
        let body = response.into_body().collect_bytes().await?;
        Ok((status, String::from_utf8(body.into())?))
    }
}
