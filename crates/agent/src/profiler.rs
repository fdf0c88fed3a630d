//! The agent's one [`Sampler`], to which each consumer of profiles subscribes.
//!
//! ```text
//! subscription A:  clock --> filter --> ring --+                           +--> recording A --> profiles
//!                                              +--> reader --> unwinder ---+
//! subscription B:  clock --> filter --> ring --+    (process table)        +--> recording B --> profiles
//! ```
//!
//! - A *subscription* is one consumer's sampling. The consumer holds the [`Subscription`], and the threads hold its
//!   `SubscriptionState`.
//! - A *recording* holds one subscription's counted stacks, and names them when a profile is taken.
//! - A *pipeline* is the three threads below, with all that they know of processes and files.
//!
//! The threads:
//!
//! - The reader drains the rings, and does only what cannot wait: it looks at a new process while that still lives.
//! - The unwinder does the rest, so that reading a large binary's tables delays no first sight.
//! - The closer names the frames in files whose last process has ended, and closes those files.
//!
//! Each subscription has its own instance of the BPF program, with its clock, filter and ring. It also has its own room
//! in the unwinder's queue, its own recording, and its own time for debug information and perf maps.
//!
//! Subscriptions share the pipeline: the threads' time, the process table, the open files, the interpreters' caches, and
//! the budget for unwind and symbol tables. So a busy subscription can delay another's samples until they are lost, and a
//! file that hangs the reader or the unwinder stops every subscription of that pipeline. Later ones get a new pipeline.

mod bpf;
mod clock;
mod closer;
pub mod dwarf;
mod filter;
mod kernel_names;
mod metrics;
mod off_cpu;
mod options;
mod permit;
mod pipeline;
mod reader;
mod refusal;
mod requirements;
mod sampler;
mod subscription;
mod subscription_state;
mod unwinder;

pub use self::bpf::check_program_loads;
pub use self::filter::{Filter, Root};
pub use self::metrics::ProfileMetrics;
pub use self::options::Options;
pub use self::requirements::check_requirements;
pub use self::sampler::Sampler;
pub use self::subscription::Subscription;
