//! Merges profiles, as of several nodes or times, into one in which nothing is repeated.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use crate::event::State;
use crate::key;
use crate::marker::OVERFLOW;
use crate::model::{Attributes, File, Kind, Line, Location, Profile, Sample};

/// What a stack and a location count as, beside their frames and their text.
const STACK_BYTES: usize = 320;
const LOCATION_BYTES: usize = 160;
const ATTRIBUTE_BYTES: usize = 160;

/// What samples must share to be counted together.
#[derive(PartialEq, Eq, Hash)]
struct StackKey {
    process: usize,
    thread: String,
    labels: Attributes,
    state: State,
    stack: Vec<usize>,
}

#[derive(Default)]
struct Tally {
    count: u64,
    timed_values: Vec<(u64, u64)>,
}

/// The merged profile so far. It takes from a profile only what its samples refer to.
#[derive(Default)]
pub struct Merger {
    /// The fields that are not tables. `None` until the first profile.
    head: Option<Profile>,
    processes: IndexSet<Attributes>,
    files: IndexSet<File>,
    locations: IndexSet<Location>,
    stacks: IndexMap<StackKey, Tally>,
    /// Times are rounded down to a multiple of this, if it is set.
    step_nanos: Option<u64>,
    max_bytes: Option<usize>,
    bytes: usize,
}

/// Where the entries of one profile's tables are in the merged ones.
#[derive(Default)]
struct Indexes {
    processes: HashMap<usize, usize>,
    locations: Vec<Option<usize>>,
}

impl Merger {
    /// A merger that adds up what happened within each step of time. Past about `max_bytes`, new stacks lose their frames.
    pub fn summing(step_nanos: u64, max_bytes: usize) -> Self {
        Self { step_nanos: Some(step_nanos.max(1)), max_bytes: Some(max_bytes), ..Self::default() }
    }

    /// Adds a profile. Its counts must be in the same unit as those before it.
    pub fn add(&mut self, profile: &Profile) {
        self.add_head(profile);
        let mut indexes = Indexes { locations: vec![None; profile.locations.len()], ..Indexes::default() };
        for sample in &profile.samples {
            let key = self.key_of(sample, profile, &mut indexes);
            let key_bytes = STACK_BYTES + size_of_val(&key.stack[..]);
            let tally = self.stacks.entry(key).or_insert_with(|| {
                self.bytes += key_bytes;
                Tally::default()
            });
            tally.count = tally.count.saturating_add(sample.count);
            for (time, value) in sample.timed_values() {
                let time = self.step_nanos.map_or(time, |step| time - time % step);
                match tally.timed_values.last_mut() {
                    Some((last, sum)) if *last == time => *sum = sum.saturating_add(value),
                    _ => {
                        tally.timed_values.push((time, value));
                        self.bytes += size_of::<(u64, u64)>();
                    }
                }
            }
        }
    }

    fn add_head(&mut self, profile: &Profile) {
        let Profile { start_nanos, duration_nanos, period_nanos, event, .. } = *profile;
        let head = self.head.get_or_insert(Profile { start_nanos, period_nanos, event, ..Profile::default() });
        let end = start_nanos.saturating_add(duration_nanos).max(head.start_nanos.saturating_add(head.duration_nanos));
        head.start_nanos = head.start_nanos.min(start_nanos);
        head.duration_nanos = end - head.start_nanos;
        // With the shortest period, no stack's time is less than one tick.
        head.period_nanos = head.period_nanos.min(period_nanos);
        head.time_step_nanos = head.time_step_nanos.max(profile.time_step_nanos).max(self.step_nanos.unwrap_or(0));
        for (cause, count) in &profile.lost {
            let sum = head.lost.entry(cause.clone()).or_default();
            *sum = sum.saturating_add(*count);
        }
    }

