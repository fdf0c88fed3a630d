use std::fs;
use std::path::Path;
use std::time::Duration;

use super::folder::Listing;
use super::*;
use crate::event::Event;
use crate::model::Attributes;
use crate::testing::profile;
use crate::{folded, key};

const ROOMY: Limits = Limits { max_bytes: 1 << 30, max_age: Duration::from_secs(86_400) };

fn pod(namespace: &str, name: &str) -> Attributes {
    let workloads = format!("Pod/{name}-1,Deployment/{name}");
    [(key::NAMESPACE, namespace.into()), (key::WORKLOADS, workloads), (key::PROCESS_NAME, name.into())]
        .map(|(key, value)| (key.into(), value))
        .into()
}

/// The five seconds with this number. In each, `shop/cart` runs and blocks for a millisecond, and waits for `batch/train`.
fn part(number: u64) -> History {
    let mut profile = profile(&["main;sell 1000", "~main;lock 1000", "main;learn 1000"]);
    profile.event = Event::Wall;
    profile.start_nanos = number * 5_000_000_000;
    profile.processes = vec![pod("shop", "cart"), pod("batch", "train")];
    profile.samples[2].process = 1;
    for sample in &mut profile.samples {
        (sample.times, sample.values) = (vec![profile.start_nanos + 2_200_000_000], vec![1000]);
    }
    let start_millis = number * 5000;
    let culprits = vec![Culprit { pod: 1, millis: 9 }];
    History {
        pods: profile.processes.clone(),
        profile,
        spans: vec![Span { start_millis, end_millis: start_millis + 5000, has_blocked_time: true, has_waits: true }],
        waits: vec![Waits { start_millis, millis: 5000, neighbours: 9, culprits, ..Waits::default() }],
        damaged: 0,
    }
}

fn write(folder: &Path, limits: Limits, numbers: std::ops::Range<u64>) {
    let mut writer = Writer::open(folder, limits).unwrap();
    for number in numbers {
        writer.append(&part(number)).unwrap();
        writer.join().unwrap();
    }
}

fn all() -> Query {
    Query { until_millis: u64::MAX, event: Event::Wall, with_waits: true, ..Query::default() }
}

fn read_all(folder: &Path) -> History {
    read(folder, &all(), usize::MAX).unwrap()
}

#[test]
fn a_query_gets_its_time_pods_and_states_from_joined_and_fresh_parts_alike() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), ROOMY, 0..100);
    write(folder.path(), ROOMY, 100..130);
    assert_eq!(Listing::of(folder.path()).unwrap().parts.len(), 11);

    let of_cart =
        Query { since_millis: 550_000, until_millis: 625_000, workload: Some("Deployment/cart".into()), ..all() };
    let answer = decode(&encode(read(folder.path(), &of_cart, usize::MAX).unwrap()).unwrap()).unwrap();
    assert_eq!(folded::write(&answer.profile), "cart;main;lock;[blocked] 15000\ncart;main;sell 15000\n");
    assert_eq!((answer.spans.len(), answer.recorded_millis(|_| true), answer.waits.len()), (1, 75_000, 15));
    assert_eq!(answer.pods[answer.waits[0].culprits[0].pod], pod("batch", "train"));
    assert!(!format!("{:?}", answer.profile).contains("learn"));

    let of_batch = Query { namespace: Some("batch".into()), event: Event::Cpu, ..all() };
    let answer = read(folder.path(), &of_batch, usize::MAX).unwrap();
    assert_eq!((folded::write(&answer.profile).as_str(), answer.pods.len()), ("train;main;learn 130000\n", 0));
}

#[test]
fn a_team_gets_no_static_pod_and_one_nameless_culprit() {
    let mut history = part(0);
    history.profile.processes[0].insert(key::IS_STATIC.into(), "true".into());
    Query { hides_static_pods: true, ..all() }.select(&mut history);
    assert_eq!(folded::write(&history.profile), "train;main;learn 1000\n");

    history.pods.push(pod("bank", "other"));
    history.waits[0].culprits.push(Culprit { pod: 2, millis: 1 });
    history.hide_culprits(|pod| pod[key::NAMESPACE] != "shop");
    assert_eq!(history.pods, [Attributes::new(), pod("shop", "cart")]);
    assert_eq!((history.waits[0].pod, &history.waits[0].culprits[..]), (1, &[Culprit { pod: 0, millis: 10 }][..]));
}

