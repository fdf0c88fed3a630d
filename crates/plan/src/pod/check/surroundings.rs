//! The pod as an injection leaves it, indexed by name.

use std::collections::{HashMap, HashSet};

use binnacle_api::json::Lenient;
use serde_json::Value;

use crate::KubeVersion;
use crate::pod::gather::{Context, OwnVolume};
use crate::pod::model::{Draft, Pod};

/// All that an added part may refer to or conflict with.
pub struct Surroundings<'s> {
    /// The pod as it came.
    pub pod: &'s Pod<'s>,
    /// The pod with the injection.
    pub draft: &'s Draft<'s>,
    /// The cluster's version.
    pub version: KubeVersion,
    /// The names of all containers.
    pub containers: HashSet<&'s str>,
    /// All volumes, by name.
    pub volumes: HashMap<&'s str, Volume<'s>>,
}

impl<'s> Surroundings<'s> {
    /// Indexes a draft.
    pub fn of(context: &'s Context<'s>, draft: &'s Draft<'s>) -> Self {
        let own = context.volumes.iter().map(|(name, volume)| (*name, Volume::Own(*volume)));
        let added = draft.added_volumes.iter().map(|volume| (volume["name"].text(), Volume::Added(volume)));
        Self {
            pod: context.pod,
            draft,
            version: context.settings.kube_version,
            containers: draft.all_containers().map(|container| &*container.name).collect(),
            volumes: own.chain(added).collect(),
        }
    }
}

/// A volume of the pod.
pub enum Volume<'s> {
    /// One that the pod has without any injection. Its JSON is parsed only if its source matters.
    Own(OwnVolume<'s>),
    /// One that an injection adds.
    Added(&'s Value),
}

impl Volume<'_> {
    /// The key of its source, such as `emptyDir`.
    pub fn source(&self) -> String {
        let key_of = |volume: &Value| {
            let source = volume.fields().find(|(key, source)| *key != "name" && !source.is_null());
            source.map_or("emptyDir", |(key, _)| key).to_owned()
        };
        match self {
            Self::Own(OwnVolume::Written(json)) => key_of(&serde_json::from_str(json.get()).unwrap_or_default()),
            Self::Own(OwnVolume::FromClaimTemplate) => "persistentVolumeClaim".into(),
            Self::Added(volume) => key_of(volume),
        }
    }
}
