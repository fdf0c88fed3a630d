//! The operator's settings, checked before anything starts.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use binnacle_api::Scope;
use binnacle_daemon::tls;
use binnacle_plan::Settings;
use tracing::Level;

use super::address::Address;
use super::logging::{self, Format};
use super::registration::Names;
use crate::options::{self, Single, Values, setting};
use crate::well_known::SERVICE;

const POD_NAMESPACE_FILE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";
const FIPS_FILE: &str = "/proc/sys/crypto/fips_enabled";

const DEFAULT_WEBHOOK_PORT: u16 = 9443;
const DEFAULT_HEALTH_PORT: u16 = 8081;
const DEFAULT_METRICS_PORT: u16 = 8443;
const DEFAULT_SURVEY_INTERVAL: Duration = Duration::from_secs(300);

/// What the defaults take from the place where the operator runs.
#[derive(Default)]
pub struct Host {
    /// `None` outside a pod.
    pod_namespace: Option<String>,
    is_in_fips_mode: bool,
    proxy_env: Vec<(String, String)>,
}

impl Host {
    /// Reads it from this process's files and environment.
    pub fn read() -> Self {
        Self {
            pod_namespace: std::fs::read_to_string(POD_NAMESPACE_FILE).ok().map(|name| name.trim().into()),
            is_in_fips_mode: std::fs::read_to_string(FIPS_FILE).is_ok_and(|enabled| enabled.trim() == "1"),
            proxy_env: options::proxy_env(|name| std::env::var(name).ok()),
        }
    }
}

/// All that an operator process is told.
pub struct Config {
    /// Whether it installs and registers itself with an API server on this machine.
    pub local: bool,
    /// The planners' settings, but for what only the cluster can tell.
    pub settings: Settings,
    /// Whether `settings.create_rbac` is still to be found out.
    pub detect_rbac: bool,
    /// Where the webhooks are served. `None` if they are off.
    pub webhook_address: Option<Address>,
    /// Where `/healthz` and `/readyz` are served. `None` if they are off.
    pub health_address: Option<Address>,
    /// Where `/metrics` is served. `None` if it is off.
    pub metrics_address: Option<Address>,
    /// Whether `/metrics` takes TLS and a token.
    pub metrics_secure: bool,
    /// The certificate for `/metrics`. `None` for a self-signed one.
    pub metrics_certificate: Option<CertificateFiles>,
    /// The folder with the webhooks' certificate, unless the operator issues that.
    pub certificate_folder: PathBuf,
    /// The objects of the installation, if the operator is to keep them up to date.
    pub registration: Option<Names>,
    /// The TLS versions and cipher suites of all servers.
    pub tls: tls::Policy,
    /// Whether it may run without the collector CRDs.
    pub optional_collectors: bool,
    /// Whether the controllers run only while it holds the Lease.
    pub leader_election: bool,
    /// The time between two surveys of the workloads.
    pub survey_interval: Duration,
    /// The namespace of the agents' pods, if it is given.
    pub agent_namespace: Option<String>,
    /// Whether teams' requests are passed on to those agents.
    pub relays: bool,
    /// What is logged, and how.
    pub log: logging::Options,
    /// A message for each thing that was given and has no effect.
    pub warnings: Vec<String>,
}

/// The paths of a certificate and its key.
pub struct CertificateFiles {
    /// The certificate, as PEM.
    pub certificate: PathBuf,
    /// The key, as PEM.
    pub key: PathBuf,
}

