use serde_json::json;

use super::handle::DEFAULT_TIMEOUT;
use super::*;
use crate::fake::{self, failure};

impl Api {
    pub(crate) fn with_client(client: kube::Client) -> Self {
        Self { client, timeout: DEFAULT_TIMEOUT, manager: None, is_dry_run: false }
    }
}

#[tokio::test]
async fn a_list_follows_continue_tokens_and_keeps_its_selector() {
    let (client, seen) = fake::client(vec![
        (200, json!({"metadata": {"continue": "a/b="}, "items": [1, 2]}).to_string()),
        (200, json!({"metadata": {"continue": "c"}, "items": null}).to_string()),
        (200, json!({"metadata": {"continue": ""}, "items": [3]}).to_string()),
    ]);
    assert_eq!(Api::with_client(client).list("/api/v1/pods", "a=b").await.unwrap(), [1, 2, 3]);
    let queries: Vec<String> = seen.lock().iter().map(|seen| seen.request.uri().query().unwrap().into()).collect();
    assert_eq!(queries.len(), 3);
    for (query, token) in queries.iter().zip(["", "&continue=a%2Fb%3D", "&continue=c"]) {
        assert!(query.ends_with(&format!("labelSelector=a%3Db&limit=100{token}")), "{query}");
    }
}

#[tokio::test]
async fn what_is_not_found_is_absent_and_no_error() {
    let api = Api::with_client(fake::client(vec![failure(404); 3]).0);
    assert_eq!(api.get("/a").await.unwrap(), None);
    assert!(api.list("/a", "").await.unwrap().is_empty());
    assert!(!api.delete("/a", Deletion::default()).await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn an_error_names_the_request_without_its_query() {
    let api = Api::with_client(fake::client(vec![failure(409), failure(403)]).0);
    let conflict = api.apply("/a", &json!({})).await.unwrap_err();
    assert!(conflict.is_conflict());
    assert_eq!(conflict.to_string(), "PATCH /a: no");
    assert_eq!(api.list("/b", "c=d").await.unwrap_err().to_string(), "GET /b: no");
    assert_eq!(api.list("/b", "c=d").await.unwrap_err().to_string(), "GET /b: no answer in 15 s");
    assert_eq!(api.get("/a").await.unwrap_err().to_string(), "GET /a: no answer in 15 s");
}

#[tokio::test]
async fn each_write_has_its_method_and_content_type() {
    let (client, seen) = fake::client(vec![(200, "{}".into()); 7]);
    let (api, body) = (Api::with_client(client), json!([]));
    api.create("/a", &body).await.unwrap();
    api.replace("/a", &body).await.unwrap();
    api.dry_run().apply("/a", &body).await.unwrap();
    api.merge("/a", &body).await.unwrap();
    api.patch("/a", &body).await.unwrap();
    api.as_manager("other").apply_unless_in_conflict("/a/system%3Ab%20c", &body).await.unwrap();
    api.delete("/a", Deletion { uid: Some("1"), keeps_dependents: true, ..Deletion::default() }).await.unwrap();
    let describe = |fake::Seen { request, .. }: &fake::Seen| {
        let content_type = request.headers()["content-type"].to_str().unwrap();
        format!("{} {} {content_type} {}", request.method(), request.uri(), request.body())
    };
    assert_eq!(
        Vec::from_iter(seen.lock().iter().map(describe)),
        [
            "POST /a? application/json []",
            "PUT /a? application/json []",
            "PATCH /a?&dryRun=All&force=true&fieldManager=binnacle application/apply-patch+yaml []",
            "PATCH /a? application/merge-patch+json []",
            "PATCH /a?&fieldManager=binnacle application/json-patch+json []",
            "PATCH /a/system:b%20c?&fieldManager=other application/apply-patch+yaml []",
            r#"DELETE /a? application/json {"propagationPolicy":"Orphan","preconditions":{"uid":"1"}}"#,
        ]
    );
}
