//! Starts the OpenTelemetry Operator, for comparison.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio::time::sleep;

use super::Operator;
use crate::cluster::objects;
use crate::control_plane::ControlPlane;
use crate::wait::eventually;

const PEER_ACCOUNT: &str = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: peer, namespace: default}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: peer},
    roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, namespace: default, name: peer}]}";

const COLLECTOR_CRD: &str =
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/opentelemetrycollectors.opentelemetry.io";
/// The time that the API server gets to take up new CRDs or webhooks.
const SETTLE_TIME: Duration = Duration::from_secs(2);

impl Operator {
    /// Starts the OpenTelemetry Operator under an account of its own, without waiting for it.
    pub async fn launch_peer(plane: &ControlPlane, binary: &Path, manages_roles: bool, args: &[&str]) -> Result<Self> {
        // Its webhook listens on every interface.
        ensure!(
            has_only_loopback()?,
            "run a peer in a private network namespace: unshare -n sh -c 'ip link set lo up; ...'"
        );
        plane.webhook_certificate()?;
        plane.admin.apply_all(PEER_ACCOUNT, "").await?;
        let kubeconfig = plane.kubeconfig_of("default", "peer").await?;

        // It decides what it may do by asking about the account that its environment names.
        let account = if manages_roles { "peer" } else { "default" };
        let mut command = Command::new(binary);
        command.env_clear().env("NAMESPACE", "default").env("SERVICE_ACCOUNT_NAME", account);
        command.args(["--feature-gates=-operator.networkpolicy", "--metrics-secure=false"]).args(args);
        Self::spawn(plane, &mut command, &kubeconfig, None)
    }

    /// Starts the OpenTelemetry Operator. With `source`, a checkout of it, its CRDs and webhooks are installed too.
    pub async fn peer(plane: &ControlPlane, binary: &Path, source: Option<&Path>, args: &[&str]) -> Result<Self> {
        let mut configurations = Vec::new();
        if let Some(source) = source {
            install_crds(plane, source).await?;
            configurations = objects(&fs::read_to_string(source.join("config/webhook/manifests.yaml"))?)?;
            sleep(SETTLE_TIME).await;
        }
        let operator = Self::launch_peer(plane, binary, true, args).await?;
        register_webhooks(plane, configurations, operator.webhook_port).await?;
        let is_listening = async || Ok(TcpStream::connect(("127.0.0.1", operator.webhook_port)).await?);
        eventually(60, is_listening).await.with_context(|| operator.log())?;
        sleep(SETTLE_TIME).await;
        Ok(operator)
    }
}

/// Whether no interface but loopback has an IPv6 address or an IPv4 route.
fn has_only_loopback() -> Result<bool> {
    let addresses = fs::read_to_string("/proc/net/if_inet6").unwrap_or_default();
    let routes = fs::read_to_string("/proc/net/route")?;
    let mut entries = addresses.lines().chain(routes.lines()).filter(|line| !line.starts_with("Iface"));
    Ok(entries.all(|line| line.split_whitespace().any(|word| word == "lo")))
}

async fn install_crds(plane: &ControlPlane, source: &Path) -> Result<()> {
    for plural in ["instrumentations", "opentelemetrycollectors", "targetallocators", "opampbridges"] {
        let file = source.join(format!("config/crd/bases/opentelemetry.io_{plural}.yaml"));
        let documents = objects(&fs::read_to_string(&file)?)?;
        let crd = documents.first().with_context(|| format!("{} is empty", file.display()))?;
        plane.admin.apply(crd, "").await?;
    }
    Ok(())
}

/// Applies webhook configurations, and the collector's conversion, with a port on loopback in place of their Service.
async fn register_webhooks(plane: &ControlPlane, configurations: Vec<Value>, port: u16) -> Result<()> {
    let certificate = fs::read(plane.webhook_certificate()?.join("tls.crt"))?;
    let authority = base64::engine::general_purpose::STANDARD.encode(certificate);
    let client_config = |path: &str| json!({"url": format!("https://127.0.0.1:{port}{path}"), "caBundle": authority});
    for mut configuration in configurations {
        for webhook in configuration["webhooks"].as_array_mut().into_iter().flatten() {
            let path = webhook["clientConfig"]["service"]["path"].as_str().unwrap_or_default();
            webhook["clientConfig"] = client_config(path);
        }
        plane.admin.apply(&configuration, "").await?;

        let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": client_config("/convert")});
        let patch = json!({"spec": {"conversion": {"strategy": "Webhook", "webhook": webhook}}});
        plane.admin.api.merge(COLLECTOR_CRD, &patch).await?;
    }
    Ok(())
}