impl Config {
    /// Checks the settings that were given, and fills in the defaults.
    pub fn new(values: &Values, local: bool, host: &Host) -> Result<Self> {
        let mut warnings = values.warnings.clone();
        let defaults = default_settings(values, local, host)?;
        let webhook_address = webhook_address(values, local)?;
        let metrics_certificate = metrics_certificate(values)?;
        let tls = tls_policy(values, &mut warnings)?;
        let settings = values.settings(defaults)?;
        let registration = registration(values, &settings.scope)?;
        ensure!(registration.is_none() || !local, "--local registers itself, so it takes no --webhook-configuration");
        let agent_namespace = values.parsed(setting::AGENT_NAMESPACE, namespace_name)?;
        let relays = values.get(setting::RELAY).unwrap_or(false);
        ensure!(agent_namespace.is_some() || !relays, "--relay needs --agent-namespace");
        Ok(Self {
            local,
            settings,
            detect_rbac: values.get(setting::CREATE_RBAC_PERMISSIONS).is_none(),
            webhook_address,
            health_address: address(values, setting::HEALTH_PROBE_ADDR, DEFAULT_HEALTH_PORT, local)?,
            metrics_address: address(values, setting::METRICS_ADDR, DEFAULT_METRICS_PORT, local)?,
            metrics_secure: values.get(setting::METRICS_SECURE).unwrap_or(!local),
            metrics_certificate,
            certificate_folder: match values.get(setting::CERT_DIR) {
                Some(folder) => folder.into(),
                None => std::env::temp_dir().join("k8s-webhook-server/serving-certs"),
            },
            registration,
            tls,
            optional_collectors: values.get(setting::IGNORE_MISSING_COLLECTOR_CRDS).unwrap_or(false),
            leader_election: values.get(setting::ENABLE_LEADER_ELECTION).unwrap_or(true),
            survey_interval: values
                .parsed(setting::SURVEY_INTERVAL, options::duration)?
                .unwrap_or(DEFAULT_SURVEY_INTERVAL),
            agent_namespace,
            relays,
            log: logging::Options {
                level: values.parsed(setting::ZAP_LOG_LEVEL, logging::parse_level)?.unwrap_or(Level::INFO),
                format: values.parsed(setting::ZAP_ENCODER, Format::parse)?.unwrap_or(Format::Json),
            },
            warnings,
        })
    }
}

fn namespace_name(text: &str) -> Result<String> {
    ensure!(binnacle_api::is_dns_label(text), "{text:?} is not the name of a namespace");
    Ok(text.into())
}

/// The planners' default settings on a host.
fn default_settings(values: &Values, local: bool, host: &Host) -> Result<Settings> {
    let mut defaults = Settings { proxy_env: host.proxy_env.clone(), ..Settings::default() };
    if !local && let Some(namespace) = &host.pod_namespace {
        defaults.scope = Scope::new("", namespace)?;
    }
    if host.is_in_fips_mode {
        defaults.banned_components = values.comma_list(setting::FIPS_DISABLED_COMPONENTS).map(Into::into).collect();
    }
    Ok(defaults)
}

/// The port of a server that was given none. With `--local` it is any free one, so that several operators can run.
fn default_port(usual: u16, local: bool) -> u16 {
    if local { 0 } else { usual }
}

fn address(values: &Values, setting: Single, usual_port: u16, local: bool) -> Result<Option<Address>> {
    match values.parsed(setting, |text| Address::parse(text, local))? {
        Some(given) => Ok(given),
        None => Address::parse(&format!(":{}", default_port(usual_port, local)), local),
    }
}

fn webhook_address(values: &Values, local: bool) -> Result<Option<Address>> {
    let port = values.parsed(setting::WEBHOOK_PORT, |port| Ok(port.parse::<u16>()?))?;
    if values.get(setting::ENABLE_WEBHOOKS) == Some(false) {
        ensure!(!local, "--local registers the webhooks, so they cannot be disabled");
        return Ok(None);
    }
    let port = port.unwrap_or(default_port(DEFAULT_WEBHOOK_PORT, local));
    Address::parse(&format!(":{port}"), local)
}

fn metrics_certificate(values: &Values) -> Result<Option<CertificateFiles>> {
    match (values.get(setting::METRICS_TLS_CERT_FILE), values.get(setting::METRICS_TLS_KEY_FILE)) {
        (Some(certificate), Some(key)) => {
            Ok(Some(CertificateFiles { certificate: certificate.into(), key: key.into() }))
        }
        (None, None) => Ok(None),
        _ => bail!("--metrics-tls-cert-file and --metrics-tls-key-file go together"),
    }
}

fn registration(values: &Values, scope: &Scope) -> Result<Option<Names>> {
    let secret = values.get(setting::CERT_SECRET);
    let Some(configuration) = values.get(setting::WEBHOOK_CONFIGURATION) else {
        ensure!(secret.is_none(), "--cert-secret needs --webhook-configuration");
        return Ok(None);
    };
    Ok(Some(Names {
        configuration: configuration.into(),
        namespace: scope.operator_namespace().into(),
        service: values.get(setting::WEBHOOK_SERVICE).unwrap_or(SERVICE).into(),
        secret: secret.map(Into::into),
        has_api_service: values.get(setting::RELAY).unwrap_or(false),
    }))
}

