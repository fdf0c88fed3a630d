//! The OpenTelemetry settings that a process's agent obeys.

use binnacle_api::preload::DEFAULT_PREFIX;
use binnacle_linux::runtime::Launch;

/// The settings of one process. An empty value counts as unset.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub launch: &'a Launch,
    /// Whether the values that the preload library offers count. It applies none where it stands down.
    pub takes_offers: bool,
}

impl<'a> Settings<'a> {
    /// A setting, by the name of its variable.
    pub fn get(self, name: &str) -> Option<&'a str> {
        self.first_of(&[name])
    }

    /// Whether a setting has a value, in any case.
    pub fn is(self, name: &str, value: &str) -> bool {
        self.get(name).is_some_and(|actual| actual.eq_ignore_ascii_case(value))
    }

    /// The endpoint of a signal, such as `TRACES`.
    pub fn url_of(self, signal: &str) -> Option<&'a str> {
        self.first_of(&[&format!("OTEL_EXPORTER_OTLP_{signal}_ENDPOINT"), "OTEL_EXPORTER_OTLP_ENDPOINT"])
    }

    /// As in the library's `defaults.c`, any value of the application's goes before those that are offered.
    fn first_of(self, names: &[&str]) -> Option<&'a str> {
        names.iter().find_map(|name| self.own(name)).or_else(|| names.iter().find_map(|name| self.offered(name)))
    }

    fn own(self, name: &str) -> Option<&'a str> {
        let as_property = self.launch.java_property(&name.to_ascii_lowercase().replace('_', "."));
        Some(as_property.unwrap_or_else(|| self.launch.variable(name))).filter(|value| !value.is_empty())
    }

    fn offered(self, name: &str) -> Option<&'a str> {
        Some(self.launch.variable(&format!("{DEFAULT_PREFIX}{name}")))
            .filter(|value| self.takes_offers && !value.is_empty())
    }
}
