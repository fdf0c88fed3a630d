//! Remembers which runtime each sampled program has, within a bound on memory.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use binnacle_linux::runtime::Language;
use binnacle_profile::{Kind, marker};
use zerocopy::IntoBytes;

use super::attach;
use super::function::Function;
use super::runtime_file::RuntimeFile;
use super::thread_data::is_worth_trying;
use super::traits::{Attached, Refusal, Walker};
use crate::abi::InterpreterLayout;
use crate::process::{Image, Process, ProcessView, Remote};
use crate::sample::{ProcessKey, Sample, Stack};

const MAX_PROGRAMS: usize = 8192;
const MAX_CACHED_BYTES: usize = 24 << 20;
/// Programs that have ended are forgotten once in so many samples, and sooner if the caches have grown by so much.
const SAMPLES_PER_SWEEP: u32 = 256;
const GROWTH_PER_SWEEP: usize = 2 << 20;

/// What is known of the runtime in one program.
pub enum Runtime {
    /// It had none among these mappings. It may load one later.
    Absent(Weak<Image>),
    /// It has one that could not be read yet.
    NotReady,
    /// It has one that is not supported. The marker says which.
    Unsupported(Arc<Function>),
    /// Its runtime's frames can be found and named.
    Attached {
        /// What finds and names them.
        state: Box<dyn Attached>,
        /// What stands for one of them that could not be named.
        unread: Arc<Function>,
    },
}

impl Runtime {
    /// A process may have loaded a runtime that it never starts, so the others get their turn.
    fn of(image: &Arc<Image>, memory: &Remote) -> Self {
        let mut outcome = Self::Absent(Arc::downgrade(image));
        for file in RuntimeFile::all(image) {
            match Self::in_file(&file, memory) {
                Some(attached @ Self::Attached { .. }) => return attached,
                Some(refused) if matches!(outcome, Self::Absent(_)) => outcome = refused,
                _ => {}
            }
        }
        outcome
    }

    fn in_file(file: &RuntimeFile<'_>, memory: &Remote) -> Option<Self> {
        Some(match attach(file, memory) {
            Ok(state) => Self::Attached { state, unread: Function::unread(file.name()) },
            Err(Refusal::NotReady) => Self::NotReady,
            // Go's names come from its file, whatever its version.
            Err(Refusal::Unsupported) if file.runtime.language == Language::Go => return None,
            Err(Refusal::Unsupported) => {
                let name = marker::unsupported(file.name(), file.runtime.version.as_deref());
                Self::Unsupported(Function::named(Kind::Marker, name))
            }
        })
    }

    fn is_settled_for(&self, image: &Arc<Image>) -> bool {
        match self {
            Self::Absent(searched) => searched.as_ptr() == Arc::as_ptr(image),
            Self::NotReady => false,
            Self::Unsupported(_) | Self::Attached { .. } => true,
        }
    }

    /// What the BPF program needs to walk this program's frames, if it must and did not know that for a sample.
    pub fn layout(&mut self, sample: &Sample, stack: &Stack, memory: &Remote) -> Option<InterpreterLayout> {
        let Self::Attached { state, .. } = self else { return None };
        let Walker { tag, layout: own } = state.walker(stack.thread_pointer, memory)?;
        let mut layout = InterpreterLayout {
            start_time: sample.key.start_time,
            exec_id: sample.exec_id,
            interpreter: tag.into(),
            ..InterpreterLayout::default()
        };
        layout.words.as_mut_bytes().get_mut(..own.len())?.copy_from_slice(own);
        Some(layout)
    }

    fn cached_bytes(&self) -> usize {
        if let Self::Attached { state, .. } = self { state.cached_bytes() } else { 0 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Program {
    process: ProcessKey,
    exec_id: u64,
}

struct Entry {
    runtime: Runtime,
    /// The number of samples at which it was not settled.
    attempts: u32,
    /// What the runtime had cached when that was last looked at.
    bytes: usize,
    /// It is gone once neither the process table nor a profile has the process.
    process: Weak<Process>,
}

/// The runtimes of the programs that have been sampled.
#[derive(Default)]
pub struct Interpreters {
    entries: HashMap<Program, Entry>,
    samples_since_sweep: u32,
    growth_since_sweep: usize,
    /// The program of the last sample, whose cache may have grown since.
    last: Option<Program>,
}

impl Interpreters {
    /// The runtime of a sampled process. It is attached to if that has not been done.
    pub fn runtime_of(&mut self, view: &ProcessView, memory: &Remote) -> &mut Runtime {
        self.samples_since_sweep += 1;
        if let Some(entry) = self.last.and_then(|last| self.entries.get_mut(&last)) {
            let before = std::mem::replace(&mut entry.bytes, entry.runtime.cached_bytes());
            self.growth_since_sweep += entry.bytes.saturating_sub(before);
        }
        if self.samples_since_sweep >= SAMPLES_PER_SWEEP || self.growth_since_sweep >= GROWTH_PER_SWEEP {
            (self.samples_since_sweep, self.growth_since_sweep) = (0, 0);
            self.sweep();
        }
        let program = Program { process: view.process.key, exec_id: view.process.exec_id };
        self.last = Some(program);
        let entry = self.entries.entry(program).or_insert(Entry {
            runtime: Runtime::NotReady,
            attempts: 0,
            bytes: 0,
            process: Weak::new(),
        });
        entry.process = Arc::downgrade(&view.process);
        if !entry.runtime.is_settled_for(&view.image) {
            entry.attempts = entry.attempts.wrapping_add(1);
            if is_worth_trying(entry.attempts) || !matches!(entry.runtime, Runtime::NotReady) {
                entry.runtime = Runtime::of(&view.image, memory);
            }
        }
        &mut entry.runtime
    }

    /// Forgets the programs that have ended, and then others until the rest is within the bounds.
    fn sweep(&mut self) {
        self.entries.retain(|_, entry| entry.process.strong_count() > 0);
        let mut total: usize = self.entries.values().map(|entry| entry.bytes).sum();
        if total <= MAX_CACHED_BYTES && self.entries.len() <= MAX_PROGRAMS {
            return;
        }
        let mut sizes = Vec::from_iter(self.entries.iter().map(|(program, entry)| (*program, entry.bytes)));
        sizes.sort_unstable_by_key(|(_, bytes)| *bytes);
        // A profile keeps its ended processes alive. Those have cached least, and a busy runtime must not go for them.
        for (smallest, bytes) in sizes.drain(..sizes.len().saturating_sub(MAX_PROGRAMS)) {
            self.entries.remove(&smallest);
            total -= bytes;
        }
        while total > MAX_CACHED_BYTES
            && let Some((largest, bytes)) = sizes.pop()
        {
            self.entries.remove(&largest);
            total -= bytes;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn too_many_programs_cost_the_smallest_caches_and_too_many_bytes_the_largest() {
        let process = Arc::new(Process::default());
        let mut interpreters = Interpreters::default();
        let sizes = [MAX_CACHED_BYTES, 1000].into_iter().chain([0; MAX_PROGRAMS + 100]);
        for (exec_id, bytes) in (0..).zip(sizes) {
            let entry = Entry { runtime: Runtime::NotReady, attempts: 0, bytes, process: Arc::downgrade(&process) };
            interpreters.entries.insert(Program { process: process.key, exec_id }, entry);
        }
        interpreters.sweep();
        assert_eq!(interpreters.entries.len(), MAX_PROGRAMS - 1);
        assert_eq!(interpreters.entries.values().map(|entry| entry.bytes).sum::<usize>(), 1000);
    }
}
