//! The other operator's custom resources, and the settings that they reveal.

use anyhow::Result;
use binnacle_api::crds::Kind;
use binnacle_api::json::Lenient;
use binnacle_api::{Language, Scope};
use binnacle_daemon::api::Api;
use binnacle_plan::Settings;
use binnacle_plan::collector::view::ResourceView;
use binnacle_plan::render::kinds;
use serde_json::Value;

use crate::options::{Values, setting};
use crate::well_known::{child_resource, custom_resource};

const RUNNING_DEFAULT: &str = "the running operator's default";

/// An object's kind, namespace and name, as findings name it.
pub fn title(object: &Value) -> String {
    let metadata = &object["metadata"];
    let id = format!("{}/{}", metadata["namespace"].text(), metadata["name"].text());
    format!("{} {}", object["kind"].text(), id.trim_start_matches('/'))
}

/// The custom resources in scope, of the kinds that binnacle has too.
pub struct Resources {
    /// Each resource with its kind.
    pub all: Vec<(Kind, Value)>,
}

impl Resources {
    /// Lists them.
    pub async fn read(api: &Api, scope: &Scope) -> Result<Self> {
        let mut all = Vec::new();
        for kind in Kind::ALL {
            for namespace in scope.watched().unwrap_or(vec![""]) {
                let listed = api.list(&custom_resource(kind).path(namespace, ""), "").await?;
                all.extend(listed.into_iter().map(|object| (kind, object)));
            }
        }
        Ok(Self { all })
    }

    /// Those of one kind.
    pub fn of_kind(&self, wanted: Kind) -> impl Iterator<Item = &Value> {
        self.all.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, object)| object)
    }

    /// Fills in the settings that the other operator has by default, where binnacle's defaults would differ.
    pub async fn pin_defaults(&self, api: &Api, values: &mut Values) -> Result<()> {
        let defaults = Settings::default();
        self.pin_workload_images(&defaults, values);
        self.pin_agent_images(&defaults, values);
        let roles = child_resource(kinds::CLUSTER_ROLE);
        let has_roles = !api.list(&roles.path("", ""), kinds::MANAGED).await?.is_empty();
        values.set_default(setting::CREATE_RBAC_PERMISSIONS, &has_roles.to_string(), "the cluster's roles");
        Ok(())
    }

    fn pin_workload_images(&self, defaults: &Settings, values: &mut Values) {
        for (kind, image_setting) in [
            (Kind::Collector, setting::COLLECTOR_IMAGE),
            (Kind::Allocator, setting::TARGET_ALLOCATOR_IMAGE),
            (Kind::Bridge, setting::OPERATOR_OPAMP_BRIDGE_IMAGE),
        ] {
            let resources = self.of_kind(kind).map(ResourceView);
            let mut with_default = resources.filter(|each| each.uses_default_image() && !each.is_unmanaged());
            let running = with_default.find_map(ResourceView::status_image);
            if let Some(image) = running.filter(|image| *image != defaults.default_image(kind)) {
                values.set_default(image_setting, image, RUNNING_DEFAULT);
            }
        }
    }

    /// The other operator notes its default agent images in annotations of each Instrumentation.
    fn pin_agent_images(&self, defaults: &Settings, values: &mut Values) {
        for language in Language::ALL {
            let Some(agent) = setting::agent(language) else { continue };
            let Some(default) = defaults.agent_images.get(&language) else { continue };
            let key = language.default_image_key();
            let noted = self.of_kind(Kind::Instrumentation).find_map(|each| ResourceView(each).annotation(&key));
            if let Some(image) = noted.filter(|image| image != default && !image.is_empty()) {
                values.set_default(agent.image, image, RUNNING_DEFAULT);
            }
        }
    }
}
