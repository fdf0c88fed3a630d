//! The servers of the health extensions.

use serde_json::Value;

use super::config::{Component, Role};
use super::listeners::HEALTH_CHECK_PORT;

const GRPC_PORT: u16 = 13132;

/// The kinds of server that a health extension can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServerKind {
    /// The HTTP server of the first version, which the extension's own settings configure.
    Legacy,
    /// The server under `http`.
    Http,
    /// The server under `grpc`.
    Grpc,
}

impl ServerKind {
    /// The port that it opens if its settings name none.
    pub fn default_port(self) -> u16 {
        match self {
            Self::Legacy | Self::Http => HEALTH_CHECK_PORT,
            Self::Grpc => GRPC_PORT,
        }
    }

    /// The JSON pointer to its settings, from those of the extension.
    pub fn pointer(self) -> &'static str {
        match self {
            Self::Legacy => "",
            Self::Http => "/http",
            Self::Grpc => "/grpc",
        }
    }
}

/// One server of a health extension.
pub struct Server<'a> {
    /// Which server it is.
    pub kind: ServerKind,
    /// Its own settings.
    pub settings: &'a Value,
}

/// The servers of a component, which are none unless it is a health extension.
pub fn servers<'a>(component: &Component<'a>) -> Vec<Server<'a>> {
    let settings = component.settings;
    let mut nested = Vec::new();
    for (key, kind) in [("http", ServerKind::Http), ("grpc", ServerKind::Grpc)] {
        if let Some(settings) = settings.get(key) {
            nested.push(Server { kind, settings });
        }
    }
    match (component.role, component.kind()) {
        (Role::Extension, "healthcheckv2") if settings["use_v2"] == true => nested,
        (Role::Extension, "health_check") if !nested.is_empty() => nested,
        (Role::Extension, "health_check" | "healthcheckv2") => vec![Server { kind: ServerKind::Legacy, settings }],
        _ => Vec::new(),
    }
}
