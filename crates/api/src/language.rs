//! What can be injected into a pod.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An agent that can be injected. The order is the order of injection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    // A doc comment on a variant would change the schema of the CRDs that list languages.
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
    /// Every language, in the order of injection.
    pub const ALL: [Self; 8] =
        [Self::Java, Self::Nodejs, Self::Python, Self::Dotnet, Self::Go, Self::ApacheHttpd, Self::Nginx, Self::Sdk];

    /// The name, as it is spelt in annotations and flags.
    pub fn name(self) -> &'static str {
        match self {
            Self::Java => "java",
            Self::Nodejs => "nodejs",
            Self::Python => "python",
            Self::Dotnet => "dotnet",
            Self::Go => "go",
            Self::ApacheHttpd => "apache-httpd",
            Self::Nginx => "nginx",
            Self::Sdk => "sdk",
        }
    }
}

/// Something that a pod can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Injection {
    /// A collector that runs as a sidecar.
    Sidecar,
    /// The agent that fits each container, which only a policy can ask for. It is never made: a container that gets an
    /// agent has a decision for that language, and one that gets none has a decision for this.
    Auto,
    /// A language's agent.
    #[serde(untagged)]
    Agent(Language),
}

impl Injection {
    /// Every injection that can be made, in the order in which they are.
    pub fn all() -> impl Iterator<Item = Self> {
        std::iter::once(Self::Sidecar).chain(Language::ALL.map(Self::Agent))
    }

    /// The name, as it is spelt in the status annotation and in messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sidecar => "sidecar",
            Self::Auto => "auto",
            Self::Agent(language) => language.name(),
        }
    }
}

impl fmt::Display for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The schema is derived from the enum, so it has every variant.
    #[test]
    fn all_lists_every_language_in_order_under_its_serialized_name() {
        assert_eq!(crate::schema::of::<Language>()["enum"], json!(Language::ALL.map(Language::name)));
    }
}
