use std::fmt;

use serde::{Deserialize, Serialize};

/// An agent that can be injected. The order is the order of injection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    Java,
    Nodejs,
    Python,
    Dotnet,
    Go,
    ApacheHttpd,
    Nginx,
    Sdk,
}

impl Language {
    pub const ALL: [Self; 8] =
        [Self::Java, Self::Nodejs, Self::Python, Self::Dotnet, Self::Go, Self::ApacheHttpd, Self::Nginx, Self::Sdk];

    /// As it is spelt in annotations and flags.
    pub fn name(self) -> &'static str {
        self.inject_key().trim_start_matches("instrumentation.opentelemetry.io/inject-")
    }

    pub fn inject_key(self) -> &'static str {
        match self {
            Self::Java => "instrumentation.opentelemetry.io/inject-java",
            Self::Nodejs => "instrumentation.opentelemetry.io/inject-nodejs",
            Self::Python => "instrumentation.opentelemetry.io/inject-python",
            Self::Dotnet => "instrumentation.opentelemetry.io/inject-dotnet",
            Self::Go => "instrumentation.opentelemetry.io/inject-go",
            Self::ApacheHttpd => "instrumentation.opentelemetry.io/inject-apache-httpd",
            Self::Nginx => "instrumentation.opentelemetry.io/inject-nginx",
            Self::Sdk => "instrumentation.opentelemetry.io/inject-sdk",
        }
    }

    pub fn marker_key(self) -> String {
        format!("{}{}", crate::keys::MARKER_PREFIX, self.name())
    }

    pub fn containers_key(self) -> &'static str {
        match self {
            Self::Java => "instrumentation.opentelemetry.io/java-container-names",
            Self::Nodejs => "instrumentation.opentelemetry.io/nodejs-container-names",
            Self::Python => "instrumentation.opentelemetry.io/python-container-names",
            Self::Dotnet => "instrumentation.opentelemetry.io/dotnet-container-names",
            Self::Go => "instrumentation.opentelemetry.io/go-container-names",
            Self::ApacheHttpd => "instrumentation.opentelemetry.io/apache-httpd-container-names",
            // Irregular upstream, and so in users' manifests.
            Self::Nginx => "instrumentation.opentelemetry.io/inject-nginx-container-names",
            Self::Sdk => "instrumentation.opentelemetry.io/sdk-container-names",
        }
    }

    /// Where the OpenTelemetry Operator noted, on an Instrumentation, the image that it wrote in as a default.
    pub fn default_image_key(self) -> String {
        format!("instrumentation.opentelemetry.io/default-auto-instrumentation-{}-image", self.name())
    }
}

/// Something that a pod can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Injection {
    Sidecar,
    #[serde(untagged)]
    Agent(Language),
}

impl Injection {
    pub fn all() -> impl Iterator<Item = Self> {
        std::iter::once(Self::Sidecar).chain(Language::ALL.map(Self::Agent))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sidecar => "sidecar",
            Self::Agent(language) => language.name(),
        }
    }

    /// The annotation that asks for it.
    pub fn key(self) -> &'static str {
        match self {
            Self::Sidecar => crate::keys::INJECT_SIDECAR,
            Self::Agent(language) => language.inject_key(),
        }
    }
}

impl fmt::Display for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
