//! Reads a list up to a given namespace, so that several lists can be walked side by side.

use binnacle_daemon::api::{Api, Error, Pages, list_order, namespace_of};
use serde_json::value::RawValue;

use crate::cluster::parents::unless_unavailable;
use crate::manifests::workload::WorkloadKind;

/// Some objects of a list, as text.
pub type Page = Vec<Box<RawValue>>;

/// A list of pods or workloads that is being read. It holds at most one page.
pub struct Listing<'a> {
    pages: Pages<'a>,
    unread: Page,
    /// Whether a missing CRD or right makes it empty.
    is_optional: bool,
}

impl<'a> Listing<'a> {
    /// Lists the collection at `path`. The field selector may be empty.
    pub fn new(api: &'a Api, path: String, field_selector: &str) -> Self {
        Self { pages: api.pages(path, field_selector), unread: Page::new(), is_optional: false }
    }

    /// Lists the workloads of a kind in a namespace, or in all if its name is empty.
    pub fn of_kind(api: &'a Api, kind: &WorkloadKind, namespace: &str) -> Self {
        Self { is_optional: kind.is_custom(), ..Self::new(api, kind.resource.path(namespace, ""), "") }
    }

    /// Narrows the list to the objects that a label selector matches.
    pub fn labelled(self, labels: &str) -> Self {
        Self { pages: self.pages.labelled(labels), ..self }
    }

    /// Takes some of the next objects that come before a namespace, or with `None` before the end of the list.
    /// It returns `None` once there are no more such objects.
    pub async fn take_before(&mut self, namespace: Option<&str>) -> Result<Option<Page>, Error> {
        while self.unread.is_empty() {
            let page = self.pages.next().await;
            let page = if self.is_optional { unless_unavailable(page)?.flatten() } else { page? };
            let Some(page) = page else { return Ok(None) };
            self.unread = page;
        }
        let count = match namespace {
            Some(end) => self.unread.partition_point(|object| list_order(&namespace_of(object.get()), end).is_lt()),
            None => self.unread.len(),
        };
        if count == 0 {
            return Ok(None);
        }
        Ok(Some(self.unread.drain(..count).collect()))
    }
}
