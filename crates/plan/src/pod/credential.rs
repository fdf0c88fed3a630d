//! Finding a credential that is written out in an Instrumentation or collector.
//!
//! Injection copies a resource's settings into the pod, where the pod's owner can read them. A reference to a Secret
//! or to a variable is harmless, since it resolves in the pod's own namespace.

use serde_json::Value;

use crate::json::Lenient;

/// A name that ends in one of these holds a credential.
const SECRET_ENDINGS: &[&str] = &[
    "apikey",
    "authorization",
    "cookie",
    "credential",
    "credentials",
    "dsn",
    "honeycombteam",
    "htpasswdinline",
    "keypem",
    "pass",
    "passphrase",
    "passwd",
    "password",
    "pwd",
    "secret",
    "token",
];
/// In a collector's config, `key` alone is mostly an attribute's name. After one of these it is a credential.
const KEY_KINDS: &[&str] = &[
    "access",
    "account",
    "api",
    "app",
    "application",
    "auth",
    "ingest",
    "ingestion",
    "insert",
    "instrumentation",
    "license",
    "private",
    "secret",
    "shared",
    "subscription",
    "write",
];
/// These stand before the credential in an `Authorization` header.
const SCHEMES: &[&str] = &["api-token", "apikey", "basic", "bearer", "splunk", "token"];

/// The path of the first field of a `spec` that holds a literal credential.
pub fn find_credential(spec: &Value) -> Option<String> {
    let mut path = search(spec, "", "")?;
    path.push("spec".into());
    path.reverse();
    Some(path.join("."))
}

/// The path from a credential up to `value`, which is the field `name` of the field `parent`.
fn search(value: &Value, parent: &str, name: &str) -> Option<Vec<String>> {
    let below = |step: &str, mut path: Vec<String>| {
        path.push(step.into());
        path
    };
    match value {
        Value::Object(_) if is_secret_pair(value, name) => Some(Vec::new()),
        Value::Object(fields) => fields.iter().find_map(|(key, field)| Some(below(key, search(field, name, key)?))),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| Some(below(&index.to_string(), search(item, parent, name)?))),
        Value::String(text) => (is_secret_field(parent, name) && is_literal(text) || has_embedded(text)).then(Vec::new),
        Value::Number(_) => is_secret_field(parent, name).then(Vec::new),
        Value::Null | Value::Bool(_) => None,
    }
}

/// An entry of a list of variables, headers or directives, such as `{name: API_KEY, value: abc}`.
fn is_secret_pair(entry: &Value, list: &str) -> bool {
    // Elsewhere a `key` and a `value` are an attribute or a toleration.
    let name = if list == "headers" && entry["name"].is_null() { &entry["key"] } else { &entry["name"] };
    is_secret_name(name.text()) && ["value", "default_value"].iter().any(|field| is_literal(entry[field].text()))
}

/// Lower case, with only letters and digits, so that `api_key`, `API-Key` and `apiKey` are one name.
fn normalized(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

/// For the name of a header or variable, where any key is a credential.
fn is_secret_name(name: &str) -> bool {
    let name = normalized(name);
    name.ends_with("key") || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending)) && !name.ends_with("bypass")
}

/// For a field of a config, whose parent may be a part of its name, as in `api: {key: abc}`.
fn is_secret_field(parent: &str, name: &str) -> bool {
    let whole = normalized(parent) + &normalized(name);
    match whole.strip_suffix("key") {
        // In a list of headers, the field `key` holds a header's name.
        Some(kind) => parent.ends_with("headers") && name != "key" || KEY_KINDS.iter().any(|each| kind.ends_with(each)),
        None => is_secret_name(&whole),
    }
}

/// Whether a value is itself the secret, and not a reference to it or the path of its file.
fn is_literal(value: &str) -> bool {
    let is_path = |text: &str| {
        text.starts_with('/') && text.bytes().all(|byte| !byte.is_ascii_uppercase() && !b"+= ".contains(&byte))
    };
    let rest = without_references(value).replace("%20", " ");
    let mut words = rest.split(|letter: char| letter.is_whitespace() || "\"':".contains(letter));
    !is_path(value) && words.any(|word| !word.is_empty() && !SCHEMES.contains(&word.to_lowercase().as_str()))
}

/// Removes `$(VAR)` and `${provider:name}`. The default in `${env:NAME:-default}` stays.
fn without_references(text: &str) -> String {
    let mut parts = text.split('$');
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let close = if part.starts_with('{') { '}' } else { ')' };
        match part.split_once(close).filter(|_| part.starts_with(['{', '('])) {
            Some((reference, after)) => {
                kept.push_str(reference.split_once(":-").map_or("", |(_, default)| default));
                kept.push_str(after);
            }
            None => kept.push_str(part),
        }
    }
    kept
}

