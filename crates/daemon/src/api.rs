//! Requests to the API server, with objects as plain JSON and a timeout on each request.
//!
//! Requests are addressed by path. [`Resource::path`] builds one, to which a caller may add a subresource.
//!
//! [`Api`] is defined in `handle`, which reads single objects. `list`, `write` and `queries` add its other methods.

mod error;
mod handle;
mod kubeconfig;
mod list;
mod metadata;
mod pager;
mod queries;
mod resource;
mod write;

pub use self::error::Error;
pub use self::handle::Api;
pub use self::kubeconfig::{load_config, load_config_with};
pub use self::list::{PAGE_SIZE, Pages, list_order};
pub use self::metadata::{metadata_of, namespace_of};
pub(crate) use self::pager::Pager;
pub use self::resource::{Resource, api_group, encode};
pub use self::write::{Deletion, MANAGER};

#[cfg(test)]
mod tests;
