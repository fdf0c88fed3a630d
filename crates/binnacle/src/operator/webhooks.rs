//! The webhooks' server. A [`Router`] gives each request to the handler of its path, along with the shared [`State`].

mod pod;
mod policy;
mod probes;
mod reinvocation;
mod review;
mod route;
mod router;
mod size;
mod state;
mod teams;

pub use self::probes::Probes;
pub use self::review::{Reply, Review};
pub use self::route::Phase;
pub use self::router::Router;
pub use self::size::{check_size, check_stored_size};
pub use self::state::State;
