//! The agent's one [`Sampler`], to which each consumer of profiles subscribes.
//!
//! ```text
//! subscription A:  clock --> filter --> ring --+                            +--> recording A --> profiles
//!                                              +--> reader --> unwinder ---+
//! subscription B:  clock --> filter --> ring --+    (process table)         +--> recording B --> profiles
//! ```
//!
//! Each subscription has its own instance of the BPF program. So its filter is compiled in, its ring has the size that
//! its frequency needs, and it cannot crowd out another's samples. All that is known of processes and files is shared, and
//! so are three threads:
//!
//! - The reader drains the rings, and does only what cannot wait: it looks at a new process while that still lives.
//! - The unwinder does the rest, so that reading a large binary's tables delays no first sight.
//! - The closer names the frames in files whose last process has ended, and closes those files.

mod bpf;
mod clock;
mod closer;
pub mod dwarf;
mod filter;
mod options;
mod pipeline;
mod reader;
mod refusal;
mod requirements;
mod sampler;
mod subscriber;
mod subscription;
mod unwinder;

pub use self::bpf::check_program_loads;
pub use self::filter::{Filter, Root};
pub use self::options::Options;
pub use self::requirements::check_requirements;
pub use self::sampler::Sampler;
pub use self::subscription::{Counts, Subscription};
