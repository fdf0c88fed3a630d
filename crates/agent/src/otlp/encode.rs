//! OTLP's profile schema, which is still changing, and so is known only here. This is that of release 1.10 and 1.11.

use std::collections::{BTreeMap, HashMap};

use binnacle_profile::{Attributes, Kind, Profile, key};
use opentelemetry_proto::tonic::collector::profiles::v1development::ExportProfilesServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value};
use opentelemetry_proto::tonic::profiles::v1development as otlp;
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;

/// A request is closed once it is about this large. gRPC servers take 4 MiB unless told otherwise.
const REQUEST_BYTES: usize = 2 << 20;
/// A request grows by at most so many stacks at a time, each with at most so many times.
const STACKS_AT_ONCE: usize = 256;
const TIMES_AT_ONCE: usize = 256;

/// A stack with some of the times at which it was sampled. Backends such as Elasticsearch store an event for each time.
struct Events<'a> {
    sample: &'a binnacle_profile::Sample,
    times: &'a [u64],
}

/// Entry 0 is the empty value, and no entry is repeated.
struct Table<T> {
    items: Vec<T>,
    indexes: HashMap<Vec<u8>, i32>,
    bytes: usize,
}

impl<T: Message + Default> Default for Table<T> {
    fn default() -> Self {
        Self { items: vec![T::default()], indexes: [(Vec::new(), 0)].into(), bytes: 0 }
    }
}

impl<T: Message> Table<T> {
    fn index(&mut self, item: T) -> i32 {
        *self.indexes.entry(item.encode_to_vec()).or_insert_with_key(|encoded| {
            self.bytes += encoded.len() + 4;
            self.items.push(item);
            self.items.len() as i32 - 1
        })
    }
}

#[derive(Default)]
struct Request {
    strings: Table<String>,
    attributes: Table<otlp::KeyValueAndUnit>,
    mappings: Table<otlp::Mapping>,
    functions: Table<otlp::Function>,
    locations: Table<otlp::Location>,
    stacks: Table<otlp::Stack>,
    /// From the profile's indexes to those in `locations`.
    located: HashMap<usize, i32>,
    resources: Vec<otlp::ResourceProfiles>,
    resource_bytes: usize,
    samples: u64,
}

fn value(key: &str, text: &str) -> Option<AnyValue> {
    let number = text.parse().ok().filter(|_| key == key::PID).map(any_value::Value::IntValue);
    Some(AnyValue { value: number.or_else(|| Some(any_value::Value::StringValue(text.into()))) })
}

fn frame_type(kind: Kind) -> &'static str {
    match kind {
        Kind::Native | Kind::Jit => "native",
        Kind::Kernel => "kernel",
        Kind::Go => "go",
        Kind::Cpython => "cpython",
        Kind::Jvm => "jvm",
        Kind::V8js => "v8js",
        Kind::Dotnet => "dotnet",
        Kind::Marker => "abort-marker",
    }
}

impl Request {
    fn text(&mut self, text: &str) -> i32 {
        self.strings.index(text.into())
    }

    fn attributes<const N: usize>(&mut self, pairs: [(&str, &str); N]) -> Vec<i32> {
        let index = |(key, text): (&str, &str)| {
            let attribute =
                otlp::KeyValueAndUnit { key_strindex: self.text(key), value: value(key, text), unit_strindex: 0 };
            self.attributes.index(attribute)
        };
        pairs.into_iter().filter(|(_, text)| !text.is_empty()).map(index).collect()
    }

    fn mapping(&mut self, file: &binnacle_profile::File) -> i32 {
        let mapping = otlp::Mapping {
            memory_start: file.start,
            memory_limit: file.limit,
            file_offset: file.offset,
            filename_strindex: self.text(file.path.rsplit('/').next().unwrap_or_default()),
            attribute_indices: self.attributes([
                ("process.executable.build_id.gnu", &file.build_id),
                ("process.executable.build_id.go", &file.go_build_id),
                ("process.executable.build_id.htlhash", &file.htlhash),
            ]),
        };
        self.mappings.index(mapping)
    }

    fn location(&mut self, profile: &Profile, index: usize) -> i32 {
        if let Some(known) = self.located.get(&index) {
            return *known;
        }
        let location = &profile.locations[index];
        let line = |line: &binnacle_profile::Line| {
            let function = otlp::Function {
                name_strindex: self.text(&line.function),
                filename_strindex: self.text(&line.file),
                ..Default::default()
            };
            otlp::Line { function_index: self.functions.index(function), line: line.line.into(), column: 0 }
        };
        let location = otlp::Location {
            lines: location.lines.iter().map(line).collect(),
            mapping_index: location.file.map_or(0, |file| self.mapping(&profile.files[file])),
            address: location.address,
            attribute_indices: self.attributes([("profile.frame.type", frame_type(location.kind))]),
        };
        *self.located.entry(index).or_insert(self.locations.index(location))
    }

