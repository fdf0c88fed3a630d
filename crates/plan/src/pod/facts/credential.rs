//! Finding a credential that is written out in an Instrumentation or collector.
//!
//! Injection copies a resource's settings into the pod, where the pod's owner can read them. A reference to a Secret
//! or to a variable is harmless, since it resolves in the pod's own namespace.

use std::collections::HashSet;

use binnacle_api::json::Lenient;
use serde_json::Value;

/// A name that ends in one of these holds a credential.
const SECRET_ENDINGS: &[&str] = &[
    "apikey",
    "auth",
    "authorization",
    "cookie",
    "credential",
    "credentials",
    "dsn",
    "honeycombteam",
    "keypem",
    "pass",
    "passphrase",
    "passwd",
    "password",
    "pwd",
    "secret",
    "token",
    "tokens",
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
/// These turn a setting on or off.
const SWITCHES: &[&str] = &["false", "none", "true"];
/// What is below these is never sent as a credential. Processors hold the patterns that scrub credentials from
/// telemetry.
const HARMLESS_FIELDS: &[&str] = &["connectors", "podAnnotations", "processors"];

/// The path of the first field of a `spec` that holds a literal credential.
pub fn find_credential(spec: &Value) -> Option<String> {
    let mut search = Search::default();
    let sections = spec.fields().map(|(_, section)| section).chain([spec]);
    let variables = sections.flat_map(|section| section["env"].items());
    let written_out = variables.filter(|variable| search.is_literal(variable["value"].text()));
    search.literal_variables = written_out.map(|variable| variable["name"].text()).collect();
    let mut path = search.below(spec, "", "")?;
    path.push("spec".into());
    path.reverse();
    Some(path.join("."))
}

/// A search through one resource.
#[derive(Default)]
struct Search<'s> {
    /// The resource's own variables whose values are written out. A reference to one of them hides nothing.
    literal_variables: HashSet<&'s str>,
}

