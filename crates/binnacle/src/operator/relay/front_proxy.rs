//! Finds out who has sent a request that the API server passes on.
//!
//! The API server names the user in headers, and shows a client certificate. A ConfigMap of the cluster says which
//! headers those are, and whose certificates count.

use std::sync::Arc;
use std::time::{Duration, Instant};

use binnacle_api::json::Lenient;
use binnacle_daemon::api::Api;
use binnacle_daemon::server::Request;
use binnacle_daemon::tls::ClientChain;
use http::HeaderMap;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;

use crate::well_known::CONFIG_MAPS;

const NAMESPACE: &str = "kube-system";
const NAME: &str = "extension-apiserver-authentication";
/// The ConfigMap is read again after so long. Callers that prove nothing can cause no more reads than that.
const MAX_AGE: Duration = Duration::from_secs(10);

/// The ConfigMap's data, or why it could not be read.
type Settings = Result<Arc<Value>, String>;

/// Checks the API server's certificate.
pub struct FrontProxy {
    api: Api,
    last_read: Mutex<Option<(Instant, Settings)>>,
}

impl FrontProxy {
    pub fn new(api: Api) -> Self {
        Self { api, last_read: Mutex::default() }
    }

    /// The `UserInfo` of a request's user, or why it cannot be trusted.
    pub async fn user_of(&self, request: &Request) -> Result<Value, String> {
        let chain: &ClientChain = request.extensions().get().ok_or(
            "the request came with no client certificate; the API server needs --proxy-client-cert-file to call the relay",
        )?;
        let settings = self.settings().await?;
        let name = chain.verified_name(settings["requestheader-client-ca-file"].text());
        let allowed = list(&settings, "requestheader-allowed-names");
        if !name.is_some_and(|name| allowed.is_empty() || allowed.contains(&name)) {
            return Err(format!("the client's certificate is not one that ConfigMap {NAMESPACE}/{NAME} allows"));
        }
        user_in(request.headers(), &settings).ok_or_else(|| "the API server has named no user".into())
    }

    async fn settings(&self) -> Settings {
        let mut last_read = self.last_read.lock().await;
        if let Some((_, settings)) = last_read.as_ref().filter(|(at, _)| at.elapsed() < MAX_AGE) {
            return settings.clone();
        }
        let read = self.api.get(&CONFIG_MAPS.path(NAMESPACE, NAME)).await.map_err(|error| error.to_string());
        let settings = read.map(|found| Arc::new(found.unwrap_or_default()["data"].take()));
        *last_read = Some((Instant::now(), settings.clone()));
        settings
    }
}

/// A setting that is a list, which the ConfigMap has as JSON.
fn list(settings: &Value, key: &str) -> Vec<String> {
    serde_json::from_str(settings[key].text()).unwrap_or_default()
}

fn user_in(headers: &HeaderMap, settings: &Value) -> Option<Value> {
    let values_of = |name: &str| {
        Vec::from_iter(headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes())))
    };
    let values_for = |key| Vec::from_iter(list(settings, key).iter().flat_map(|name| values_of(name)));
    let mut extra = Map::new();
    for prefix in list(settings, "requestheader-extra-headers-prefix") {
        for name in headers.keys() {
            if let Some(key) = name.as_str().strip_prefix(&prefix.to_lowercase()) {
                extra.insert(percent_decode_str(key).decode_utf8_lossy().into(), json!(values_of(name.as_str())));
            }
        }
    }
    Some(json!({
        "username": values_for("requestheader-username-headers").first()?,
        "uid": values_for("requestheader-uid-headers").first(),
        "groups": values_for("requestheader-group-headers"),
        "extra": extra,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_user_is_in_the_headers_that_the_cluster_names() {
        let settings = json!({
            "requestheader-username-headers": r#"["X-Remote-User"]"#,
            "requestheader-group-headers": r#"["X-Remote-Group"]"#,
            "requestheader-extra-headers-prefix": r#"["X-Remote-Extra-"]"#,
        });
        let mut headers = HeaderMap::new();
        assert_eq!(user_in(&headers, &settings), None);
        for (name, value) in [
            ("x-remote-user", "dev"),
            ("x-remote-group", "a"),
            ("x-remote-group", "b"),
            ("x-remote-extra-k%2fey", "c"),
            ("x-remote-uid", "d"),
        ] {
            headers.append(name, value.parse().unwrap());
        }
        let expected = json!({"username": "dev", "uid": null, "groups": ["a", "b"], "extra": {"k/ey": ["c"]}});
        assert_eq!(user_in(&headers, &settings), Some(expected));
    }
}
