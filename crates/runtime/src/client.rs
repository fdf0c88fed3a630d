//! The HTTP client for the API server.

use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use kube::client::retry::RetryPolicy;
use tower::retry::RetryLayer;
use tower::{BoxError, ServiceBuilder};

/// kube's own client cannot set `TCP_NODELAY`. Without it, the first request of each connection waits 40 ms for a delayed
/// acknowledgement of the handshake. So that client is used only through a proxy.
pub fn new(config: kube::Config) -> kube::Result<kube::Client> {
    // kube takes the process's default. This fails only if one is there already.
    drop(crate::tls::provider().install_default());
    if config.proxy_url.is_some() {
        return config.try_into();
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let mut bounded = TimeoutConnector::new(config.rustls_https_connector_with_connector(tcp)?);
    bounded.set_connect_timeout(config.connect_timeout);
    bounded.set_read_timeout(config.read_timeout);
    bounded.set_write_timeout(config.write_timeout);
    bounded.set_reset_reader_on_write(config.reset_reader_on_write);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.default_retry.then(|| RetryLayer::new(RetryPolicy::server_retry())))
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(bounded));
    Ok(kube::Client::new(service, config.default_namespace))
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncBufReadExt, BufReader};
    use tokio::net::TcpListener;

    #[tokio::test]
    async fn a_proxy_is_asked_for_a_tunnel_to_the_server() {
        let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut config = kube::Config::new("https://cluster.invalid:6443".parse().unwrap());
        config.root_cert = Some(Vec::new());
        config.proxy_url = Some(format!("http://{}", proxy.local_addr().unwrap()).parse().unwrap());
        let client = super::new(config).unwrap();
        let asked = async { BufReader::new(proxy.accept().await.unwrap().0).lines().next_line().await.unwrap() };
        tokio::select! {
            line = asked => assert_eq!(line.unwrap(), "CONNECT cluster.invalid:6443 HTTP/1.1"),
            answer = client.apiserver_version() => panic!("the proxy was not asked: {answer:?}"),
        }
    }
}
