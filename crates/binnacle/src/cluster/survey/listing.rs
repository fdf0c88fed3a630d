//! A list that is read up to a namespace at a time. The API server pages in the order of its keys, `NAMESPACE/NAME`.

use binnacle_daemon::api::{Api, Error, Pages};
use binnacle_plan::pod::PodJson;
use serde_json::value::RawValue;

pub type Page = Vec<Box<RawValue>>;

pub struct Listing<'a> {
    pages: Pages<'a>,
    unread: Page,
}

/// Of a pod or a workload.
pub fn namespace_of(object: &RawValue) -> String {
    serde_json::from_str(object.get())
        .map_or(String::new(), |object: PodJson<'_>| object.metadata.namespace.to_string())
}

impl<'a> Listing<'a> {
    pub fn new(api: &'a Api, path: String, fields: &str) -> Self {
        Self { pages: api.pages(path, fields), unread: Page::new() }
    }

    /// Some of the next objects, if any come before the namespace. Without one, until the list ends.
    pub async fn take_before(&mut self, namespace: Option<&str>) -> Result<Option<Page>, Error> {
        while self.unread.is_empty() {
            let Some(page) = self.pages.next().await? else { return Ok(None) };
            self.unread = page;
        }
        let end = namespace.map(|name| format!("{name}/"));
        let count =
            self.unread.partition_point(|object| end.as_ref().is_none_or(|end| namespace_of(object) + "/" < *end));
        Ok((count > 0).then(|| self.unread.drain(..count).collect()))
    }
}
