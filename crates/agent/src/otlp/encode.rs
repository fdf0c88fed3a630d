//! Turns a profile into OTLP requests.
//!
//! OTLP's profile schema is still changing, so it is known only in this module. This is that of releases 1.10 and 1.11.

mod dictionary;

use std::collections::BTreeMap;

use binnacle_profile::{Attributes, Profile, Sample, key};
use opentelemetry_proto::tonic::collector::profiles::v1development::ExportProfilesServiceRequest;
use opentelemetry_proto::tonic::common::v1::{InstrumentationScope, KeyValue};
use opentelemetry_proto::tonic::profiles::v1development as otlp;
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;

use self::dictionary::{Dictionary, attribute_value};

/// A request is closed once it is about this large. gRPC servers take 4 MiB unless told otherwise.
const FULL_REQUEST_BYTES: usize = 2 << 20;
/// A request grows by one resource at a time. These two limits keep that step small.
const MAX_STACKS_IN_RESOURCE: usize = 256;
const MAX_TIMES_OF_STACK: usize = 256;

/// A profile, or a part of a large one, as the endpoint takes it.
pub struct Request {
    /// What is sent.
    pub message: ExportProfilesServiceRequest,
    /// How many samples it holds.
    pub samples: u64,
}

/// A stack with some of the times at which it was sampled. Backends such as Elasticsearch store an event for each time.
struct TimedStack<'a> {
    sample: &'a Sample,
    times: &'a [u64],
    /// The index of the first of those among the sample's times.
    first: usize,
}

/// Splits a profile into requests, and hands each to `take` before it builds the next.
///
/// Each process is a resource, with the `common` attributes and its own, which win. The profile must have its samples'
/// times.
pub fn for_each_request(profile: &Profile, common: &Attributes, mut take: impl FnMut(Request)) {
    let mut builder = RequestBuilder::default();
    for (process, stacks) in stacks_by_process(profile) {
        for stacks in stacks.chunks(MAX_STACKS_IN_RESOURCE) {
            let mut attributes = common.clone();
            attributes.extend(profile.processes[process].clone());
            builder.add_resource(profile, attributes, stacks);
            if builder.is_full() {
                take(std::mem::take(&mut builder).finish());
            }
        }
    }
    if builder.samples > 0 {
        take(builder.finish());
    }
}

/// The profile's stacks, by the index of their process.
fn stacks_by_process(profile: &Profile) -> BTreeMap<usize, Vec<TimedStack<'_>>> {
    let mut by_process: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for sample in &profile.samples {
        let chunks = sample.times.chunks(MAX_TIMES_OF_STACK).enumerate();
        let stacks = chunks.map(|(chunk, times)| TimedStack { sample, times, first: chunk * MAX_TIMES_OF_STACK });
        by_process.entry(sample.process).or_default().extend(stacks);
    }
    by_process
}

#[derive(Default)]
struct RequestBuilder {
    dictionary: Dictionary,
    resources: Vec<otlp::ResourceProfiles>,
    /// The size of `resources` when encoded.
    resource_bytes: usize,
    samples: u64,
}

impl RequestBuilder {
    fn add_resource(&mut self, profile: &Profile, attributes: Attributes, stacks: &[TimedStack<'_>]) {
        let profiles = vec![otlp::Profile {
            samples: stacks.iter().map(|stack| self.add_sample(profile, stack)).collect(),
            sample_type: Some(self.dictionary.value_type("samples", "count")),
            period_type: Some(self.dictionary.value_type("cpu", "nanoseconds")),
            period: profile.period_nanos.cast_signed(),
            time_unix_nano: profile.start_nanos,
            duration_nano: profile.duration_nanos,
            ..Default::default()
        }];
        let scope = InstrumentationScope {
            name: "binnacle-agent".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            ..Default::default()
        };
        let attributes = attributes
            .into_iter()
            .map(|(key, text)| KeyValue { value: Some(attribute_value(&key, &text)), key, ..Default::default() })
            .collect();
        let resource = otlp::ResourceProfiles {
            resource: Some(Resource { attributes, ..Default::default() }),
            scope_profiles: vec![otlp::ScopeProfiles { scope: Some(scope), profiles, ..Default::default() }],
            ..Default::default()
        };
        self.resource_bytes += resource.encoded_len();
        self.resources.push(resource);
    }

    fn add_sample(&mut self, profile: &Profile, stack: &TimedStack<'_>) -> otlp::Sample {
        let TimedStack { sample, times, first } = *stack;
        let value_at = |index| sample.values.get(first + index).map_or(1, |value: &u64| value.cast_signed());
        self.samples += times.len() as u64;
        let labels = sample.labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let attributes = Vec::from_iter(labels.chain([(key::THREAD_NAME, sample.thread.as_str())]));
        otlp::Sample {
            stack_index: self.dictionary.stack(profile, &sample.stack),
            attribute_indices: self.dictionary.attributes(&attributes),
            // Some backends add up the values and ignore the times, so there must be one value for each time.
            values: (0..times.len()).map(value_at).collect(),
            timestamps_unix_nano: times.to_vec(),
            ..Default::default()
        }
    }

    fn is_full(&self) -> bool {
        self.resource_bytes + self.dictionary.encoded_bytes() > FULL_REQUEST_BYTES
    }

    fn finish(self) -> Request {
        let dictionary = Some(self.dictionary.finish());
        let message = ExportProfilesServiceRequest { resource_profiles: self.resources, dictionary };
        Request { message, samples: self.samples }
    }
}

#[cfg(test)]
mod tests {
    use binnacle_profile::{File, Kind, Line, Location};

