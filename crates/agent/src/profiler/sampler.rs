//! The sampler, which lives as long as the agent.

use std::sync::{Arc, Weak};

use anyhow::{Context, Result};
use binnacle_profiler::process::{ContainerEnricher, Enricher};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::bpf;
use super::options::Options;
use super::permit::Permit;
use super::pipeline::Pipeline;
use super::subscription::Subscription;

/// The most pipelines that have a thread at once: the one in use, and those that are stuck or still ending.
const MAX_PIPELINES: usize = 4;

/// Samples the node for its subscriptions. While there are none it samples nothing, and holds no thread, file or cache.
pub struct Sampler {
    /// The bytes of unwind and symbol tables that may be read between two sweeps, for all subscriptions together.
    table_bytes: usize,
    /// The subscriptions keep it alive.
    pipeline: Mutex<Weak<Pipeline>>,
    permits: Arc<Semaphore>,
}

/// The enrichers, in the order in which they run. Add yours here.
fn enrichers() -> Vec<Arc<dyn Enricher>> {
    vec![Arc::new(ContainerEnricher)]
}

impl Sampler {
    /// The sampler of a daemon, which must stay small.
    pub fn for_daemon() -> Self {
        Self::new(96 << 20)
    }

    /// The sampler of a command that writes one profile, where names matter more than memory.
    pub fn for_one_profile() -> Self {
        Self::new(2 << 30)
    }

    fn new(table_bytes: usize) -> Self {
        Self { table_bytes, pipeline: Mutex::default(), permits: Semaphore::new(MAX_PIPELINES).into() }
    }

    /// Starts sampling on these terms. This blocks while the kernel verifies the BPF program, and the pipeline is probed.
    pub fn subscribe(&self, options: &Options) -> Result<Arc<Subscription>> {
        let loaded = bpf::load(options)?;
        Ok(Subscription::start(loaded, self.pipeline()?, options)?.into())
    }

    /// The pipeline that is running, or a new one. One that has failed or hangs is left to the subscriptions that it has.
    fn pipeline(&self) -> Result<Arc<Pipeline>> {
        let mut current = self.pipeline.lock();
        if let Some(pipeline) = current.upgrade().filter(|pipeline| pipeline.probe()) {
            return Ok(pipeline);
        }
        let permit = Permit::take(&self.permits)
            .context("the profiler is stuck, most likely on a filesystem that does not answer")?;
        let pipeline = Arc::new(Pipeline::start(enrichers(), self.table_bytes, permit)?);
        *current = Arc::downgrade(&pipeline);
        Ok(pipeline)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_pipeline_is_shared_until_it_is_stuck_and_only_so_many_are_abandoned() {
        let sampler = Sampler::for_daemon();
        let mut stuck: Vec<Arc<Pipeline>> = Vec::new();
        for _ in 0..MAX_PIPELINES {
            let pipeline = sampler.pipeline().unwrap();
            assert!(!stuck.iter().any(|earlier| Arc::ptr_eq(earlier, &pipeline)));
            assert!(Arc::ptr_eq(&pipeline, &sampler.pipeline().unwrap()));
            pipeline.mark_stuck();
            stuck.push(pipeline);
        }
        assert!(sampler.pipeline().is_err());

        stuck.pop();
        // A permit comes back when that pipeline's threads have ended.
        drop(sampler.permits.acquire().await);
        assert!(sampler.pipeline().is_ok());
    }
}
