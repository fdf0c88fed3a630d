//! Folded stacks: one stack a line, from the root, with semicolons between frames and the count at the end.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use crate::event::{Event, State};
use crate::model::{Attributes, Kind, Line, Location, Profile, Sample};
use crate::{key, pod};

/// The suffix by which flame graph tools know a kernel frame.
const KERNEL_SUFFIX: &str = "_[k]";
const CONTAINER_PREFIX: &str = "container ";
/// As much of a container's ID as container tools show.
const SHORT_ID_BYTES: usize = 12;

/// The profile as sorted lines. Samples whose frames have the same names share a line.
pub fn write(profile: &Profile) -> String {
    counts(profile, true).iter().map(|(stack, count)| format!("{stack} {count}\n")).collect()
}

/// Lines with two counts, as `flamegraph.pl` takes a difference: the base's, scaled to the same total, and the profile's.
///
/// They name no pod, since the two sides seldom have the same ones.
pub fn write_difference(base: &Profile, profile: &Profile) -> String {
    let scale = profile.total() as f64 / base.total().max(1) as f64;
    let (before, now) = (counts(base, false), counts(profile, false));
    let stacks = std::collections::BTreeSet::from_iter(before.keys().chain(now.keys()));
    let count_in = |counts: &BTreeMap<String, u64>, stack| counts.get(stack).copied().unwrap_or(0);
    let line = |stack| format!("{stack} {:.0} {}\n", count_in(&before, stack) as f64 * scale, count_in(&now, stack));
    stacks.into_iter().map(line).collect()
}

fn counts(profile: &Profile, names_pods: bool) -> BTreeMap<String, u64> {
    let names = Vec::from_iter(profile.locations.iter().map(|location| names_of(location, profile)));
    let mut counts = BTreeMap::new();
    for sample in &profile.samples {
        let attributes = &profile.processes[sample.process];
        let pod = pod_or_container(attributes).filter(|_| names_pods);
        let process = attributes.get(key::PROCESS_NAME).unwrap_or(&sample.thread);
        // Stacks that were read from such a file have their process as a frame already.
        let roots = pod.iter().chain(Some(process).filter(|name| !name.is_empty())).map(|name| one_frame(name));
        let frames = sample.stack.iter().rev().map(|index| names[*index].clone());
        let stack = Vec::from_iter(roots.chain(frames).chain(sample.state.frame())).join(";");
        *counts.entry(stack).or_default() += sample.count;
    }
    counts
}

/// The frames of a location, from the outermost.
fn names_of(location: &Location, profile: &Profile) -> String {
    let suffix = if location.kind == Kind::Kernel { KERNEL_SUFFIX } else { "" };
    if location.lines.is_empty() {
        return one_frame(&profile.file_and_address(location)) + suffix;
    }
    Vec::from_iter(location.lines.iter().rev().map(|line| one_frame(&line.function) + suffix)).join(";")
}

/// A name without the characters that would end a frame or a line.
fn one_frame(name: &str) -> String {
    name.replace(';', ":").replace(char::is_control, " ")
}

fn pod_or_container(attributes: &Attributes) -> Option<String> {
    if let Some(name) = pod::full_name(attributes) {
        return Some(name);
    }
    let id = attributes.get(key::CONTAINER_ID)?;
    Some(format!("{CONTAINER_PREFIX}{}", &id[..id.floor_char_boundary(SHORT_ID_BYTES)]))
}

impl Profile {
    /// Whether it was read from folded stacks, which have no times, no files and no record of what was lost.
    pub fn is_from_folded_stacks(&self) -> bool {
        !self.samples.is_empty() && self.duration_nanos == 0 && self.period_nanos == 0
    }
}