    fn key_of(&mut self, sample: &Sample, profile: &Profile, indexes: &mut Indexes) -> StackKey {
        let is_full = self.max_bytes.is_some_and(|max_bytes| self.bytes > max_bytes);
        let process = &profile.processes[sample.process];
        let process =
            *indexes.processes.entry(sample.process).or_insert_with(|| self.index_of_process(process, is_full));
        let index_of = |index: &usize| {
            if indexes.locations[*index].is_none() {
                indexes.locations[*index] = self.index_of(&profile.locations[*index], profile, is_full);
            }
            indexes.locations[*index]
        };
        let stack: Option<Vec<usize>> = sample.stack.iter().map(index_of).collect();
        let Sample { thread, labels, state, .. } = sample;
        let key = stack.map(|stack| StackKey {
            process,
            thread: thread.clone(),
            labels: labels.clone(),
            state: *state,
            stack,
        });
        key.filter(|key| !is_full || self.stacks.contains_key(key)).unwrap_or_else(|| {
            let marker = Location { kind: Kind::Marker, file: None, address: 0, lines: vec![Line::named(OVERFLOW)] };
            let stack = vec![self.locations.insert_full(marker).0];
            StackKey { process, thread: String::new(), labels: Attributes::new(), state: *state, stack }
        })
    }

    /// The merged index of a process. Once there is no room, those of one program in one pod become one.
    fn index_of_process(&mut self, process: &Attributes, is_full: bool) -> usize {
        if let Some(index) = self.processes.get_index_of(process) {
            return index;
        }
        let mut process = process.clone();
        if is_full {
            process.remove(key::PID);
        }
        self.bytes += process.len() * ATTRIBUTE_BYTES;
        self.processes.insert_full(process).0
    }

    /// The merged index of a location. `None` if it is new and there is no room.
    fn index_of(&mut self, location: &Location, profile: &Profile, is_full: bool) -> Option<usize> {
        let file = location.file.map(|index| &profile.files[index]).map(|file| match self.files.get_index_of(file) {
            Some(index) => index,
            None => self.files.insert_full(file.clone()).0,
        });
        let location = Location { file, ..location.clone() };
        if is_full {
            return self.locations.get_index_of(&location);
        }
        let text_bytes: usize = location.lines.iter().map(|line| line.function.len() + line.file.len()).sum();
        let (index, is_new) = self.locations.insert_full(location);
        if is_new {
            self.bytes += LOCATION_BYTES + text_bytes;
        }
        Some(index)
    }

    /// The merged profile.
    pub fn finish(self) -> Profile {
        let sample = |(key, tally): (StackKey, Tally)| {
            let StackKey { process, thread, labels, state, stack } = key;
            let (times, values) = tally.timed_values.into_iter().unzip();
            Sample { process, thread, labels, state, stack, count: tally.count, times, values }
        };
        Profile {
            processes: self.processes.into_iter().collect(),
            files: self.files.into_iter().collect(),
            locations: self.locations.into_iter().collect(),
            samples: self.stacks.into_iter().map(sample).collect(),
            ..self.head.unwrap_or_default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::folded;
    use crate::testing::profile;

    #[test]
    fn equal_stacks_become_one_and_nothing_that_no_sample_uses_comes_along() {
        let mut with_spare = profile(&["main@app;a@lib 2", "secret@other 1"]);
        with_spare.samples.pop();
        with_spare.processes.push([("secret".into(), "yes".into())].into());
        let mut merger = Merger::default();
        [profile(&["main@app;b@lib 1"]), with_spare, profile(&["main@app;a@lib 3"])]
            .iter()
            .for_each(|each| merger.add(each));
        let merged = merger.finish();
        assert_eq!(folded::write(&merged), "app;main;a 5\napp;main;b 1\n");
        assert_eq!(
            [merged.samples.len(), merged.locations.len(), merged.files.len(), merged.processes.len()],
            [2, 3, 2, 1]
        );
    }

    #[test]
    fn times_are_summed_by_step_and_a_full_merger_keeps_the_counts() {
        let mut merger = Merger::summing(10, 1);
        for (stack, times) in [("a 3", vec![11, 19, 20]), ("b 1", vec![5]), ("a 1", vec![29])] {
            let mut profile = profile(&[stack]);
            profile.samples[0].times = times;
            merger.add(&profile);
        }
        let merged = merger.finish();
        assert_eq!(folded::write(&merged), "app;[too many stacks] 1\napp;a 4\n");
        assert_eq!(Vec::from_iter(merged.samples[0].timed_values()), [(10, 2), (20, 2)]);
    }
}
