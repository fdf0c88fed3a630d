//! The standard `OTEL_EXPORTER_OTLP_*` variables. One with `PROFILES_` in its name wins over the general one.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use binnacle_profile::Attributes;
use http::{HeaderMap, HeaderName, HeaderValue, Uri};

const GRPC_PATH: &str = "/opentelemetry.proto.collector.profiles.v1development.ProfilesService/Export";
const HTTP_PATH: &str = "/v1development/profiles";

pub struct Settings {
    pub url: Uri,
    pub is_grpc: bool,
    pub gzip: bool,
    pub headers: HeaderMap,
    pub timeout: Duration,
    /// Files.
    pub authority: Option<String>,
    pub client: Option<(String, String)>,
    pub resource: Attributes,
}

/// `key=value,key=value`, percent-encoded. An error never shows a value, which may be a credential.
fn pairs(text: &str) -> Result<Vec<(String, String)>> {
    let pair = |(item, number): (&str, usize)| {
        let (key, value) = item.split_once('=').with_context(|| format!("item {number} is not key=value"))?;
        Ok((key.trim().into(), percent_encoding::percent_decode_str(value.trim()).decode_utf8_lossy().into()))
    };
    text.split(',').zip(1..).filter(|(item, _)| !item.trim().is_empty()).map(pair).collect()
}

fn header((name, value): (String, String)) -> Result<(HeaderName, HeaderValue)> {
    Ok((
        name.parse().context("a header's name is not valid")?,
        value.parse().with_context(|| format!("the value of {name} is not valid"))?,
    ))
}

struct Variables<F>(F);

impl<F: Fn(&str) -> Option<String>> Variables<F> {
    fn parsed<T>(&self, setting: &str, parse: impl FnOnce(&str, bool) -> Result<T>) -> Result<Option<T>> {
        let names =
            ["PROFILES_", ""].map(|signal| (format!("OTEL_EXPORTER_OTLP_{signal}{setting}"), signal.is_empty()));
        let found = names.into_iter().find_map(|(name, is_general)| {
            Some((self.0(&name).filter(|text| !text.trim().is_empty())?, name, is_general))
        });
        found.map(|(text, name, is_general)| parse(text.trim(), is_general).context(name)).transpose()
    }

    fn switch(&self, setting: &str, [off, on]: [&str; 2]) -> Result<bool> {
        let parse = |text: &str, _| match text.to_lowercase() {
            lower if lower == on || lower == off => Ok(lower == on),
            _ => bail!("{text:?} is neither {off} nor {on}"),
        };
        Ok(self.parsed(setting, parse)?.unwrap_or(false))
    }
}

impl Settings {
    /// `None` if no endpoint is set.
    pub fn from_env() -> Result<Option<Self>> {
        Self::read(|name| std::env::var(name).ok())
    }

    fn read(env: impl Fn(&str) -> Option<String>) -> Result<Option<Self>> {
        let variables = Variables(env);
        let (is_grpc, is_insecure) = (
            variables.switch("PROTOCOL", ["http/protobuf", "grpc"])?,
            variables.switch("INSECURE", ["false", "true"])?,
        );
        let url = variables.parsed("ENDPOINT", |text, is_general| {
            ensure!(is_grpc || text.contains("://"), "it must start with http:// or https://");
            let scheme = if text.contains("://") {
                ""
            } else if is_insecure {
                "http://"
            } else {
                "https://"
            };
            let given: Uri = format!("{scheme}{text}").parse()?;
            let origin = given.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https")).zip(given.authority());
            let (scheme, authority) = origin.context("it is not an http or https URL")?;
            ensure!(!authority.as_str().contains('@'), "credentials belong in OTEL_EXPORTER_OTLP_HEADERS");
            Ok(match (is_grpc, is_general) {
                (true, _) => format!("{scheme}://{authority}{GRPC_PATH}").parse()?,
                (false, true) => {
                    format!("{scheme}://{authority}{}{HTTP_PATH}", given.path().trim_end_matches('/')).parse()?
                }
                (false, false) => given,
            })
        })?;
        let Some(url) = url else { return Ok(None) };
        let file = |setting| variables.parsed(setting, |text, _| Ok(text.to_owned()));
        let client = match (file("CLIENT_CERTIFICATE")?, file("CLIENT_KEY")?) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => bail!("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY go together"),
        };
        let milliseconds =
            variables.parsed("TIMEOUT", |text, _| text.parse::<u32>().context("it is not a number of milliseconds"))?;
        let resource =
            pairs(&variables.0("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default()).context("OTEL_RESOURCE_ATTRIBUTES")?;
        Ok(Some(Self {
            url,
            is_grpc,
            gzip: variables.switch("COMPRESSION", ["none", "gzip"])?,
            headers: variables
                .parsed("HEADERS", |text, _| pairs(text)?.into_iter().map(header).collect())?
                .unwrap_or_default(),
            // 0 means no limit, and every request has one.
            timeout: milliseconds.map_or(Duration::from_secs(10), |time| {
                Duration::from_millis(if time == 0 { 300_000 } else { time.into() })
            }),
            authority: file("CERTIFICATE")?,
            client,
            resource: resource.into_iter().collect(),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &str) -> Result<Option<Settings>> {
        let find = |name: &str| {
            variables
                .split(' ')
                .find_map(|each| each.strip_prefix(name.strip_prefix("OTEL_EXPORTER_OTLP_")?)?.strip_prefix('='))
        };
        Settings::read(|name| find(name).map(Into::into))
    }

    #[test]
    fn the_url_follows_the_specification() {
        for (variables, url) in [
            ("ENDPOINT=http://c:4318/base/", format!("http://c:4318/base{HTTP_PATH}")),
            ("ENDPOINT=http://c PROFILES_ENDPOINT=https://d/own", "https://d/own".into()),
            ("ENDPOINT=c:4317 PROTOCOL=grpc", format!("https://c:4317{GRPC_PATH}")),
            ("ENDPOINT=c:4317 PROFILES_PROTOCOL=grpc INSECURE=TRUE", format!("http://c:4317{GRPC_PATH}")),
        ] {
            assert_eq!(read(variables).unwrap().unwrap().url.to_string(), url);
        }
        assert!(read("ENDPOINT=").unwrap().is_none());
        assert_eq!(read("ENDPOINT=http://c HEADERS=a=b%20c=,d=e").unwrap().unwrap().headers["a"], "b c=");
    }

    #[test]
    fn a_slip_names_its_variable_and_no_credential() {
        for (variables, named) in [
            ("PROTOCOL=http/json", "OTLP_PROTOCOL"),
            ("TIMEOUT=5s", "OTLP_TIMEOUT"),
            ("HEADERS=secret", "OTLP_HEADERS: item 1"),
        ] {
            let error = format!("{:#}", read(&format!("ENDPOINT=http://c {variables}")).err().unwrap());
            assert!(error.contains(named) && !error.contains("secret"), "{error}");
        }
    }
}
