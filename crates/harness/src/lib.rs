//! Real programs for tests: a throwaway control plane on loopback, operators beside it, and a runner for cases.

pub mod bench;
pub mod cases;
mod cluster;
mod control_plane;
pub mod demo;
mod kubectl;
mod made_up_node;
pub mod node;
mod operator;
mod process;
mod ready;
mod usage;
mod wait;

pub use self::cluster::{Cluster, objects};
pub use self::control_plane::ControlPlane;
pub use self::made_up_node::MadeUpNode;
pub use self::operator::Operator;
pub use self::ready::ReadyMarker;
pub use self::usage::Usage;
pub use self::wait::eventually;