    use super::*;

    fn requests(profile: &Profile) -> Vec<Request> {
        let mut requests = Vec::new();
        for_each_request(profile, &Attributes::new(), |request| requests.push(request));
        requests
    }

    #[test]
    fn every_sample_has_its_time_however_many_share_a_stack() {
        let times: Vec<u64> = (1..=600_000).collect();
        let profile = Profile {
            processes: vec![Attributes::new()],
            samples: vec![Sample { count: 600_000, times: times.clone(), ..Sample::default() }],
            ..Profile::default()
        };
        let mut sent = Vec::new();
        for request in requests(&profile) {
            assert!(request.message.encoded_len() < 4 << 20);
            let resources = request.message.resource_profiles;
            for sample in resources.iter().flat_map(|resource| &resource.scope_profiles[0].profiles[0].samples) {
                assert_eq!(sample.values, vec![1; sample.timestamps_unix_nano.len()]);
                sent.extend_from_slice(&sample.timestamps_unix_nano);
            }
        }
        assert!(sent == times);
    }

    #[test]
    fn each_time_is_sent_with_its_own_value() {
        let times: Vec<u64> = (1..=600).collect();
        let values = times.iter().map(|time| time * 10).collect();
        let samples = vec![Sample { times, values, ..Sample::default() }];
        let requests = requests(&Profile { processes: vec![Attributes::new()], samples, ..Profile::default() });
        let sent = &requests[0].message.resource_profiles[0].scope_profiles[0].profiles[0].samples;
        let pairs = sent.iter().flat_map(|sample| sample.timestamps_unix_nano.iter().zip(&sample.values));
        assert!(pairs.map(|(time, value)| (*time, *value)).eq((1..=600).map(|time| (time, time as i64 * 10))));
    }

    #[test]
    fn large_profiles_are_split_and_each_part_has_a_sound_dictionary() {
        let location = |address| Location {
            kind: Kind::Native,
            file: Some(0),
            address,
            lines: vec![Line::named(format!("{address:0200}"))],
        };
        let profile = Profile {
            processes: vec![Attributes::new()],
            files: vec![File { build_id: "feed".into(), ..File::default() }],
            locations: (0..12_000).map(location).collect(),
            samples: (0..12_000)
                .map(|index| Sample {
                    state: binnacle_profile::State::Running,
                    process: 0,
                    thread: "t".into(),
                    labels: Default::default(),
                    stack: vec![index],
                    count: 2,
                    times: vec![1, 2],
                    values: Vec::new(),
                })
                .collect(),
            ..Profile::default()
        };
        let parts = requests(&profile);
        assert_eq!((parts.len(), parts.iter().map(|part| part.samples).sum::<u64>()), (2, 24_000));
        for part in parts {
            let tables = part.message.dictionary.unwrap();
            assert!(
                tables.string_table[0].is_empty()
                    && tables.location_table[0] == Default::default()
                    && tables.stack_table[0] == Default::default()
            );
            let attribute = |indexes: &[i32]| {
                let attribute = &tables.attribute_table[indexes[0] as usize];
                (tables.string_table[attribute.key_strindex as usize].as_str(), attribute.value.clone())
            };
            assert_eq!(
                attribute(&tables.mapping_table[1].attribute_indices),
                ("process.executable.build_id.gnu", Some(attribute_value("", "feed")))
            );
            assert_eq!(
                attribute(&tables.location_table[1].attribute_indices),
                ("profile.frame.type", Some(attribute_value("", "native")))
            );
        }
    }
}
