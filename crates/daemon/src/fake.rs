//! An API server for tests, which answers from a script and needs no socket.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;

use kube::client::Body;
use parking_lot::Mutex;

/// A request as the server saw it.
#[derive(Debug)]
pub struct Seen {
    pub request: http::Request<String>,
    pub at: tokio::time::Instant,
}

/// Makes a client whose requests get the given statuses and bodies in turn. Any further request is never answered.
pub fn client(script: Vec<(u16, String)>) -> (kube::Client, Arc<Mutex<Vec<Seen>>>) {
    let script = Arc::new(Mutex::new(VecDeque::from(script)));
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let service = tower::service_fn(move |request: http::Request<Body>| {
        let (script, log) = (script.clone(), log.clone());
        async move {
            let (head, body) = request.into_parts();
            let body = String::from_utf8(body.collect_bytes().await.unwrap().into()).unwrap();
            log.lock().push(Seen { request: http::Request::from_parts(head, body), at: tokio::time::Instant::now() });
            let step = script.lock().pop_front();
            let Some((status, body)) = step else { return std::future::pending().await };
            Ok::<_, Infallible>(http::Response::builder().status(status).body(Body::from(body.into_bytes())).unwrap())
        }
    });
    (kube::Client::new(service, "default"), seen)
}

/// A step of a script that fails with a Kubernetes `Status`.
pub fn failure(code: u16) -> (u16, String) {
    (code, serde_json::json!({"status": "Failure", "code": code, "message": "no"}).to_string())
}
