//! Clients of the webhooks that misbehave.

use base64::prelude::*;
use binnacle_harness::Usage;
use futures::future::join_all;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::RootCertStore;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;

use crate::support::Lenient;
use crate::*;

/// The chart's memory limit.
const MAX_MEMORY_MB: f64 = 268.0;

type Stream = tokio_rustls::client::TlsStream<TcpStream>;

async fn trusting(plane: &ControlPlane) -> TlsConnector {
    let get = "get mutatingwebhookconfigurations -o jsonpath={.items[0].webhooks[0].clientConfig.caBundle}";
    let pem = BASE64_STANDARD.decode(plane.kubectl_ok(get, "").await.unwrap().0).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(&pem).unwrap()).unwrap();
    std::sync::Arc::new(binnacle_daemon::tls::client_config(roots, None).unwrap()).into()
}

async fn status_of(mut stream: Stream) -> String {
    let mut line = [0; 12];
    stream.read_exact(&mut line).await.map_or("reset".into(), |_| String::from_utf8_lossy(&line[9..]).into())
}

#[tokio::test]
async fn bad_slow_and_greedy_clients_are_refused_and_pods_are_still_served() {
    let (plane, operator) = start("").await;
    plane.admin.apply_all(INSTRUMENTATION, "default").await.unwrap();
    let is_served = async || review(&operator, &pod("default", JAVA, "")).await["patch"].is_string();
    assert_eq!(post(&operator, "/mutate-v1-pod", "{").await.0, 400);
    assert_eq!(post(&operator, "/convert", "[]").await.0, 400);
    assert_eq!(post(&operator, "/convert", "[".repeat(100_000)).await.0, 400);
    assert_eq!(post(&operator, "/other", "{}").await.0, 404);
    let unreadable = review(&operator, &pod("default", JAVA, "env: 7")).await;
    assert!(unreadable["patch"].is_null() && unreadable["warnings"][0].text().contains("InternalError"));
    assert_eq!(metric(&operator, r#"binnacle_pod_admissions_total{result="failed"}"#).await, 1);

    let (tls, address) = (trusting(&plane).await, ("127.0.0.1", operator.webhook_port));
    let connect = async || tls.connect(address.0.try_into().unwrap(), TcpStream::connect(address).await?).await;
    let send = async |mut stream: Stream, announced: usize, sent: usize| {
        let head = format!("POST /mutate-v1-pod HTTP/1.1\r\nhost: a\r\ncontent-length: {announced}\r\n\r\n");
        drop(stream.write_all(&[head.into_bytes(), vec![b' '; sent]].concat()).await);
        drop(stream.flush().await);
        stream
    };
    let begin = async |announced, sent| send(connect().await.unwrap(), announced, sent).await;
    // Too large, cut off, and so many slow ones that they use up the memory for large bodies.
    assert_eq!(status_of(begin(9 << 20, 0).await).await, "413");
    drop(begin(100, 50).await);
    let slow = join_all((0..10).map(|_| begin(8 << 20, (8 << 20) - 1))).await;
    assert!(is_served().await);
    let statuses = join_all(slow.into_iter().map(status_of)).await;
    assert!((1..=5).contains(&statuses.iter().filter(|status| *status == "408").count()), "{statuses:?}");

    // So many unfinished bodies that they use up the memory for small ones, and more handshakes than are allowed.
    let mut streams = Vec::new();
    for _ in 0..400 {
        streams.push(connect().await.unwrap());
    }
    let unfinished = join_all(streams.into_iter().map(|stream| send(stream, 65 << 10, 64 << 10))).await;
    assert!(is_served().await);
    drop(unfinished);
    let mut handshakes = Vec::new();
    for _ in 0..1050 {
        handshakes.push(TcpStream::connect(address).await.unwrap());
    }
    assert!(is_served().await);
    drop(handshakes);

    // More silent connections than are allowed.
    let mut silent = Vec::new();
    for _ in 0..1050 {
        silent.extend(connect().await);
    }
    assert!(is_served().await);
    drop(silent);

    // Small as text, and hundreds of megabytes if they were parsed.
    for (count, is_read) in [(2_000_000, false), (90_000, true)] {
        let many = format!("[{}{{}}]", "{},".repeat(count));
        let object = format!(
            r#"{{"apiVersion": "opentelemetry.io/v1beta1", "metadata": {}, "spec": {{"containers": {many}}}}}"#,
            json!({"annotations": {"instrumentation.opentelemetry.io/inject-java": "true"}})
        );
        let body = format!(
            r#"{{"request": {{"uid": "u", "namespace": "default", "operation": "CREATE", "object": {object}}}}}"#
        );
        let (status, answer) = post(&operator, "/mutate-v1-pod", body.clone()).await;
        assert!(status == 200 && answer.contains(r#""allowed":true"#) && answer.contains("more than about") != is_read);
        let (_, answer) = post(&operator, "/validate-opentelemetry-io-v1beta1-opentelemetrycollector", body).await;
        assert_eq!(answer.contains("more than about"), !is_read);
        let body = format!(
            r#"{{"request": {{"uid": "u", "desiredAPIVersion": "opentelemetry.io/v1alpha1", "objects": [{object}]}}}}"#
        );
        assert_eq!(post(&operator, "/convert", body).await.0 == 200, is_read);
    }
    let laughs: String =
        (1..9).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9))).collect();
    let bomb = json!({"apiVersion": "opentelemetry.io/v1alpha1", "metadata": {}, "spec": {"config": format!("a0: &a0 x\n{laughs}")}});
    let body = json!({"request": {"uid": "u", "desiredAPIVersion": "opentelemetry.io/v1beta1", "objects": [bomb]}});
    assert!(post(&operator, "/convert", body.to_string()).await.1.contains("more than 4 MiB"));
    assert!(is_served().await);
    let peak = Usage::of(operator.pid()).unwrap().peak_mb;
    assert!(peak < MAX_MEMORY_MB, "{peak}");
}
