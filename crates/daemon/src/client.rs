//! The HTTP client for the API server.
//!
//! kube's own speaks only HTTP/1.1, where each watch takes a connection, and cannot set `TCP_NODELAY`, without which
//! the first request of each connection waits 40 ms. So that one is used only through a proxy.

mod http2;
mod retry;
mod types;

use std::sync::Arc;

use http::Request;
use http_body_util::BodyExt;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use tower::{BoxError, ServiceBuilder};

use self::retry::Retries;
use self::types::{Connector, StreamingResponse};

/// Makes a client, which connects at its first request.
pub fn new(mut config: kube::Config) -> Result<kube::Client, BoxError> {
    // kube uses the process's default provider. Installing it fails only if one is there already.
    drop(crate::tls::provider().install_default());
    let retries = Retries::new(config.default_retry);
    // kube's own retries would come on top of ours.
    config.default_retry = false;
    if config.proxy_url.is_some() {
        return through_proxy(config, retries);
    }
    let transport = Arc::new(Transport::new(&config)?);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .retry(retries)
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .service_fn(move |request| transport.clone().send(request));
    Ok(kube::Client::new(service, config.default_namespace))
}

fn through_proxy(config: kube::Config, retries: Retries) -> Result<kube::Client, BoxError> {
    let namespace = config.default_namespace.clone();
    let proxied = kube::Client::try_from(config)?;
    let service = ServiceBuilder::new().retry(retries).service_fn(move |request| {
        let proxied = proxied.clone();
        async move { proxied.send(request).await.map_err(BoxError::from) }
    });
    Ok(kube::Client::new(service, namespace))
}

/// Sends each request by the version of HTTP that suits it.
struct Transport {
    http2: Arc<http2::Pool>,
    http1: Client<TimeoutConnector<Connector>, Body>,
}

impl Transport {
    fn new(config: &kube::Config) -> Result<Self, BoxError> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let tls = config.rustls_client_config()?;
        let https = || -> Result<_, BoxError> {
            let builder = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();
            Ok(match config.tls_server_name.clone() {
                Some(name) => builder.with_server_name_resolver(FixedServerNameResolver::new(name.try_into()?)),
                None => builder,
            })
        };
        let mut http1 = TimeoutConnector::new(https()?.enable_http1().wrap_connector(tcp.clone()));
        http1.set_connect_timeout(config.connect_timeout);
        http1.set_read_timeout(config.read_timeout);
        http1.set_write_timeout(config.write_timeout);
        http1.set_reset_reader_on_write(config.reset_reader_on_write);
        Ok(Self {
            http2: http2::Pool::new(https()?.enable_all_versions().wrap_connector(tcp), config.cluster_url.clone()),
            http1: Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(http1),
        })
    }

    async fn send(self: Arc<Self>, request: Request<Body>) -> Result<StreamingResponse, BoxError> {
        // A WebSocket, as for port-forward, takes over a whole connection, which HTTP/2 does not allow.
        let is_upgrade = request.headers().contains_key(http::header::UPGRADE);
        if !is_upgrade && let Some(stream) = self.http2.stream().await? {
            return stream.send(request).await;
        }
        Ok(self.http1.request(request).await?.map(|body| body.map_err(BoxError::from).boxed_unsync()))
    }
}

#[cfg(test)]
mod tests;
