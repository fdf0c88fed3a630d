use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::*;
use crate::fake::{self, Seen, failure};

/// The state of a watch that has used up the server's script. The tests run on a paused clock.
struct Watched {
    store: Store<Value>,
    readiness: Readiness,
    seen: Arc<Mutex<Vec<Seen>>>,
}

fn pods() -> Watch {
    let namespaces = Some(vec!["shop".into()]);
    Watch { resource: Resource::new("v1", "pods"), namespaces, labels: None, metadata_only: false, optional: false }
}

async fn run(watch: Watch, script: Vec<(u16, String)>) -> Watched {
    let steps = script.len();
    let (client, seen) = fake::client(script);
    let readiness = Readiness::default();
    let store = watch.spawn(&Api::with_client(client), &readiness, |object: Value| object);
    while seen.lock().len() <= steps {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Watched { store, readiness, seen }
}

fn pod(name: &str, version: &str) -> Value {
    json!({"metadata": {"name": name, "namespace": "shop", "resourceVersion": version}})
}

fn page(token: &str, pods: &[Value]) -> (u16, String) {
    (200, json!({"metadata": {"continue": token, "resourceVersion": "5"}, "items": pods}).to_string())
}

fn events(events: &[(&str, Value)]) -> (u16, String) {
    let line = |(kind, object): &(&str, Value)| json!({"type": kind, "object": object}).to_string() + "\n";
    (200, events.iter().map(line).collect())
}

#[tokio::test(start_paused = true)]
async fn a_watch_lists_in_pages_and_goes_on_from_the_last_version() {
    let mut managed = pod("b", "7");
    managed["metadata"]["managedFields"] = json!([{}]);
    let script = vec![
        page("more", &[pod("a", "1")]),
        page("", &[pod("b", "2")]),
        events(&[("DELETED", pod("a", "6")), ("MODIFIED", managed)]),
    ];
    let watched = run(pods(), script).await;
    assert_eq!(watched.store.all(), [pod("b", "7")]);
    assert!(watched.readiness.is_ready() && !watched.store.is_stale());
    let endings = ["limit=16", "continue=more", "resourceVersion=5", "resourceVersion=7"];
    for (seen, ending) in watched.seen.lock().iter().zip(endings) {
        let uri = seen.request.uri().to_string();
        assert!(uri.starts_with("/api/v1/namespaces/shop/pods?") && uri.ends_with(ending), "{uri}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_watch_of_metadata_asks_for_no_more() {
    let watched = run(Watch { metadata_only: true, ..pods() }, vec![page("", &[])]).await;
    for (seen, kind) in watched.seen.lock().iter().zip(["as=PartialObjectMetadataList;", "as=PartialObjectMetadata;"]) {
        assert!(seen.request.headers()["accept"].to_str().unwrap().contains(kind), "{seen:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn failures_back_off_and_leave_the_store_stale() {
    let mut script = vec![page("", &[pod("a", "1")])];
    script.extend(vec![failure(500); 8]);
    let watched = run(pods(), script).await;
    assert!(watched.store.is_stale());
    let seen = watched.seen.lock();
    let tenths_of_seconds = seen[1..].windows(2).map(|pair| (pair[1].at - pair[0].at).as_millis() / 100);
    assert_eq!(Vec::from_iter(tenths_of_seconds), [2, 4, 8, 16, 32, 64, 100, 100]);
}

#[tokio::test(start_paused = true)]
async fn an_expired_watch_lists_again() {
    let script = vec![page("", &[pod("a", "1")]), failure(410), page("", &[pod("b", "2")]), events(&[])];
    let watched = run(pods(), script).await;
    assert_eq!(watched.store.all(), [pod("b", "2")]);
    assert!(!watched.store.is_stale());
}

#[tokio::test(start_paused = true)]
async fn a_missing_kind_blocks_readiness_unless_it_is_optional() {
    for optional in [false, true] {
        let watched = run(Watch { optional, ..pods() }, vec![failure(404)]).await;
        assert_eq!(watched.readiness.is_ready(), optional);
        assert_eq!(watched.store.is_stale(), !optional);
    }
}
