//! Counts stacks as they come, and names each distinct frame once, when a profile is taken.

mod aggregate;
mod kernel;
mod namer;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use binnacle_profile::CUT_OFF;

pub use self::aggregate::Aggregate;
pub use self::kernel::KernelSymbols;
pub use self::namer::{Dwarf, Namer};
use crate::binary::Binary;
use crate::process::perf_map::PerfMap;
use crate::process::{Place, Subject};
use crate::python::{Code, Interpreters};
use crate::sample::{PythonFrame, Sample, Stack, User};
use crate::unwind::{self, Calls};

const UNREAD_PYTHON: &str = "[unread Python frame]";
/// The kernel stops its walk here.
const KERNEL_FRAMES: usize = 127;

/// Equal only to itself.
struct Same<T>(Arc<T>);

impl<T> PartialEq for Same<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Eq for Same<T> {}

impl<T> Hash for Same<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Site {
    Kernel(u64),
    /// With the flag it hosts an interpreter's frames. What is inlined in it would stand on their wrong side, and is left out.
    File(Same<Binary>, u64, bool),
    Generated(Same<PerfMap>, u64),
    Unknown(u64),
    /// With the line.
    Python(Same<Code>, u32),
    Marker(&'static str),
}

/// A sample's frames, leaf first. It holds nothing of the stack's memory.
pub struct Trace(Vec<Site>);

impl Trace {
    pub fn of(sample: &Sample, subject: &Subject, interpreters: &mut Interpreters) -> Self {
        let kernel = sample
            .kernel
            .iter()
            .enumerate()
            .map(|(depth, address)| Site::Kernel(address.wrapping_sub(u64::from(depth > 0))));
        let mut trace = Self(kernel.collect());
        trace.0.extend((sample.kernel.len() >= KERNEL_FRAMES).then_some(Site::Marker(CUT_OFF)));
        let is_whole = match &sample.user {
            User::None => !sample.kernel.is_empty(),
            User::Foreign => false,
            User::Stack(stack) => {
                trace.add_user(stack, unwind::unwind(stack, &subject.image, sample.program[1]), subject, interpreters)
            }
        };
        trace.0.extend((!is_whole).then_some(Site::Marker(CUT_OFF)));
        trace
    }

    /// For a sample that could not be unwound at all.
    pub fn cut_off() -> Self {
        Self(vec![Site::Marker(CUT_OFF)])
    }

    /// Each run of Python frames goes just inside the native frame that holds its anchor. Returns whether all is there.
    fn add_user(
        &mut self,
        stack: &Stack,
        calls: Calls<'_>,
        subject: &Subject,
        interpreters: &mut Interpreters,
    ) -> bool {
        let mut runs =
            stack.python.as_deref().unwrap_or_default().split_inclusive(|frame| frame.anchor != 0).peekable();
        let mut add_run = |sites: &mut Vec<Site>, run: &[PythonFrame]| {
            let site = |frame| {
                interpreters
                    .resolve(subject, frame)
                    .map_or(Site::Marker(UNREAD_PYTHON), |(code, line)| Site::Python(Same(code), line))
            };
            sites.extend(run.iter().filter(|frame| frame.code != 0).map(site));
        };
        for frame in calls.frames {
            let is_inside = |run: &&[PythonFrame]| run.last().is_some_and(|last| (1..frame.top).contains(&last.anchor));
            let before = self.0.len();
            while let Some(run) = runs.next_if(is_inside) {
                add_run(&mut self.0, run);
            }
            // The frames from here outwards would be in the wrong order.
            if stack.python_cut_off && runs.peek().is_none_or(|run| run.last().is_some_and(|last| last.anchor == 0)) {
                break;
            }
            self.0.push(match (frame.place, &subject.perf_map) {
                (Place::File(binary, address), _) => Site::File(Same(binary.clone()), address, self.0.len() > before),
                (Place::Generated, Some(map)) => Site::Generated(Same(Arc::clone(map)), frame.address),
                _ => Site::Unknown(frame.address),
            });
        }
        runs.for_each(|run| add_run(&mut self.0, run));
        calls.is_whole && !stack.python_cut_off
    }
}
