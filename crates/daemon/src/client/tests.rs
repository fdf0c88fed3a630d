use std::convert::Infallible;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use futures::future::join_all;
use http::{Response, StatusCode, Version};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::TokioIo;
use hyper_util::server::conn::auto;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::Notify;

use super::*;
use crate::tls::{Certificate, Identity, Policy};

const STREAMS: usize = 7;

/// A server that allows few streams on a connection.
#[derive(Default)]
struct Server {
    connections: AtomicUsize,
    requests: AtomicUsize,
    /// Leaves the present connections open, and never reads from them again.
    freeze: Notify,
    /// Asks the clients of the present connections to go elsewhere.
    shed: Notify,
}

impl Server {
    async fn start(protocol: &str) -> (Arc<Self>, kube::Client) {
        let certificate = Certificate::new(&Identity::self_signed(&["127.0.0.1"]).unwrap()).unwrap();
        let mut tls = Arc::unwrap_or_clone(certificate.server_config(&Policy::default()).unwrap());
        tls.alpn_protocols = vec![protocol.into(), "http/1.1".into()];
        let tls = tokio_rustls::TlsAcceptor::from(Arc::new(tls));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut config = kube::Config::new(format!("https://{}", listener.local_addr().unwrap()).parse().unwrap());
        (config.accept_invalid_certs, config.root_cert) = (true, Some(Vec::new()));
        let server = Arc::<Self>::default();
        let serving = server.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                serving.connections.fetch_add(1, SeqCst);
                tokio::spawn(serving.clone().converse(tls.accept(stream)));
            }
        });
        (server, new(config).unwrap())
    }

    async fn converse(self: Arc<Self>, handshake: tokio_rustls::Accept<tokio::net::TcpStream>) {
        let Ok(stream) = handshake.await else { return };
        let mut builder = auto::Builder::new(TokioExecutor::new());
        builder.http2().max_concurrent_streams(STREAMS as u32);
        let service =
            hyper::service::service_fn(|request| std::future::ready(Ok::<_, Infallible>(self.answer(&request))));
        let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            _ = connection.as_mut() => return,
            () = self.freeze.notified() => std::future::pending().await,
            () = self.shed.notified() => connection.as_mut().graceful_shutdown(),
        }
        drop(connection.await);
    }

    fn answer(&self, request: &Request<Incoming>) -> Response<UnsyncBoxBody<Bytes, Infallible>> {
        let is_first = self.requests.fetch_add(1, SeqCst) == 0;
        let response = Response::builder().header("version", format!("{:?}", request.version()));
        let (response, body) = match request.uri().path() {
            "/watch" => {
                let event = futures::stream::iter([Ok(Frame::data(Bytes::from("event")))]);
                (response, StreamBody::new(event.chain(futures::stream::pending())).boxed_unsync())
            }
            "/down" => (response.status(503), Full::default().boxed_unsync()),
            "/busy" if is_first => (response.status(429).header("retry-after", "0"), Full::default().boxed_unsync()),
            _ => (response, Full::from(vec![b'x'; 3 << 20]).boxed_unsync()),
        };
        response.body(body).unwrap()
    }
}

async fn get(client: &kube::Client, path: &str) -> Response<Body> {
    client.send(Request::get(path).body(Body::empty()).unwrap()).await.unwrap()
}

fn came_by(response: &Response<Body>, version: Version) -> bool {
    response.headers()["version"] == format!("{version:?}")
}

#[tokio::test]
async fn watches_share_connections_and_never_queue_behind_each_other() {
    let (server, client) = Server::start("h2").await;
    let watches = join_all((0..10 * STREAMS).map(|_| get(&client, "/watch"))).await;
    assert!(watches.iter().all(|watch| came_by(watch, Version::HTTP_2)));
    assert_eq!(server.connections.load(SeqCst), 10);
    assert_eq!(get(&client, "/large").await.into_body().collect_bytes().await.unwrap().len(), 3 << 20);
    assert_eq!(server.connections.load(SeqCst), 11);
}

#[tokio::test]
async fn an_upgrade_and_a_server_without_http2_get_http1() {
    let (_, client) = Server::start("h2").await;
    let upgrade = Request::get("/").header("upgrade", "websocket").body(Body::empty()).unwrap();
    assert!(came_by(&client.send(upgrade).await.unwrap(), Version::HTTP_11));
    let (_, client) = Server::start("http/1.1").await;
    assert!(came_by(&get(&client, "/").await, Version::HTTP_11));
}

#[tokio::test]
async fn a_silent_connection_fails_its_watches_and_is_replaced() {
    let (server, client) = Server::start("h2").await;
    let mut watch = get(&client, "/watch").await.into_body();
    watch.frame().await.unwrap().unwrap();
    server.freeze.notify_waiters();
    tokio::time::pause();
    let ended = tokio::time::timeout(Duration::from_secs(30), watch.frame()).await;
    assert!(matches!(ended, Ok(Some(Err(_)))), "{ended:?}");
    tokio::time::resume();
    assert_eq!(get(&client, "/watch").await.status(), StatusCode::OK);
    assert_eq!(server.connections.load(SeqCst), 2);
}

#[tokio::test]
async fn no_request_is_lost_when_the_server_sheds_connections() {
    let (server, client) = Server::start("h2").await;
    let mut watches = Vec::new();
    for _ in 0..STREAMS {
        watches.extend(join_all((0..3).map(|_| get(&client, "/watch"))).await);
        server.shed.notify_waiters();
    }
    assert_eq!(server.requests.load(SeqCst), watches.len());
}

#[tokio::test]
async fn only_an_answer_that_asks_for_it_is_retried() {
    let (server, client) = Server::start("h2").await;
    assert_eq!(get(&client, "/busy").await.status(), StatusCode::OK);
    assert_eq!(server.requests.load(SeqCst), 2);
    assert_eq!(get(&client, "/down").await.status(), StatusCode::SERVICE_UNAVAILABLE);
    assert_eq!(server.requests.load(SeqCst), 3);
}

#[tokio::test]
async fn a_proxy_is_asked_for_a_tunnel_to_the_server() {
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut config = kube::Config::new("https://cluster.invalid:6443".parse().unwrap());
    config.root_cert = Some(Vec::new());
    config.proxy_url = Some(format!("http://{}", proxy.local_addr().unwrap()).parse().unwrap());
    let client = new(config).unwrap();
    let asked = async { BufReader::new(proxy.accept().await.unwrap().0).lines().next_line().await.unwrap() };
    tokio::select! {
        line = asked => assert_eq!(line.unwrap(), "CONNECT cluster.invalid:6443 HTTP/1.1"),
        answer = client.apiserver_version() => panic!("the proxy was not asked: {answer:?}"),
    }
}
