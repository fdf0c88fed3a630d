//! kubectl's flags for choosing a cluster and a user.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use binnacle_daemon::api::{self, Api};
use binnacle_daemon::tls::trust;
use kube::config::{AuthInfo, KubeConfigOptions};

/// The flags that choose a cluster and a user. Each overrides the kubeconfig.
#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// The kubeconfig file [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig cluster to use
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// The kubeconfig user to use
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// The address of the API server
    #[arg(short, long, value_name = "URL")]
    server: Option<String>,
    /// A bearer token, in place of the kubeconfig's credentials
    #[arg(long, value_name = "TOKEN", conflicts_with = "client_certificate")]
    token: Option<String>,
    /// A client certificate, in place of the kubeconfig's credentials
    #[arg(long, value_name = "FILE", requires = "client_key")]
    client_certificate: Option<String>,
    /// The key of that certificate
    #[arg(long, value_name = "FILE", requires = "client_certificate")]
    client_key: Option<String>,
    /// The authority of the API server's certificate
    #[arg(long, value_name = "FILE")]
    certificate_authority: Option<PathBuf>,
    /// The name that the API server's certificate must have
    #[arg(long, value_name = "NAME")]
    tls_server_name: Option<String>,
    /// Do not check the API server's certificate
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    insecure_skip_tls_verify: Option<bool>,
    /// A user to impersonate
    #[arg(long = "as", value_name = "USER")]
    as_user: Option<String>,
    /// A group to impersonate; can be repeated
    #[arg(long, value_name = "GROUP", requires = "as_user")]
    as_group: Vec<String>,
    /// A UID to impersonate
    #[arg(long, value_name = "UID", requires = "as_user")]
    as_uid: Option<String>,
    /// How long one request may take; 0 means the default [default: 15s]
    #[arg(long, value_name = "DURATION", value_parser = parse_timeout)]
    request_timeout: Option<Duration>,
}

/// Parses a duration. As in kubectl, a bare number means seconds.
fn parse_timeout(text: &str) -> Result<Duration> {
    match text.parse::<u32>() {
        Ok(seconds) => Ok(Duration::from_secs(seconds.into())),
        Err(_) => binnacle_api::duration::parse(text).context("it is not a duration such as 30s"),
    }
}

/// Parses the address of an API server. As in kubectl, it may leave out `https://`.
fn parse_server(server: &str) -> Result<http::Uri> {
    let url = if server.contains("://") { server.into() } else { format!("https://{server}") };
    url.parse().with_context(|| format!("--server: {server:?} is not a URL"))
}

/// Reads the certificates in a PEM file, as DER.
fn read_certificates(path: &Path) -> Result<Vec<Vec<u8>>> {
    let pem = std::fs::read_to_string(path).with_context(|| format!("reading {}", path.display()))?;
    let certificates: Vec<Vec<u8>> = trust::decode(&pem).iter().map(|der| der.to_vec()).collect();
    ensure!(!certificates.is_empty(), "{} holds no PEM certificate", path.display());
    Ok(certificates)
}

impl Connection {
    /// The kubeconfig's choice of cluster and user, with these flags over it.
    pub async fn config(&self) -> Result<kube::Config> {
        let mut config = self.load_config().await?;
        if let Some(path) = &self.certificate_authority {
            config.root_cert = Some(read_certificates(path)?);
            config.root_cert_file = None;
            config.accept_invalid_certs = false;
        }
        if let Some(name) = &self.tls_server_name {
            config.tls_server_name = Some(name.clone());
        }
        if let Some(skip) = self.insecure_skip_tls_verify {
            config.accept_invalid_certs = skip;
        }
        self.override_user(&mut config.auth_info);
        Ok(config)
    }

    /// Reads the kubeconfig. With `--server`, none is needed unless another flag refers to one.
    async fn load_config(&self) -> Result<kube::Config> {
        let options =
            KubeConfigOptions { context: self.context.clone(), cluster: self.cluster.clone(), user: self.user.clone() };
        let loaded = api::load_config_with(self.kubeconfig.as_deref(), &options).await;
        let Some(server) = &self.server else { return Ok(loaded?) };
        let url = parse_server(server)?;
        let needs_kubeconfig =
            self.kubeconfig.is_some() || self.context.is_some() || self.cluster.is_some() || self.user.is_some();
        if loaded.is_err() && !needs_kubeconfig {
            return Ok(kube::Config::new(url));
        }
        let mut config = loaded?;
        config.cluster_url = url;
        Ok(config)
    }

    fn override_user(&self, user: &mut AuthInfo) {
        if self.token.is_some() || self.client_certificate.is_some() {
            *user = AuthInfo {
                token: self.token.clone().map(Into::into),
                client_certificate: self.client_certificate.clone(),
                client_key: self.client_key.clone(),
                ..AuthInfo::default()
            };
        }
        if self.as_user.is_some() {
            user.impersonate.clone_from(&self.as_user);
            user.impersonate_uid.clone_from(&self.as_uid);
            user.impersonate_groups = Some(self.as_group.clone());
        }
    }

    /// A client for a config, with the timeout of these flags.
    pub fn api(&self, config: kube::Config) -> Result<Api> {
        let api = Api::new(config)?;
        Ok(match self.request_timeout.filter(|timeout| !timeout.is_zero()) {
            Some(timeout) => api.with_timeout(timeout),
            None => api,
        })
    }

    /// A client, and the context's namespace.
    pub async fn connect(&self) -> Result<(Api, String)> {
        let config = self.config().await?;
        let namespace = config.default_namespace.clone();
        Ok((self.api(config)?, namespace))
    }
}
