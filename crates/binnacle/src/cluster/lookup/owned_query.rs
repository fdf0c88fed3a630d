//! The planner's queries, and where the API answers them.

use binnacle_plan::pod::facts::{Kind, Query};

use crate::well_known::fact_resource;

/// A [`Query`] that owns its names, so that it can outlive the plan that asked it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OwnedQuery {
    /// The kind that is asked for.
    pub kind: Kind,
    namespace: String,
    /// `None` for all of the kind in the namespace.
    name: Option<String>,
}

impl OwnedQuery {
    /// Copies the names of a query.
    pub fn of(query: Query<'_>) -> Self {
        Self { kind: query.kind(), namespace: query.namespace().into(), name: query.name().map(Into::into) }
    }

    /// The query as the caches take it.
    pub fn borrowed(&self) -> Query<'_> {
        Query::of(self.kind, &self.namespace, self.name.as_deref())
    }

    /// Whether it asks for a list and not for one object.
    pub fn is_list(&self) -> bool {
        self.name.is_none()
    }

    /// The path of the object or list in the API.
    pub fn path(&self) -> String {
        fact_resource(self.kind).path(&self.namespace, self.name.as_deref().unwrap_or_default())
    }
}
