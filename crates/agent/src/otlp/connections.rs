//! The pool of connections to the endpoint, which is replaced when the certificates change.

use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use http_body_util::Full;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};

use super::settings::{Protocol, Settings};
use super::tls_files::TlsFiles;

/// Pings find a connection that died in silence, which would otherwise take every retry. gRPC servers allow few.
const PING_INTERVAL: Duration = Duration::from_secs(60);

/// A client for requests whose whole body is in memory. Its clones share one pool.
pub type HttpClient = Client<HttpsConnector<HttpConnector>, Full<Bytes>>;

/// A pool of connections, and the certificates that they are made with.
pub struct Connections {
    client: HttpClient,
    files: TlsFiles,
}

impl Connections {
    /// Reads the certificates that the settings name. It connects only when a request is made.
    pub fn new(settings: &Settings) -> Result<Self> {
        Self::with_files(TlsFiles::read(settings)?, settings)
    }

    fn with_files(files: TlsFiles, settings: &Settings) -> Result<Self> {
        let connector = HttpsConnectorBuilder::new().with_tls_config(files.client_config(settings)?).https_or_http();
        let connector = match settings.protocol {
            Protocol::Grpc => connector.enable_http2().build(),
            Protocol::HttpProtobuf => connector.enable_http1().build(),
        };
        let client = Client::builder(TokioExecutor::new())
            .timer(TokioTimer::new())
            .pool_timer(TokioTimer::new())
            .http2_only(settings.protocol == Protocol::Grpc)
            .http2_keep_alive_interval(PING_INTERVAL)
            .build(connector);
        Ok(Self { client, files })
    }

    /// A client with the certificates that the files hold. A bad set, as in mid-rotation, leaves the last good one.
    pub fn client(&mut self, settings: &Settings) -> HttpClient {
        if let Err(error) = self.reload(settings) {
            tracing::warn!(cause = format!("{error:#}"), "keeping the last good certificates");
        }
        self.client.clone()
    }

    /// Starts a new pool if the files have changed, so that no connection goes on with an old certificate.
    fn reload(&mut self, settings: &Settings) -> Result<()> {
        let files = TlsFiles::read(settings)?;
        if files != self.files {
            *self = Self::with_files(files, settings)?;
            tracing::info!("using new certificates for the endpoint");
        }
        Ok(())
    }
}
