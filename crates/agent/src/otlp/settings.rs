//! The standard `OTEL_EXPORTER_OTLP_*` variables. One with `PROFILES_` in its name wins over the general one.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use binnacle_profile::Attributes;
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use percent_encoding::percent_decode_str;

const GRPC_PATH: &str = "/opentelemetry.proto.collector.profiles.v1development.ProfilesService/Export";
const HTTP_PATH: &str = "/v1development/profiles";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// What a timeout of 0 stands for. The specification means no limit by it, but every request here has one.
const UNLIMITED_TIMEOUT: Duration = Duration::from_secs(300);

/// Where profiles are sent, and how.
pub struct Settings {
    /// The whole URL to post to, with the path of the profiles service.
    pub url: Uri,
    /// The protocol that the endpoint speaks.
    pub protocol: Protocol,
    /// The compression of a request's body.
    pub compression: Compression,
    /// The headers to add to every request. They may hold credentials.
    pub headers: HeaderMap,
    /// The limit on one attempt.
    pub timeout: Duration,
    /// The file of the certificate authorities to trust in place of the system's.
    pub authority_file: Option<String>,
    /// The files of the certificate to present.
    pub client_files: Option<ClientFiles>,
    /// The attributes in `OTEL_RESOURCE_ATTRIBUTES`.
    pub resource: Attributes,
}

/// The protocols of OTLP that the agent speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    HttpProtobuf,
    Grpc,
}

/// How a request's body is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
}

/// The paths of a client certificate and its key.
pub struct ClientFiles {
    /// The certificate chain, in PEM.
    pub certificate: String,
    /// The private key, in PEM.
    pub key: String,
}

impl Settings {
    /// Reads the settings from the environment. Gives `None` if no endpoint is set.
    pub fn from_env() -> Result<Option<Self>> {
        Self::read(|name| std::env::var(name).ok())
    }

    fn read(lookup: impl Fn(&str) -> Option<String>) -> Result<Option<Self>> {
        let env = Environment { lookup: &lookup };
        let protocol = env.choice("PROTOCOL", ("http/protobuf", Protocol::HttpProtobuf), ("grpc", Protocol::Grpc))?;
        let is_insecure = env.choice("INSECURE", ("false", false), ("true", true))?;
        let Some(endpoint) = env.find("ENDPOINT") else { return Ok(None) };
        let url = export_url(&endpoint, protocol, is_insecure).context(endpoint.name)?;

        let client_files = match (env.text("CLIENT_CERTIFICATE"), env.text("CLIENT_KEY")) {
            (Some(certificate), Some(key)) => Some(ClientFiles { certificate, key }),
            (None, None) => None,
            _ => bail!("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY go together"),
        };
        let timeout = env.parse("TIMEOUT", parse_timeout)?.unwrap_or(DEFAULT_TIMEOUT);
        let resource = lookup("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default();
        let resource = parse_pairs(&resource).context("OTEL_RESOURCE_ATTRIBUTES")?;
        Ok(Some(Self {
            url,
            protocol,
            compression: env.choice("COMPRESSION", ("none", Compression::None), ("gzip", Compression::Gzip))?,
            headers: env.parse("HEADERS", parse_headers)?.unwrap_or_default(),
            timeout,
            authority_file: env.text("CERTIFICATE"),
            client_files,
            resource: resource.into_iter().collect(),
        }))
    }
}

/// Finds settings by the end of their variables' names, such as `TIMEOUT`.
struct Environment<'a> {
    lookup: &'a dyn Fn(&str) -> Option<String>,
}

/// A variable that is set and not blank.
struct Variable {
    name: String,
    value: String,
    /// Whether it is the one for profiles, and not the one for all signals.
    is_for_profiles: bool,
}

impl Environment<'_> {
    fn find(&self, setting: &str) -> Option<Variable> {
        for (signal, is_for_profiles) in [("PROFILES_", true), ("", false)] {
            let name = format!("OTEL_EXPORTER_OTLP_{signal}{setting}");
            let value = (self.lookup)(&name).unwrap_or_default().trim().to_owned();
            if !value.is_empty() {
                return Some(Variable { name, value, is_for_profiles });
            }
        }
        None
    }

    fn text(&self, setting: &str) -> Option<String> {
        self.find(setting).map(|variable| variable.value)
    }

    /// Parses a setting if it is set. An error names the variable.
    fn parse<T>(&self, setting: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        let Some(variable) = self.find(setting) else { return Ok(None) };
        parse(&variable.value).context(variable.name).map(Some)
    }

    /// Reads a setting that is one of two words, in any case.
    fn choice<T: Copy>(
        &self,
        setting: &str,
        (default_word, default): (&str, T),
        (other_word, other): (&str, T),
    ) -> Result<T> {
        let chosen = self.parse(setting, |text| match text.to_lowercase() {
            word if word == default_word => Ok(default),
            word if word == other_word => Ok(other),
            _ => bail!("{text:?} is neither {default_word} nor {other_word}"),
        })?;
        Ok(chosen.unwrap_or(default))
    }
}