fn tls_policy(values: &Values, warnings: &mut Vec<String>) -> Result<tls::Policy> {
    let only_tls13 = values.parsed(setting::TLS_MIN_VERSION, |version| match version {
        "VersionTLS13" => Ok(true),
        "VersionTLS12" => Ok(false),
        "VersionTLS10" | "VersionTLS11" => {
            warnings.push(format!("tls-min-version {version} is not supported; TLS 1.2 is the oldest that is served"));
            Ok(false)
        }
        _ => bail!("{version:?} is neither VersionTLS12 nor VersionTLS13"),
    })?;
    let cipher_suites = values.comma_list(setting::TLS_CIPHER_SUITES).map(Into::into).collect();
    let policy = tls::Policy { only_tls13: only_tls13.unwrap_or(false), cipher_suites, ..tls::Policy::default() };
    for name in policy.unknown_suites() {
        warnings.push(format!("cipher suite {name} is not supported and is not offered"));
    }
    Ok(policy)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::tests::values;

    fn config(line: &str, local: bool) -> Result<Config> {
        Config::new(&values(line), local, &Host::default())
    }

    #[test]
    fn servers_listen_on_every_interface_unless_local_or_told_otherwise() {
        for (line, local, expected) in [
            ("", false, ["[::]:9443 0.0.0.0:9443", "[::]:8081 0.0.0.0:8081", "[::]:8443 0.0.0.0:8443"]),
            ("", true, ["127.0.0.1:0"; 3]),
            (
                "--webhook-port=1 --health-probe-addr=:2 --metrics-addr=[::1]:3",
                true,
                ["127.0.0.1:1", "127.0.0.1:2", "[::1]:3"],
            ),
            ("--enable-webhooks=false --health-probe-addr=0 --metrics-addr=", false, ["off"; 3]),
        ] {
            let config = config(line, local).unwrap();
            let addresses = [config.webhook_address, config.health_address, config.metrics_address];
            assert_eq!(addresses.map(|address| address.map_or("off".into(), |address| address.describe())), expected);
            assert_eq!(config.metrics_secure, !local);
        }
    }

    #[test]
    fn bad_and_contradictory_settings_are_refused() {
        for (line, local, expected) in [
            ("--enable-webhooks=false", true, "--local registers the webhooks, so they cannot be disabled"),
            ("--webhook-configuration=a", true, "--local registers itself, so it takes no --webhook-configuration"),
            ("--cert-secret=a", false, "--cert-secret needs --webhook-configuration"),
            ("--metrics-tls-key-file=a", false, "--metrics-tls-cert-file and --metrics-tls-key-file go together"),
            ("--metrics-addr=80", false, r#"--metrics-addr: "80" is not an address such as :8081 or 127.0.0.1:8081"#),
            ("--survey-interval=0s", false, r#"--survey-interval: "0s" is not a duration such as 90s or 5m"#),
            ("--tls-min-version=1", false, r#"--tls-min-version: "1" is neither VersionTLS12 nor VersionTLS13"#),
            ("--zap-log-level=all", false, r#"--zap-log-level: "all" is not debug, info, warn or error"#),
            ("--zap-encoder=xml", false, r#"--zap-encoder: "xml" is neither json nor console"#),
        ] {
            assert_eq!(format!("{:#}", config(line, local).err().unwrap()), expected);
        }
    }

    #[test]
    fn the_operators_namespace_is_its_pods_unless_local_or_given() {
        let host = Host { pod_namespace: Some("pod".into()), ..Host::default() };
        for (line, local, expected) in
            [("", false, "pod"), ("", true, "binnacle-system"), ("--operator-namespace=given", false, "given")]
        {
            assert_eq!(Config::new(&values(line), local, &host).unwrap().settings.scope.operator_namespace(), expected);
        }
    }

    #[test]
    fn components_are_banned_only_in_fips_mode() {
        let banned = |is_in_fips_mode| {
            let host = Host { is_in_fips_mode, ..Host::default() };
            Config::new(&values("--fips-disabled-components=a.b,c.d"), false, &host).unwrap().settings.banned_components
        };
        assert_eq!(banned(true), ["a.b", "c.d"]);
        assert!(banned(false).is_empty());
    }

    #[test]
    fn a_zap_verbosity_above_zero_means_debug() {
        for (level, expected) in
            [("0", Level::INFO), ("2", Level::DEBUG), ("WARN", Level::WARN), ("panic", Level::ERROR)]
        {
            assert_eq!(config(&format!("--zap-log-level={level}"), false).unwrap().log.level, expected);
        }
    }
}