/// Whether a longer text has a credential in it: a private key, a URL's password, or an item such as `api-key=abc`
/// of a header list, a query, a connection string or a command line.
fn has_embedded(text: &str) -> bool {
    let has_password = text.split("://").skip(1).any(|rest| {
        let user = rest.split('/').next().and_then(|authority| authority.rsplit_once('@'));
        user.is_some_and(|(user, _)| {
            without_references(user).split_once(':').is_some_and(|(_, password)| is_literal(password))
        })
    });
    let has_item = text.split([',', ';', '&', '?', '\n']).any(|item| {
        // Each part ends in a name, and the next one starts with its value. `==` compares, and assigns nothing.
        let parts: Vec<&str> = item.split('=').collect();
        parts.windows(2).any(|pair| {
            let value = pair[1].split(" -").next().unwrap_or_default();
            let ends_in_name = pair[0].ends_with(|letter: char| letter.is_ascii_alphanumeric());
            ends_in_name && is_secret_name(pair[0].rsplit(' ').next().unwrap_or_default()) && is_literal(value)
        })
    });
    has_password || has_item || text.contains("PRIVATE KEY-----")
}

#[cfg(test)]
mod tests {
    use binnacle_yaml::{Dialect, parse};

    fn find(spec: &str) -> Option<String> {
        super::find_credential(&parse(spec, Dialect::Kubectl).unwrap())
    }

    #[test]
    fn literal_credentials_are_found() {
        assert_eq!(find("{a: [{}, {headers: {Authorization: Bearer x}}]}").unwrap(), "spec.a.1.headers.Authorization");
        for spec in [
            "headers: {x-honeycomb-team: abc}",
            "headers: {signoz-ingestion-key: abc}",
            "headers: {X-Vendor-Key: abc}",
            "headers: [{action: upsert, key: Authorization, value: abc}]",
            "datadog: {api: {key: abc}}",
            "client_auth: {username: u, password: 123456}",
            "bearertokenauth: {token: '${env:TOKEN:-abc}'}",
            "oauth2client: {client_secret: $ecret}",
            "htpasswd: {inline: 'u:p'}",
            "tls: {key_pem: abc}",
            "connection_string: 'InstrumentationKey=abc;IngestionEndpoint=https://h'",
            "endpoint: 'https://user:pw@host:4318/v1'",
            "endpoint: 'https://host/v1?api_key=abc'",
            "env: [{name: DD_API_KEY, value: abc}]",
            "env: [{name: AWS_SECRET_ACCESS_KEY, value: /Ab3+x}]",
            "env: [{name: OTEL_EXPORTER_OTLP_HEADERS, value: 'a=b,Authorization=Basic%20dTpw=='}]",
            "env: [{name: JAVA_TOOL_OPTIONS, value: '-Xss1m -Dotel.exporter.otlp.headers=api-key=abc'}]",
            "attrs: [{name: NginxModuleOtelExporterOtlpHeaders, value: 'api-key=abc'}]",
            "args: {set: 'exporters.otlp.headers.token=abc'}",
        ] {
            assert!(find(spec).is_some(), "{spec}");
        }
    }

    #[test]
    fn references_paths_and_other_keys_are_not_credentials() {
        for spec in [
            "headers: {Authorization: 'Bearer ${env:TOKEN}', X-Scope-OrgID: shop}",
            "headers: [{key: Authorization, from_context: authorization}]",
            "auth: {authenticator: bearertokenauth}",
            "oauth2client: {token_url: 'https://h/token', client_secret_file: /s, client_secret: '${file:/s}'}",
            "tls: {key_file: tls.key, secretName: tls}",
            "attributes: [{key: api.key, action: delete}, {key: session.token, value: hidden, action: update}]",
            "loadbalancing: {routing_key: traceID}",
            "statements: ['set(a, 1) where key == \"token\"']",
            "endpoint: 'https://${env:USER}:${env:PASSWORD}@host:4318'",
            "env: [{name: API_KEY, valueFrom: {secretKeyRef: {name: s, key: api-key}}}]",
            "env: [{name: OTEL_EXPORTER_OTLP_HEADERS, value: 'Authorization=Bearer%20$(TOKEN),tenant=a'}]",
            "env: [{name: JAVA_TOOL_OPTIONS, value: '-Dtoken=$(TOKEN) -Xss1m'}, {name: TOKEN, value: ''}]",
            "env: [{name: OTEL_EXPORTER_OTLP_CLIENT_KEY, value: /certs/tls.key}]",
            "volumes: [{name: token, secret: {secretName: s, items: [{key: token, path: token}]}}]",
        ] {
            assert_eq!(find(spec), None, "{spec}");
        }
    }
}