/// Reads folded stacks. They do not say what a sample of the CPU stands for, so the profile's period is 0.
pub fn read(text: &str) -> Result<Profile, String> {
    let mut profile = Profile { processes: vec![Attributes::new()], ..Profile::default() };
    let mut names = IndexSet::new();
    let lines = text.lines().flat_map(|line| line.split('\r'));
    for (index, line) in lines.map(str::trim).enumerate().filter(|(_, line)| !line.is_empty()) {
        let parts = line.rsplit_once([' ', '\t']).and_then(|(stack, count)| Some((stack, count.parse().ok()?)));
        let (stack, count) =
            parts.ok_or_else(|| format!("line {}: it does not end in a space and a count", index + 1))?;
        let mut frames = Vec::from_iter(stack.trim_end().split(';'));
        // A pod's name would keep two replicas' stacks apart.
        if frames.len() > 1 && names_pod_or_container(frames[0]) {
            frames.remove(0);
        }
        let state = State::ALL.into_iter().find(|state| state.frame().as_deref() == frames.last().copied());
        if state.is_some() {
            frames.pop();
            profile.event = Event::Wall;
        }
        let stack = frames.into_iter().rev().map(|name| names.insert_full(name).0).collect();
        profile.samples.push(Sample { stack, count, state: state.unwrap_or_default(), ..Sample::default() });
    }
    profile.locations = names.into_iter().map(location_named).collect();
    Ok(profile)
}

fn names_pod_or_container(frame: &str) -> bool {
    let is_name = |part: &str| {
        !part.is_empty() && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
    };
    // The kernel names its threads for their CPUs, as in `ksoftirqd/0`.
    let is_pod = |(namespace, pod): (&str, &str)| is_name(namespace) && is_name(pod) && pod.parse::<u32>().is_err();
    frame.starts_with(CONTAINER_PREFIX) || frame.split_once('/').is_some_and(is_pod)
}

fn location_named(frame: &str) -> Location {
    let (kind, name) = frame.strip_suffix(KERNEL_SUFFIX).map_or((Kind::Native, frame), |name| (Kind::Kernel, name));
    Location { kind, file: None, address: 0, lines: vec![Line::named(name)] }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::profile;

    #[test]
    fn a_stack_is_grouped_under_the_most_that_is_known_of_its_process() {
        let container = (key::CONTAINER_ID, "0123456789abcdef");
        for (attributes, expected) in [
            (vec![], "worker;lib+0x10 1\n"),
            (vec![(key::PROCESS_NAME, "app")], "app;lib+0x10 1\n"),
            (vec![container, (key::POD_NAME, "cart")], "container 0123456789ab;worker;lib+0x10 1\n"),
            (vec![container, (key::POD_NAME, "cart"), (key::NAMESPACE, "shop")], "shop/cart;worker;lib+0x10 1\n"),
        ] {
            let mut profile = profile(&["@lib 1"]);
            profile.processes[0] = attributes.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
            profile.samples[0].thread = "worker".into();
            assert_eq!(write(&profile), expected);
        }
    }

    #[test]
    fn reading_drops_a_pods_name_and_keeps_a_kernel_threads() {
        let depth = |line| read(line).unwrap().samples[0].stack.len();
        assert_eq!(["shop/cart-0;main 1", "ksoftirqd/0;run_[k] 1"].map(depth), [1, 2]);
    }

    #[test]
    fn no_name_breaks_a_line_and_a_wait_ends_in_its_state() {
        let mut profile = profile(&["~main;futex! 2"]);
        profile.locations[1].lines.insert(0, Line::named("b;\nc"));
        assert_eq!(write(&profile), "app;main;b: c;futex_[k];[blocked] 2\n");
    }

    #[test]
    fn a_difference_scales_the_base_to_the_same_total() {
        let text = write_difference(&profile(&["a 30", "b 10"]), &profile(&["a 2", "c 2"]));
        assert_eq!(text, "app;a 3 2\napp;b 1 0\napp;c 0 2\n");
    }

    #[test]
    fn what_is_read_has_its_states_and_no_pods_and_a_mistake_has_its_line() {
        let profile = read("shop/cart-1;app;a b;futex_[k];[blocked] 5\r\n\r\napp;a b  2 \r\n").unwrap();
        assert_eq!(write(&profile), "app;a b 2\napp;a b;futex_[k];[blocked] 5\n");
        assert_eq!((profile.event, profile.summary().as_str()), (Event::Wall, "a total count of 7"));
        assert_eq!(write(&read("a 1\rb 2\r").unwrap()), "a 1\nb 2\n");
        assert_eq!(read("a 1\nb").unwrap_err(), "line 2: it does not end in a space and a count");
    }
}