    fn value_type(&mut self, name: &str, unit: &str) -> Option<otlp::ValueType> {
        Some(otlp::ValueType { type_strindex: self.text(name), unit_strindex: self.text(unit) })
    }

    fn add(&mut self, profile: &Profile, attributes: Attributes, samples: &[Events<'_>]) {
        let sample = |Events { sample, times }: &Events<'_>| {
            self.samples += times.len() as u64;
            let location_indices = sample.stack.iter().map(|index| self.location(profile, *index)).collect();
            otlp::Sample {
                stack_index: self.stacks.index(otlp::Stack { location_indices }),
                attribute_indices: self.attributes([(key::THREAD_NAME, &sample.thread)]),
                // Other backends add up the values, of which there must then be one for each time.
                values: vec![1; times.len()],
                timestamps_unix_nano: times.to_vec(),
                ..Default::default()
            }
        };
        let profiles = vec![otlp::Profile {
            samples: samples.iter().map(sample).collect(),
            sample_type: self.value_type("samples", "count"),
            period_type: self.value_type("cpu", "nanoseconds"),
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
            .map(|(key, text)| KeyValue { value: value(&key, &text), key, ..Default::default() })
            .collect();
        let resource = otlp::ResourceProfiles {
            resource: Some(Resource { attributes, ..Default::default() }),
            scope_profiles: vec![otlp::ScopeProfiles { scope: Some(scope), profiles, ..Default::default() }],
            ..Default::default()
        };
        self.resource_bytes += resource.encoded_len();
        self.resources.push(resource);
    }

    fn bytes(&self) -> usize {
        self.resource_bytes + self.strings.bytes + self.functions.bytes + self.locations.bytes + self.stacks.bytes
    }

    fn finish(self) -> (Vec<u8>, u64) {
        let dictionary = otlp::ProfilesDictionary {
            mapping_table: self.mappings.items,
            location_table: self.locations.items,
            function_table: self.functions.items,
            link_table: vec![otlp::Link { trace_id: vec![0; 16], span_id: vec![0; 8] }],
            string_table: self.strings.items,
            attribute_table: self.attributes.items,
            stack_table: self.stacks.items,
        };
        (
            ExportProfilesServiceRequest { resource_profiles: self.resources, dictionary: Some(dictionary) }
                .encode_to_vec(),
            self.samples,
        )
    }
}

/// Each with its number of samples. A process is a resource, and has `common` beneath its own attributes.
///
/// The profile must have its samples' times.
pub fn requests(profile: &Profile, common: &Attributes) -> Vec<(Vec<u8>, u64)> {
    let mut by_process: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for sample in &profile.samples {
        let events = sample.times.chunks(TIMES_AT_ONCE).map(|times| Events { sample, times });
        by_process.entry(sample.process).or_default().extend(events);
    }
    let (mut done, mut request) = (Vec::new(), Request::default());
    for (process, samples) in &by_process {
        for samples in samples.chunks(STACKS_AT_ONCE) {
            request.add(
                profile,
                common.clone().into_iter().chain(profile.processes[*process].clone()).collect(),
                samples,
            );
            done.extend((request.bytes() > REQUEST_BYTES).then(|| std::mem::take(&mut request).finish()));
        }
    }
    done.extend((request.samples > 0).then(|| request.finish()));
    done
}

#[cfg(test)]
mod tests {
    use binnacle_profile::{File, Line, Location, Sample};

    use super::*;

    #[test]
    fn every_sample_has_its_time_however_many_share_a_stack() {
        let times: Vec<u64> = (1..=600_000).collect();
        let profile = Profile {
            processes: vec![Attributes::new()],
            samples: vec![Sample { count: 600_000, times: times.clone(), ..Sample::default() }],
            ..Profile::default()
        };
        let mut sent = Vec::new();
        for (bytes, _) in requests(&profile, &Attributes::new()) {
            assert!(bytes.len() < 4 << 20);
            let resources = ExportProfilesServiceRequest::decode(&bytes[..]).unwrap().resource_profiles;
            for sample in resources.iter().flat_map(|resource| &resource.scope_profiles[0].profiles[0].samples) {
                assert_eq!(sample.values, vec![1; sample.timestamps_unix_nano.len()]);
                sent.extend_from_slice(&sample.timestamps_unix_nano);
            }
        }
        assert!(sent == times);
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
                .map(|index| Sample { process: 0, thread: "t".into(), stack: vec![index], count: 2, times: vec![1, 2] })
                .collect(),
            ..Profile::default()
        };
        let parts = requests(&profile, &Attributes::new());
        assert_eq!((parts.len(), parts.iter().map(|part| part.1).sum::<u64>()), (2, 24_000));
        for (bytes, _) in parts {
            let tables = ExportProfilesServiceRequest::decode(&bytes[..]).unwrap().dictionary.unwrap();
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
                ("process.executable.build_id.gnu", value("", "feed"))
            );
            assert_eq!(
                attribute(&tables.location_table[1].attribute_indices),
                ("profile.frame.type", value("", "native"))
            );
        }
    }
}
