//! Loads and attaches the programs of `bpf/off_cpu.h`, which time and sample the threads' waits.

use std::io::Read;
use std::time::Duration;

use anyhow::Result;
use aya::maps::Array;
use aya::programs::{Iter, RawTracePoint};
use aya::{Btf, Ebpf};
use binnacle_profiler::abi::Pacing;
use rustix::time::{ClockId, clock_gettime};

use super::refusal::{Operation, explain};
use crate::bpf::{map, program};

/// The most threads on the node whose waits can be timed, and the most processes that have a threshold of their own.
pub const MAX_THREADS: u32 = 65_536;
pub const MAX_PROCESSES: u32 = 8192;

const MILLISECOND: u64 = 1_000_000;
/// The tracepoint that a thread passes when it has got its CPU back, from Linux 6.16, and the type that shows it is there.
const RESUME_IN_SCHEDULER: &str = "sched_exit_tp";
const RESUME_TYPE: &str = "btf_trace_sched_exit_tp";

/// How the waits of one subscription are sampled.
#[derive(Clone, Copy)]
pub struct OffCpu {
    /// How many get a sample.
    pub pacing: Pacing,
    /// Whether the waits that have not ended with the subscription count.
    pub counts_open_waits: bool,
    /// Whether to do as on a kernel that is older than 6.16.
    pub resumes_at_system_calls: bool,
}

impl OffCpu {
    /// For one profile: a sample for about each millisecond of waiting, and one of its own for any wait from 134 ms.
    pub const THOROUGH: Self = Self {
        pacing: Pacing {
            min_shift: 20,
            max_shift: 27,
            process_interval: MILLISECOND,
            node_interval: MILLISECOND / 4,
            burst: 50 * MILLISECOND,
            longest_wait: u64::MAX,
            introduces: 1,
        },
        counts_open_waits: true,
        resumes_at_system_calls: false,
    };

    /// For a history: a few samples a second for each process. Idle threads would take them all, so long waits get none.
    pub const CONTINUOUS: Self = Self {
        pacing: Pacing {
            min_shift: 24,
            max_shift: 35,
            process_interval: 250 * MILLISECOND,
            node_interval: 10 * MILLISECOND,
            burst: 2000 * MILLISECOND,
            longest_wait: 5000 * MILLISECOND,
            introduces: 0,
        },
        counts_open_waits: false,
        resumes_at_system_calls: false,
    };

    /// The same, as far as this kernel can do it.
    pub fn on_kernel(self, types: &Btf) -> Self {
        let has_tracepoint = types.id_by_type_name_kind(RESUME_TYPE, aya_obj::btf::BtfKind::Typedef).is_ok();
        Self { resumes_at_system_calls: self.resumes_at_system_calls || !has_tracepoint, ..self }
    }

    /// Each program and its tracepoint. Waits begin in the last, so none is begun that could not be ended.
    pub fn hooks(self) -> [(&'static str, &'static str); 3] {
        let resume = if self.resumes_at_system_calls { "sys_exit" } else { RESUME_IN_SCHEDULER };
        [("on_resume", resume), ("on_wakeup", "sched_wakeup"), ("on_switch", "sched_switch")]
    }

    /// Has the kernel verify the programs.
    pub fn load(self, ebpf: &mut Ebpf, types: &Btf) -> Result<()> {
        for (name, _) in self.hooks() {
            let hook: &mut RawTracePoint = program(ebpf, name)?;
            hook.load().map_err(|error| explain(Operation::Load, error))?;
        }
        if self.counts_open_waits {
            settler(ebpf)?.load("task", types).map_err(|error| explain(Operation::Load, error))?;
        }
        Ok(())
    }
}

/// Tells the programs that they are about to be attached. A thread that they have not seen has waited since then.
pub fn mark_start(ebpf: &mut Ebpf) -> Result<()> {
    let mut began: Array<_, u64> = map(ebpf, "began")?;
    Ok(began.set(0, Duration::try_from(clock_gettime(ClockId::Monotonic))?.as_nanos() as u64, 0)?)
}

/// Samples each thread that is still waiting.
pub fn settle_open_waits(ebpf: &mut Ebpf) -> Result<()> {
    let settler = settler(ebpf)?;
    let link = settler.attach()?;
    // Reading runs the program for each task. It writes its samples to the ring, and nothing here.
    settler.take_link(link)?.into_file()?.read_to_end(&mut Vec::new())?;
    Ok(())
}

fn settler(ebpf: &mut Ebpf) -> Result<&mut Iter> {
    program(ebpf, "settle_open_wait")
}
