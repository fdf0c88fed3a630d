//! Which objects belong to an installation.

use binnacle_api::json::Lenient;
use serde_json::Value;

/// The names of the objects through which the API server calls an installation.
#[derive(Clone)]
pub struct Names {
    /// The name of both the mutating and the validating configuration.
    pub configuration: String,
    /// The operator's namespace.
    pub namespace: String,
    /// The webhooks' Service.
    pub service: String,
    /// The certificate's Secret. `None` if someone else issues the certificate and sets the configurations' bundles.
    pub secret: Option<String>,
    /// Whether the relay's APIService calls it too.
    pub has_api_service: bool,
}

impl Names {
    /// The host name that the API server expects in the certificate.
    pub fn host(&self) -> String {
        format!("{}.{}.svc", self.service, self.namespace)
    }

    /// Whether a webhook calls this installation.
    pub fn is_called_by(&self, webhook: &Value) -> bool {
        let service = &webhook["clientConfig"]["service"];
        service["namespace"] == self.namespace && service["name"] == self.service
    }

    /// The `clientConfig` of a configuration's first webhook that calls this installation.
    pub fn first_client<'a>(&self, configuration: Option<&'a Value>) -> Option<&'a Value> {
        let webhook = configuration?["webhooks"].items().iter().find(|webhook| self.is_called_by(webhook))?;
        Some(&webhook["clientConfig"])
    }
}

#[cfg(test)]
impl Names {
    /// An installation behind the Service `system/webhook`.
    pub fn example() -> Self {
        Self {
            configuration: "binnacle".into(),
            namespace: "system".into(),
            service: "webhook".into(),
            secret: None,
            has_api_service: false,
        }
    }
}
