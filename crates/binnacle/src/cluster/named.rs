//! A workload as a user names it: in kubectl's words, or as `status` prints it.

use std::fmt;

use anyhow::{Result, bail, ensure};
use binnacle_plan::fleet::WorkloadId;
use binnacle_plan::pod::Owner;
use binnacle_plan::pod::facts::Chain;

use crate::manifests::workload::WorkloadKind;

/// `KIND/NAME`, for a kind that binnacle need not know.
pub struct Named {
    /// The kind as the user wrote it.
    word: String,
    /// That kind, if it is known to have a pod template.
    pub kind: Option<&'static WorkloadKind>,
    pub name: String,
}

impl Named {
    /// Parses `KIND/NAME`.
    pub fn parse(text: &str) -> Result<Self> {
        let Some((word, name)) = text.split_once('/').filter(|(word, name)| !word.is_empty() && !name.is_empty())
        else {
            bail!("{text} is not KIND/NAME, as in deployment/cart");
        };
        let kind = WorkloadKind::called(word);
        let named = Self { word: word.into(), kind, name: name.into() };
        ensure!(binnacle_plan::names::is_object_name(name), "{name:?} is not the name of a {}", named.kind_name());
        Ok(named)
    }

    /// The kind, for messages.
    pub fn kind_name(&self) -> &str {
        self.kind.map_or(&self.word, |kind| kind.name)
    }

    /// Whether it names a row.
    pub fn is_id(&self, id: &WorkloadId) -> bool {
        self.name == id.name && self.kind_name().eq_ignore_ascii_case(&id.kind)
    }

    /// Whether it names any owner of a chain.
    pub fn is_in(&self, chain: &Chain<'_>) -> bool {
        chain.owners().any(|owner| self.is_owner(owner))
    }

    fn is_owner(&self, owner: &Owner) -> bool {
        let spellings = [owner.workload_kind().into_owned(), format!("{}.{}", owner.kind, owner.group())];
        self.name == owner.name && spellings.iter().any(|kind| kind.eq_ignore_ascii_case(self.kind_name()))
    }
}

impl fmt::Display for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} named {}", self.kind_name(), self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_owner_is_named_by_its_kind_with_or_without_the_group() {
        for (text, api_version, kind, expected) in [
            ("ksvc/a", "serving.knative.dev/v1", "Service", true),
            ("database/a", "db.io/v1", "Database", true),
            ("database.db.io/a", "db.io/v1", "Database", true),
            ("database/b", "db.io/v1", "Database", false),
            ("statefulset/a", "apps.kruise.io/v1", "StatefulSet", false),
            ("statefulset.apps.kruise.io/a", "apps.kruise.io/v1", "StatefulSet", true),
        ] {
            assert_eq!(Named::parse(text).unwrap().is_owner(&Owner::named(api_version, kind, "a")), expected, "{text}");
        }
    }
}
