//! Following a list's continue tokens. Both plain lists and watches page through this.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::api::ListParams;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The position in a list that is read a page at a time.
pub(crate) struct Pager {
    collection: kube::core::Request,
    /// The selectors and the page size, and between pages the continue token.
    pub parameters: ListParams,
    /// Whether to ask for only the metadata of each object.
    pub metadata_only: bool,
    is_finished: bool,
    resource_version: String,
}

#[derive(Deserialize)]
struct Page<T> {
    metadata: ListMeta,
    items: Option<Vec<T>>,
}

impl Pager {
    /// Starts before the first page of the collection at `path`.
    pub fn new(path: String, parameters: ListParams) -> Self {
        Self {
            collection: kube::core::Request::new(path),
            parameters,
            metadata_only: false,
            is_finished: false,
            resource_version: String::new(),
        }
    }

    /// The collection's path.
    pub fn path(&self) -> &str {
        &self.collection.url_path
    }

    /// The version of the collection that the pages show, from which a watch can go on.
    pub fn into_resource_version(self) -> String {
        self.resource_version
    }

    /// Fetches the next page, or returns `None` after the last. A request that fails or is cancelled ends the list.
    pub async fn next<T: DeserializeOwned>(&mut self, client: &kube::Client) -> kube::Result<Option<Vec<T>>> {
        if self.is_finished {
            return Ok(None);
        }
        self.is_finished = true;
        let request = if self.metadata_only {
            self.collection.list_metadata(&self.parameters)
        } else {
            self.collection.list(&self.parameters)
        };
        let page: Page<T> = client.request(request.map_err(kube::Error::BuildRequest)?).await?;
        self.parameters.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        self.is_finished = self.parameters.continue_token.is_none();
        self.resource_version = page.metadata.resource_version.unwrap_or_default();
        Ok(Some(page.items.unwrap_or_default()))
    }
}
