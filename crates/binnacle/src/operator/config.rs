//! The operator's settings, checked before anything starts.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use binnacle_api::text::LogWriter;
use binnacle_daemon::tls;
use binnacle_plan::Settings;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::registration::Names;
use crate::cluster::installation::SERVICE;
use crate::options::Values;

const OWN_NAMESPACE_FILE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

const FIPS_FILE: &str = "/proc/sys/crypto/fips_enabled";

pub struct Config {
    pub local: bool,
    pub settings: Settings,
    /// Each address is a list to try in order, or `None` for a server that is off.
    pub webhook_address: Option<Vec<String>>,
    pub health_address: Option<Vec<String>>,
    pub metrics_address: Option<Vec<String>>,
    pub metrics_secure: bool,
    pub metrics_certificate: Option<(PathBuf, PathBuf)>,
    pub certificate_folder: PathBuf,
    pub registration: Option<Names>,
    pub tls: tls::Policy,
    pub optional_collectors: bool,
    pub leader_election: bool,
    pub survey_interval: std::time::Duration,
    /// Whether `settings.create_rbac` is still to be found out.
    pub detect_rbac: bool,
    log_level: Level,
    log_json: bool,
    warnings: Vec<String>,
}

impl Config {
    pub fn new(values: &Values, local: bool) -> Result<Self> {
        let mut defaults =
            Settings { proxy_env: crate::options::proxy_env(|name| std::env::var(name).ok()), ..Settings::default() };
        if let Some(name) = std::fs::read_to_string(OWN_NAMESPACE_FILE).ok().filter(|_| !local) {
            defaults.scope = binnacle_api::Scope::new("", name.trim())?;
        }
        if std::fs::read_to_string(FIPS_FILE).is_ok_and(|enabled| enabled.trim() == "1") {
            defaults.banned_components = values.comma_list("fips-disabled-components").map(Into::into).collect();
        }
        let address = |flag: &str, default: &str| -> Result<Option<Vec<String>>> {
            let given = values.parsed(flag, |text| addresses(text, local))?;
            given.map_or_else(|| addresses(if local { ":0" } else { default }, local), Ok)
        };
        let webhook_port = values.parsed("webhook-port", |port| Ok(port.parse::<u16>()?))?;
        let webhook_address = addresses(&format!(":{}", webhook_port.unwrap_or(if local { 0 } else { 9443 })), local)?;
        let webhooks = values.switch("enable-webhooks").unwrap_or(true);
        ensure!(webhooks || !local, "--local registers the webhooks, so they cannot be disabled");
        let metrics_certificate = match (values.text("metrics-tls-cert-file"), values.text("metrics-tls-key-file")) {
            (Some(certificate), Some(key)) => Some((certificate.into(), key.into())),
            (None, None) => None,
            _ => bail!("--metrics-tls-cert-file and --metrics-tls-key-file go together"),
        };
        let mut warnings = values.warnings.clone();
        let tls = tls_policy(values, &mut warnings)?;
        let default_folder = || std::env::temp_dir().join("k8s-webhook-server/serving-certs");
        let settings = values.settings(defaults)?;
        let registration = values.text("webhook-configuration").map(|configuration| Names {
            configuration: configuration.into(),
            namespace: settings.scope.operator_namespace().into(),
            service: values.text("webhook-service").unwrap_or(SERVICE).into(),
            secret: values.text("cert-secret").map(Into::into),
        });
        ensure!(
            registration.is_some() || values.text("cert-secret").is_none(),
            "--cert-secret needs --webhook-configuration"
        );
        ensure!(registration.is_none() || !local, "--local registers itself, so it takes no --webhook-configuration");
        Ok(Self {
            local,
            registration,
            settings,
            webhook_address: webhook_address.filter(|_| webhooks),
            health_address: address("health-probe-addr", ":8081")?,
            metrics_address: address("metrics-addr", ":8443")?,
            metrics_secure: values.switch("metrics-secure").unwrap_or(!local),
            metrics_certificate,
            certificate_folder: values.text("cert-dir").map_or_else(default_folder, Into::into),
            tls,
            optional_collectors: values.switch("ignore-missing-collector-crds").unwrap_or(false),
            leader_election: values.switch("enable-leader-election").unwrap_or(true),
            survey_interval: values
                .parsed("survey-interval", crate::options::duration)?
                .unwrap_or(std::time::Duration::from_secs(300)),
            detect_rbac: values.switch("create-rbac-permissions").is_none(),
            log_level: values.parsed("zap-log-level", log_level)?.unwrap_or(Level::INFO),
            log_json: values.parsed("zap-encoder", is_json)?.unwrap_or(true),
            warnings,
        })
    }

    /// Logs go to standard error, so that standard output has only the line `ready`.
    pub fn start_logging(&self) {
        binnacle_daemon::log::start();
        // Libraries' errors reach us as values, and are logged with their context.
        let filter = Targets::new().with_target("binnacle", self.log_level);
        let format = tracing_subscriber::fmt::layer()
            .with_writer(|| LogWriter(binnacle_daemon::log::writer()))
            .with_target(false)
            .log_internal_errors(false);
        let format = if self.log_json { format.json().flatten_event(true).boxed() } else { format.boxed() };
        tracing_subscriber::registry().with(format.with_filter(filter)).init();
        self.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    }
}

/// Go's `:8081` means every interface, which with `--local` is loopback.
fn addresses(text: &str, local: bool) -> Result<Option<Vec<String>>> {
    if matches!(text, "" | "0") {
        return Ok(None);
    }
    let Some((host, port)) = text.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()) else {
        bail!("{text:?} is not an address such as :8081 or 127.0.0.1:8081");
    };
    let hosts: &[&str] = match host {
        "" if local => &["127.0.0.1"],
        "" => &["[::]", "0.0.0.0"],
        _ => &[host],
    };
    Ok(Some(hosts.iter().map(|host| format!("{host}:{port}")).collect()))
}

fn tls_policy(values: &Values, warnings: &mut Vec<String>) -> Result<tls::Policy> {
    let only_tls13 = values.parsed("tls-min-version", |version| match version {
        "VersionTLS13" => Ok(true),
        "VersionTLS12" => Ok(false),
        "VersionTLS10" | "VersionTLS11" => {
            warnings.push(format!("tls-min-version {version} is not supported; TLS 1.2 is the oldest that is served"));
            Ok(false)
        }
        _ => bail!("{version:?} is neither VersionTLS12 nor VersionTLS13"),
    })?;
    let cipher_suites = values.comma_list("tls-cipher-suites").map(Into::into).collect();
    let policy = tls::Policy { only_tls13: only_tls13.unwrap_or(false), cipher_suites };
    warnings.extend(
        policy.unknown_suites().iter().map(|name| format!("cipher suite {name} is not supported and is not offered")),
    );
    Ok(policy)
}

fn log_level(text: &str) -> Result<Level> {
    Ok(match text.to_lowercase().as_str() {
        "info" | "0" => Level::INFO,
        "warn" => Level::WARN,
        "error" | "panic" => Level::ERROR,
        other if other == "debug" || other.parse::<u8>().is_ok() => Level::DEBUG,
        _ => bail!("{text:?} is not debug, info, warn or error"),
    })
}

fn is_json(encoder: &str) -> Result<bool> {
    ensure!(matches!(encoder, "json" | "console"), "{encoder:?} is neither json nor console");
    Ok(encoder == "json")
}
