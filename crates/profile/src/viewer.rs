//! The viewer: one HTML page with its data, styles and scripts, which makes no request. The `viewer` folder has its parts.
//!
//! Names reach the page only as JSON, and the scripts put them only into text nodes and onto the canvas.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde::Serialize;

use crate::event::{Event, State};
use crate::model::{Attributes, Kind, Profile, Sample};
use crate::view::{Frame, Side, Stack, View};
use crate::{key, pod};

/// The page's scripts. They are modules for the type checker, and one script without their imports in the page.
const SCRIPTS: [&str; 7] = [
    include_str!("../viewer/stacks.js"),
    include_str!("../viewer/analysis.js"),
    include_str!("../viewer/display.js"),
    include_str!("../viewer/flame.js"),
    include_str!("../viewer/timeline.js"),
    include_str!("../viewer/tables.js"),
    include_str!("../viewer/main.js"),
];
/// The most bars of the timeline, and the least time for one.
const MAX_BUCKETS: u64 = 120;
const MIN_BUCKET_NANOS: u64 = 100_000_000;

/// What the page is given. `Data` in `stacks.js` describes each field.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    title: &'a str,
    summary: String,
    base_summary: Option<String>,
    event: Event,
    unit_seconds: f64,
    timeline: Timeline,
    functions: Vec<(&'a str, &'a str, Option<Kind>)>,
    sites: Vec<(usize, u32)>,
    pods: Vec<String>,
    threads: Vec<&'a str>,
    stack_count: usize,
    frame_count: usize,
    callee_counts: Vec<usize>,
    callees: Vec<u64>,
    stacks: Vec<u64>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
struct Timeline {
    start_nanos: u64,
    bucket_nanos: u64,
    buckets: u64,
}

/// The view as a page.
pub fn write(view: &View<'_>, title: &str) -> serde_json::Result<String> {
    // No text of the data can end its script element if it has no `<`.
    let data = serde_json::to_string(&data_of(view, title))?.replace('<', "\\u003c");
    let lines = SCRIPTS.iter().flat_map(|script| script.lines()).filter(|line| !line.starts_with("import "));
    let script = String::from_iter(lines.flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"]));
    Ok(format!(
        include_str!("../viewer/page.html"),
        style = include_str!("../viewer/style.css"),
        data = data,
        script = script
    ))
}

fn data_of<'a>(view: &'a View<'_>, title: &'a str) -> Data<'a> {
    let profile = view.side.profile;
    let timeline = Timeline::of(profile);
    let (mut sites, mut pods, mut threads) = (IndexSet::new(), IndexSet::new(), IndexSet::new());
    let of_side = |side: &'a Side<'_>, is_base: bool| side.stacks.iter().map(move |stack| (stack, is_base));
    let all = of_side(&view.side, false).chain(view.base.iter().flat_map(|base| of_side(base, true)));
    let mut encode = |stack: &Stack<'_>| {
        let site_of =
            |frame: &Frame| 2 * sites.insert_full((frame.function, frame.line)).0 as u64 + u64::from(frame.is_folded);
        Vec::from_iter(stack.frames.iter().map(site_of))
    };
    let mut rows = Vec::from_iter(all.map(|(stack, is_base)| (encode(stack), stack, is_base)));
    // In this order, a stack mostly starts as the one before it does, and only its end is written.
    rows.sort_unstable_by(|a, b| a.0.cmp(&b.0));

    let mut stacks = Vec::new();
    let mut previous: &[u64] = &[];
    // A frame is written as its place among its caller's callees. That has fewer digits, which halves a large page.
    let mut callees = vec![IndexSet::new(); 1 + 2 * sites.len()];
    for (frames, stack, is_base) in &rows {
        let pod = pods.insert_full(pod_of(stack.process)).0;
        let thread = threads.insert_full(stack.sample.thread.as_str()).0;
        let shared = frames.iter().zip(previous).take_while(|(a, b)| a == b).count();
        let buckets = if *is_base { BTreeMap::new() } else { timeline.buckets_of(stack.sample, profile) };
        let head = [
            usize::from(*is_base),
            pod,
            thread,
            stack.sample.state as usize,
            shared,
            frames.len() - shared,
            buckets.len(),
        ];
        stacks.extend(head.map(|number| number as u64));
        stacks.push(stack.sample.count);
        for (level, frame) in frames.iter().enumerate().skip(shared) {
            let caller = if level == 0 { 0 } else { 1 + frames[level - 1] as usize };
            stacks.push(callees[caller].insert_full(*frame).0 as u64);
        }
        stacks.extend(buckets.into_iter().flat_map(<[u64; 2]>::from));
        previous = frames;
    }
    Data {
        title,
        summary: profile.summary(),
        base_summary: view.base.as_ref().map(|base| base.profile.summary()),
        event: profile.event,
        unit_seconds: profile.seconds(1),
        timeline,
        functions: view.functions.iter().map(|function| (&*function.name, &*function.file, function.kind)).collect(),
        sites: sites.into_iter().collect(),
        pods: pods.into_iter().collect(),
        threads: threads.into_iter().collect(),
        stack_count: rows.len(),
        frame_count: rows.iter().map(|(frames, ..)| frames.len()).sum(),
        callee_counts: callees.iter().map(IndexSet::len).collect(),
        callees: callees.into_iter().flatten().collect(),
        stacks,
    }
}

