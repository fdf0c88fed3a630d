//! Fills a folder with a day of history that ends now, by repeating a short recording. The profiler's benchmark runs this.
//!
//! A recording on one machine has no pods. So each part is given the waits of 100 pods, with five culprits each.
//!
//! Usage: `replay_history RECORDED FOLDER`

use std::error::Error;
use std::time::{Duration, UNIX_EPOCH};

use binnacle_profile::history::{self, Culprit, History, Joiner, Limits, Waits, Writer};
use binnacle_profile::units::NANOS_PER_MILLI;
use binnacle_profile::{Attributes, Merger, key};

const PART_MILLIS: u64 = 5000;
/// With a day and nine minutes, the last hour has as many parts that are not yet joined as there can be.
const PARTS: u64 = (24 * 60 + 9) * 60_000 / PART_MILLIS;
const PODS: usize = 100;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, recorded, folder] = &Vec::from_iter(std::env::args())[..] else { return Err("name two folders".into()) };
    let mut recording = Vec::new();
    for entry in std::fs::read_dir(recorded)? {
        recording.push(history::decode(&std::fs::read(entry?.path())?)?);
    }
    recording.sort_by_key(|part| part.profile.start_nanos);
    let pods = Vec::from_iter((0..PODS).map(|pod| Attributes::from([(key::POD_NAME.into(), format!("pod-{pod}"))])));
    let mut random = fastrand::Rng::with_seed(1);
    let first_millis = UNIX_EPOCH.elapsed()?.as_secs() * 1000 - PARTS * PART_MILLIS;

    let mut writer =
        Writer::open(folder.as_ref(), Limits { max_bytes: u64::MAX, max_age: Duration::from_secs(48 * 3600) })?;
    let mut once = Joiner::new(Merger::default());
    for (number, part) in (0..PARTS).zip(recording.iter().cycle()) {
        let start_millis = first_millis + number * PART_MILLIS;
        let waits = (0..PODS).map(|pod| waits_of(pod, start_millis, &mut random)).collect();
        let part = History { pods: pods.clone(), waits, ..moved_to(start_millis, part.clone()) };
        writer.append(&part)?;
        writer.join()?;
        if number < recording.len() as u64 {
            once.add(&part);
        }
    }

    // A joined part has the recording several times, and real minutes would have more stacks. This figure shares none.
    let once = once.finish();
    let stacks = once.profile.samples.len();
    let unshared = history::encode(once)?.len() as u64 * PARTS / recording.len() as u64;
    println!(
        "a day of history: {} MB; {} MB if each repetition of its {stacks} stacks were new",
        writer.bytes() / 1_000_000,
        unshared / 1_000_000
    );
    Ok(())
}

fn moved_to(start_millis: u64, mut part: History) -> History {
    let start_nanos = std::mem::replace(&mut part.profile.start_nanos, start_millis * NANOS_PER_MILLI);
    for time in part.profile.samples.iter_mut().flat_map(|sample| &mut sample.times) {
        *time = time.saturating_sub(start_nanos) + start_millis * NANOS_PER_MILLI;
    }
    for span in &mut part.spans {
        (span.start_millis, span.end_millis) = (start_millis, start_millis + PART_MILLIS);
    }
    part
}

fn waits_of(pod: usize, start_millis: u64, random: &mut fastrand::Rng) -> Waits {
    let culprits = Vec::from_iter((0..5).map(|_| Culprit { pod: random.usize(..PODS), millis: random.u32(5..200) }));
    let neighbours = culprits.iter().map(|culprit| culprit.millis).sum();
    Waits { pod, start_millis, millis: PART_MILLIS as u32, neighbours, other: random.u32(..100), limit: 0, culprits }
}
