//! What `discover` says of one container.

use binnacle_api::inventory::Runtime;
use binnacle_api::inventory::workload::Workload;
use binnacle_api::{Language, Reason};
use binnacle_plan::Settings;
use binnacle_plan::inventory::Variant;
use binnacle_plan::pod::facts::{Inventory, Sought};
use binnacle_plan::pod::{Basis, Sighting, fit};
use serde::Serialize;

/// The headings of the table.
pub const HEADINGS: [&str; 8] =
    ["NAMESPACE", "WORKLOAD", "CONTAINER", "RUNTIME", "VERSION", "OTHER-AGENT", "INSTRUMENTABLE", "DETAIL"];

/// One container of a workload, with one image and command. Users' programs parse these: add fields, never rename them.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub namespace: String,
    kind: String,
    workload: String,
    container: String,
    image: String,
    runtime: Option<Runtime>,
    executable: Option<String>,
    other_agent: Option<String>,
    /// Why the finding is taken to hold for this container.
    basis: Option<Basis>,
    /// `None` until it has been seen.
    pub instrumentable: Option<bool>,
    /// The agent that `languages: [auto]` gives it.
    injection: Option<Language>,
    /// The code for why it gets none.
    reason: Option<&'static str>,
    detail: String,
}

impl Row {
    /// Looks up a container in its namespace's inventory.
    pub fn new(
        namespace: &str,
        workload: &Workload,
        variant: &Variant,
        inventory: &Inventory,
        settings: &Settings,
    ) -> Self {
        let unseen = Self {
            namespace: namespace.into(),
            kind: workload.kind.clone(),
            workload: workload.name.clone(),
            container: variant.container.clone(),
            image: variant.image.clone(),
            reason: Some(Reason::NotSeen.code()),
            detail: "not seen yet; it must run on a node that has the agent".into(),
            ..Self::default()
        };
        let sought = Sought {
            workload_kind: &workload.kind,
            workload_name: &workload.name,
            container: &variant.container,
            image: &variant.image,
            command: &variant.command,
        };
        match inventory.find(&sought) {
            Some(sighting) => unseen.with(sighting, settings),
            None => unseen,
        }
    }

    fn with(self, Sighting { basis, finding, image, .. }: Sighting, settings: &Settings) -> Self {
        let fit = fit(&finding, settings);
        let why_not = fit.as_ref().err();
        let mut details = Vec::from_iter(why_not.map(|refusal| refusal.message.clone()));
        if basis == Basis::Presumed {
            details.push(format!("not seen yet, but presumed from an earlier run, of image {image}"));
        }
        Self {
            runtime: Some(finding.runtime),
            executable: Some(finding.executable),
            other_agent: finding.other_agent,
            basis: Some(basis),
            instrumentable: Some(fit.is_ok()),
            reason: why_not.map(|refusal| refusal.reason.code()),
            injection: fit.ok(),
            detail: details.join("; "),
            ..self
        }
    }

    /// The cells of its line in the table.
    pub fn cells(&self) -> [String; HEADINGS.len()] {
        let or_dash = |text: Option<&str>| text.unwrap_or("-").to_owned();
        let answer = match self.instrumentable {
            Some(true) => "yes",
            Some(false) => "no",
            None => "unknown",
        };
        [
            self.namespace.clone(),
            format!("{}/{}", self.kind.to_lowercase(), self.workload),
            self.container.clone(),
            or_dash(self.runtime.as_ref().map(|runtime| runtime.language.name())),
            or_dash(self.runtime.as_ref().and_then(|runtime| runtime.version.as_deref())),
            or_dash(self.other_agent.as_deref()),
            answer.into(),
            self.detail.clone(),
        ]
    }
}