fn pod_of(process: &Attributes) -> String {
    pod::full_name(process).or_else(|| process.get(key::CONTAINER_ID).cloned()).unwrap_or_default()
}

impl Timeline {
    fn of(profile: &Profile) -> Self {
        // A bar that held a varying number of the profile's steps would show a pattern that is not there.
        let step = profile.time_step_nanos.max(MIN_BUCKET_NANOS);
        let bucket_nanos = profile.duration_nanos.div_ceil(MAX_BUCKETS).max(1).div_ceil(step).saturating_mul(step);
        let start_nanos = profile.start_nanos - profile.start_nanos % step;
        let has_times = profile.samples.iter().any(|sample| !sample.times.is_empty());
        let length = profile.duration_nanos.saturating_add(profile.start_nanos % step);
        Self { start_nanos, bucket_nanos, buckets: if has_times { length.div_ceil(bucket_nanos).max(1) } else { 0 } }
    }

    /// A sample's count in each bucket. A long wait is spread over all that it has lasted through.
    fn buckets_of(self, sample: &Sample, profile: &Profile) -> BTreeMap<u64, u64> {
        let is_spread = sample.state != State::Running && profile.time_step_nanos == 0;
        let mut buckets = BTreeMap::new();
        for (end, mut left) in sample.timed_values() {
            let since_start = end.saturating_sub(self.start_nanos);
            let mut bucket = (since_start / self.bucket_nanos).min(self.buckets - 1);
            let mut room_nanos = since_start - bucket * self.bucket_nanos;
            while left > 0 {
                let part =
                    if is_spread && bucket > 0 { left.min(room_nanos / profile.unit_nanos().max(1)) } else { left };
                *buckets.entry(bucket).or_default() += part;
                (left, bucket, room_nanos) = (left - part, bucket.saturating_sub(1), self.bucket_nanos);
            }
        }
        buckets
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::profile;

    #[test]
    fn a_wait_is_spread_over_the_time_before_its_end_unless_it_is_a_sum() {
        let mut profile = Profile { event: Event::OffCpu, duration_nanos: 3_000_000_000, ..profile(&["~a 250000"]) };
        (profile.samples[0].times, profile.samples[0].values) = (vec![1_020_000_000], vec![250_000]);
        let buckets =
            |profile: &Profile| Vec::from_iter(Timeline::of(profile).buckets_of(&profile.samples[0], profile));
        assert_eq!(buckets(&profile), [(7, 30_000), (8, 100_000), (9, 100_000), (10, 20_000)]);
        assert_eq!(buckets(&Profile { time_step_nanos: 1_000_000_000, ..profile }), [(1, 250_000)]);
    }

    #[test]
    fn no_name_can_end_the_data() {
        let page = write(&View::new(&profile(&["</script><!-- 1"]), None), "</script>").unwrap();
        assert_eq!((page.matches("</script>").count(), page.contains("<!--")), (2, false));
    }
}
