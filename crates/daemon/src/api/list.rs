//! Listing a collection, whole or a page at a time.

use std::cmp::Ordering;

use http::Method;
use kube::api::ListParams;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Api;
use super::error::{Error, none_if_not_found};
use super::handle::request_name;
use super::pager::Pager;

/// Objects in a page. It is small because a page is in memory several times over while it is read.
pub const PAGE_SIZE: u32 = 100;

impl Api {
    /// Lists the objects that match a label selector, which may be empty. A kind that is not installed has none.
    pub async fn list(&self, path: &str, labels: &str) -> Result<Vec<Value>, Error> {
        self.pages(path.into(), "").labelled(labels).collect().await
    }

    /// Lists all objects as [`Api::list`] does, but leaves each as unparsed text.
    pub async fn list_text(&self, path: &str) -> Result<Vec<Box<RawValue>>, Error> {
        self.pages(path.into(), "").collect().await
    }

    /// Starts to list the objects that match a field selector, which may be empty.
    pub fn pages(&self, path: String, fields: &str) -> Pages<'_> {
        let parameters = ListParams::default().limit(PAGE_SIZE).fields(fields);
        Pages { api: self, pager: Pager::new(path, parameters) }
    }
}

/// A list that is read a page at a time, so that a large collection is never in memory at once.
pub struct Pages<'a> {
    api: &'a Api,
    pager: Pager,
}

impl Pages<'_> {
    /// Narrows the list to the objects that a label selector also matches.
    pub fn labelled(mut self, labels: &str) -> Self {
        self.pager.parameters.label_selector = Some(labels.into());
        self
    }

    /// Asks for so many objects in a page, for a kind whose objects can be very large.
    pub fn of_size(mut self, objects: u32) -> Self {
        self.pager.parameters.limit = Some(objects);
        self
    }

    /// Asks for only the metadata of each object.
    pub fn metadata_only(mut self) -> Self {
        self.pager.metadata_only = true;
        self
    }

    /// Fetches the next page, with each object as unparsed text. Returns `None` after the last page.
    pub async fn next(&mut self) -> Result<Option<Vec<Box<RawValue>>>, Error> {
        self.next_as().await
    }

    async fn next_as<T: DeserializeOwned>(&mut self) -> Result<Option<Vec<T>>, Error> {
        let response = tokio::time::timeout(self.api.timeout, self.pager.next(&self.api.client)).await;
        let name = || request_name(&Method::GET, self.pager.path());
        match response {
            Ok(page) => page.map_err(|error| Error::from_kube(name(), error)),
            Err(_) => Err(Error::timed_out(name(), self.api.timeout)),
        }
    }

    async fn collect<T: DeserializeOwned>(mut self) -> Result<Vec<T>, Error> {
        let mut objects = Vec::new();
        while let Some(page) = none_if_not_found(self.next_as().await)?.flatten() {
            objects.extend(page);
        }
        Ok(objects)
    }
}

/// Compares namespaces as the API server does. It lists by the key `NAMESPACE/NAME`, so `a-b` comes before `a`.
pub fn list_order(left: &str, right: &str) -> Ordering {
    left.bytes().chain([b'/']).cmp(right.bytes().chain([b'/']))
}
