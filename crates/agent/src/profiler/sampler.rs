//! The sampler, which lives as long as the agent.

use std::sync::{Arc, Weak};

use anyhow::Result;
use binnacle_profiler::process::{ContainerEnricher, Enricher};
use parking_lot::Mutex;

use super::bpf;
use super::options::Options;
use super::pipeline::Pipeline;
use super::subscription::Subscription;

/// Samples the node for its subscriptions. While there are none it samples nothing, and holds no thread, file or cache.
pub struct Sampler {
    /// The bytes of unwind and symbol tables that may be read between two sweeps, for all subscriptions together.
    table_bytes: usize,
    /// The subscriptions keep it alive.
    pipeline: Mutex<Weak<Pipeline>>,
}

/// The enrichers, in the order in which they run. Add yours here.
fn enrichers() -> Vec<Arc<dyn Enricher>> {
    vec![Arc::new(ContainerEnricher)]
}

impl Sampler {
    /// The sampler of a daemon, which must stay small.
    pub fn for_daemon() -> Self {
        Self { table_bytes: 96 << 20, pipeline: Mutex::default() }
    }

    /// The sampler of a command that writes one profile, where names matter more than memory.
    pub fn for_one_profile() -> Self {
        Self { table_bytes: 2 << 30, pipeline: Mutex::default() }
    }

    /// Starts sampling on these terms. This blocks while the kernel verifies the BPF program.
    pub fn subscribe(&self, options: &Options) -> Result<Arc<Subscription>> {
        let loaded = bpf::load(&options.filter, options.frequency)?;
        Ok(Subscription::start(loaded, self.pipeline()?, options)?.into())
    }

    /// The pipeline that is running, or a new one. One that has failed is left to the subscriptions that it has.
    fn pipeline(&self) -> Result<Arc<Pipeline>> {
        let mut current = self.pipeline.lock();
        if let Some(pipeline) = current.upgrade().filter(|pipeline| pipeline.is_healthy()) {
            return Ok(pipeline);
        }
        let pipeline = Arc::new(Pipeline::start(enrichers(), self.table_bytes)?);
        *current = Arc::downgrade(&pipeline);
        Ok(pipeline)
    }
}