impl Search<'_> {
    /// The path from a credential up to `value`, which is the field `name` of the field `parent`.
    fn below(&self, value: &Value, parent: &str, name: &str) -> Option<Vec<String>> {
        let under = |step: &str, mut path: Vec<String>| {
            path.push(step.into());
            path
        };
        match value {
            _ if HARMLESS_FIELDS.contains(&name) => None,
            Value::Object(_) if self.is_secret_pair(value, name) => Some(Vec::new()),
            Value::Object(fields) => {
                fields.iter().find_map(|(key, field)| Some(under(key, self.below(field, name, key)?)))
            }
            Value::Array(items) => items
                .iter()
                .enumerate()
                .find_map(|(index, item)| Some(under(&index.to_string(), self.below(item, parent, name)?))),
            Value::String(text) if parent == "htpasswd" => {
                text.lines().any(|line| self.has_password(line)).then(Vec::new)
            }
            Value::String(text) => {
                let is_secret = is_secret_field(parent, name) && self.is_literal(text);
                (is_secret || self.has_embedded(text)).then(Vec::new)
            }
            Value::Number(_) => is_secret_field(parent, name).then(Vec::new),
            Value::Null | Value::Bool(_) => None,
        }
    }

    /// Whether an entry of a list of variables, headers or directives
    /// is a credential, as `{name: API_KEY, value: abc}` is.
    fn is_secret_pair(&self, entry: &Value, list: &str) -> bool {
        // Elsewhere a `key` and a `value` are an attribute or a toleration.
        let name = if list == "headers" && entry["name"].is_null() { &entry["key"] } else { &entry["name"] };
        is_secret_name(name.text())
            && ["value", "default_value"].iter().any(|field| self.is_literal(entry[field].text()))
    }

    /// Whether a value is itself the secret, and not a reference to it or the path of its file.
    fn is_literal(&self, value: &str) -> bool {
        let is_path =
            value.starts_with('/') && value.bytes().all(|byte| !byte.is_ascii_uppercase() && !b"+= ".contains(&byte));
        let rest = self.without_references(value).replace("%20", " ").to_lowercase();
        let mut words = rest.split(|letter: char| letter.is_whitespace() || "\"':".contains(letter));
        !is_path && words.any(|word| !word.is_empty() && !SCHEMES.contains(&word) && !SWITCHES.contains(&word))
    }

    /// Removes `$(VAR)` and `${provider:name}`. The name of a variable that is written out stays, as does the default
    /// in `${env:NAME:-default}`.
    fn without_references(&self, text: &str) -> String {
        let mut parts = text.split('$');
        let mut kept = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let close = if part.starts_with('{') { '}' } else { ')' };
            let Some((reference, after)) = part.strip_prefix(['{', '(']).and_then(|rest| rest.split_once(close)) else {
                kept.push_str(part);
                continue;
            };
            let (name, default) = reference.split_once(":-").unwrap_or((reference, ""));
            let is_written_out = self.literal_variables.contains(name.trim_start_matches("env:"));
            kept.push_str(if is_written_out { "value" } else { default });
            kept.push_str(after);
        }
        kept
    }

    /// Whether `user:password` has its password written out.
    fn has_password(&self, user: &str) -> bool {
        self.without_references(user).split_once(':').is_some_and(|(_, password)| self.is_literal(password))
    }

    /// Whether a longer text has a credential in it: a private key, the password of a URL or of MySQL's form of one, or
    /// an item such as `api-key=abc` of a header list, a query, a connection string or a command line.
    fn has_embedded(&self, text: &str) -> bool {
        let in_urls = text.split("://").skip(1).filter_map(|rest| rest.split('/').next()?.rsplit_once('@'));
        let mut users = in_urls.chain(text.split_once("@tcp(")).map(|(user, _)| user);
        let mut items = text.split([',', ';', '&', '?', '\n']);
        users.any(|user| self.has_password(user))
            || items.any(|item| self.assigns_secret(item))
            || text.contains("PRIVATE KEY-----")
    }

    /// Whether an item such as `api-key=abc` gives a credential its value.
    fn assigns_secret(&self, item: &str) -> bool {
        // Each part ends in a name, and the next one starts with its value. `==` compares, and assigns nothing.
        let parts: Vec<&str> = item.split('=').collect();
        parts.windows(2).any(|pair| {
            let name = pair[0].rsplit(' ').next().unwrap_or_default();
            let value = pair[1].split(' ').find(|word| !SCHEMES.contains(&word.to_lowercase().as_str()));
            name.ends_with(|letter: char| letter.is_ascii_alphanumeric())
                && is_secret_name(name)
                && value.is_some_and(|value| self.is_literal(value))
        })
    }
}

/// A name in lower case with only letters and digits, so that `api_key`, `API-Key` and `apiKey` are one name.
fn normalized(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

/// Whether a header or variable of this name holds a credential. Any key counts as one.
fn is_secret_name(name: &str) -> bool {
    let name = normalized(name);
    let has_secret_ending = SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending)) && !name.ends_with("bypass");
    name.ends_with("key") || has_secret_ending
}

/// Whether a field of a config holds a credential. Its parent may be a part of its name, as in `api: {key: abc}`.
fn is_secret_field(parent: &str, name: &str) -> bool {
    let whole = normalized(parent) + &normalized(name);
    let Some(kind) = whole.strip_suffix("key") else { return is_secret_name(&whole) };
    // In a list of headers, the field `key` holds a header's name.
    let is_header = parent.ends_with("headers") && name != "key";
    is_header || KEY_KINDS.iter().any(|each| kind.ends_with(each))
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
            "bearertokenauth: {tokens: [abc]}",
            "datasource: 'u:pw@tcp(h:3306)/db'",
            "{env: [{name: DD, value: abc}], config: {api: {key: '${env:DD}'}}}",
            "env: [{name: OTEL_EXPORTER_OTLP_HEADERS, value: 'Authorization=Bearer abc'}]",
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
            "processors: {redaction: {blocked_values: ['password=[^&]+']}}",
            "datasource: 'host=h password=${env:P} sslmode=disable'",
            "htpasswd: {inline: 'otel:${env:P}'}",
            "podAnnotations: {checksum/secret: abc}",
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