#[test]
fn any_damage_costs_only_its_own_part_and_is_counted_after_joining_too() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), ROOMY, 0..3);
    let middle = folder.path().join(Listing::of(folder.path()).unwrap().parts[1].name());
    let whole = fs::read(&middle).unwrap();
    // The first ten bytes are gzip's header, of which some mean nothing.
    for place in 10..whole.len() {
        let mut flipped = whole.clone();
        flipped[place] ^= 1;
        for damaged in [&flipped[..], &whole[..place]] {
            fs::write(&middle, damaged).unwrap();
            let answer = read_all(folder.path());
            assert_eq!((answer.damaged, answer.profile.total(), answer.spans.len()), (1, 6000, 2), "byte {place}");
        }
    }
    write(folder.path(), ROOMY, 3..120);
    let answer = read_all(folder.path());
    assert_eq!((fs::read_dir(&folder).unwrap().count(), answer.damaged, answer.profile.total()), (1, 1, 119 * 3000));
}

#[test]
fn a_kill_while_joining_counts_nothing_twice_and_other_files_stay() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), ROOMY, 0..119);
    let fresh = folder.path().join(Listing::of(folder.path()).unwrap().parts[0].name());
    let bytes = fs::read(&fresh).unwrap();
    write(folder.path(), ROOMY, 119..120);
    fs::write(&fresh, bytes).unwrap();
    for name in [".unfinished-abc", "notes.txt", "0-0.0-1.v2.json.gz"] {
        fs::write(folder.path().join(name), "half").unwrap();
    }
    assert_eq!(read_all(folder.path()).profile.total(), 120 * 3000);
    let writer = Writer::open(folder.path(), ROOMY).unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    assert_eq!(Writer::open(folder.path(), ROOMY).err().unwrap().to_string(), "another agent keeps its history there");
    drop(writer);
}

#[test]
fn the_oldest_goes_when_the_size_or_the_age_is_reached() {
    let (by_size, by_age) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    write(by_size.path(), Limits { max_bytes: 20_000, ..ROOMY }, 0..200);
    let bytes: u64 = Listing::of(by_size.path()).unwrap().parts.iter().map(|part| part.bytes).sum();
    let spans = read_all(by_size.path()).spans;
    assert!((15_000..=20_000).contains(&bytes), "{bytes}");
    assert!(spans.len() == 1 && spans[0].start_millis > 0 && spans[0].end_millis == 1_000_000, "{spans:?}");

    write(by_age.path(), Limits { max_age: Duration::from_secs(400), ..ROOMY }, 0..200);
    assert_eq!(read_all(by_age.path()).spans[0].start_millis, 600_000);
}

/// What a release has stored must open in every later one, so that file stays as it is.
#[test]
fn a_part_of_version_1_opens() {
    let stored = include_str!("version-1.json");
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    std::io::Write::write_all(&mut gzip, stored.as_bytes()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("0-0.5000-10000.v1.json.gz"), gzip.finish().unwrap()).unwrap();

    let history = read(folder.path(), &Query { until_millis: 10_000, ..all() }, usize::MAX).unwrap();
    assert_eq!(folded::write(&history.profile), "cart;cart+0x10 30\ncart;cart+0x10;sell;[blocked] 40\n");
    assert_eq!(history.profile.samples[0].times, [6_000_000_000, 8_000_000_000]);
    assert_eq!(
        (history.spans[0].has_blocked_time, history.spans[0].has_waits, history.profile.lost["ring_full"]),
        (true, true, 2)
    );
    let Waits { neighbours, other, limit, .. } = history.waits[0];
    assert_eq!([neighbours, other, limit, history.waits[0].culprits[0].millis], [1, 2, 3, 1]);
}