/// The URL to post to, by the specification's rules for an endpoint.
fn export_url(endpoint: &Variable, protocol: Protocol, is_insecure: bool) -> Result<Uri> {
    let text = &endpoint.value;
    let given: Uri = if text.contains("://") {
        text.parse()?
    } else {
        ensure!(protocol == Protocol::Grpc, "it must start with http:// or https://");
        let scheme = if is_insecure { "http" } else { "https" };
        format!("{scheme}://{text}").parse()?
    };
    let (Some(scheme @ ("http" | "https")), Some(authority)) = (given.scheme_str(), given.authority()) else {
        bail!("it is not an http or https URL");
    };
    ensure!(!authority.as_str().contains('@'), "credentials belong in OTEL_EXPORTER_OTLP_HEADERS");

    let path = match protocol {
        Protocol::Grpc => GRPC_PATH.to_owned(),
        Protocol::HttpProtobuf if endpoint.is_for_profiles => return Ok(given),
        Protocol::HttpProtobuf => format!("{}{HTTP_PATH}", given.path().trim_end_matches('/')),
    };
    Ok(format!("{scheme}://{authority}{path}").parse()?)
}

fn parse_timeout(text: &str) -> Result<Duration> {
    match text.parse::<u32>().context("it is not a number of milliseconds")? {
        0 => Ok(UNLIMITED_TIMEOUT),
        milliseconds => Ok(Duration::from_millis(milliseconds.into())),
    }
}

fn parse_headers(text: &str) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in parse_pairs(text)? {
        let header: HeaderName = name.parse().context("a header's name is not valid")?;
        let value: HeaderValue = value.parse().with_context(|| format!("the value of {name} is not valid"))?;
        headers.append(header, value);
    }
    Ok(headers)
}

/// Parses `key=value,key=value` with percent-encoded values. An error never shows a value, which may be a credential.
fn parse_pairs(text: &str) -> Result<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    for (number, item) in (1..).zip(text.split(',')) {
        if item.trim().is_empty() {
            continue;
        }
        let (key, value) = item.split_once('=').with_context(|| format!("item {number} is not key=value"))?;
        let value = percent_decode_str(value.trim()).decode_utf8_lossy();
        pairs.push((key.trim().to_owned(), value.into_owned()));
    }
    Ok(pairs)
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
    fn a_timeout_is_in_milliseconds_and_always_has_a_limit() {
        for (variables, milliseconds) in [
            ("TIMEOUT=", 10_000),
            ("TIMEOUT=250", 250),
            ("TIMEOUT=250 PROFILES_TIMEOUT=7", 7),
            ("TIMEOUT=250 PROFILES_TIMEOUT=", 250),
            ("TIMEOUT=0", 300_000),
        ] {
            let settings = read(&format!("ENDPOINT=http://c {variables}")).unwrap().unwrap();
            assert_eq!(settings.timeout, Duration::from_millis(milliseconds), "{variables}");
        }
    }

    #[test]
    fn a_mistake_names_its_variable_and_no_credential() {
        for (variables, named) in [
            ("PROTOCOL=http/json", "OTLP_PROTOCOL"),
            ("TIMEOUT=5s", "OTLP_TIMEOUT"),
            ("HEADERS=secret", "OTLP_HEADERS: item 1"),
            ("HEADERS=a=secret%0A", "OTLP_HEADERS: the value of a is not valid"),
            ("COMPRESSION=zstd", r#"OTLP_COMPRESSION: "zstd" is neither none nor gzip"#),
            ("CLIENT_KEY=key.pem", "OTLP_CLIENT_KEY go together"),
            ("PROFILES_ENDPOINT=c:4318", "OTLP_PROFILES_ENDPOINT: it must start with http://"),
            ("PROFILES_ENDPOINT=ftp://c", "OTLP_PROFILES_ENDPOINT: it is not an http or https URL"),
            ("PROFILES_ENDPOINT=http://user:secret@c", "OTLP_PROFILES_ENDPOINT: credentials belong in"),
        ] {
            let error = format!("{:#}", read(&format!("ENDPOINT=http://c {variables}")).err().unwrap());
            assert!(error.contains(named) && !error.contains("secret"), "{error}");
        }
    }
}
