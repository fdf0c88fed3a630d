//! The tables of strings, frames and stacks that all the profiles in one request refer to by index.

use std::collections::HashMap;

use binnacle_profile::{File, Kind, Line, Profile, key};
use opentelemetry_proto::tonic::common::v1::{AnyValue, any_value};
use opentelemetry_proto::tonic::profiles::v1development as otlp;
use prost::Message;

/// About what an entry's tag and length add to a table's encoding.
const ENTRY_OVERHEAD_BYTES: usize = 4;

/// A list in which entry 0 is the empty value, and no entry is repeated.
struct Table<T> {
    entries: Vec<T>,
    /// From an entry's encoding to its index.
    indexes: HashMap<Vec<u8>, i32>,
    encoded_bytes: usize,
}

impl<T: Message + Default> Default for Table<T> {
    fn default() -> Self {
        Self { entries: vec![T::default()], indexes: HashMap::from([(Vec::new(), 0)]), encoded_bytes: 0 }
    }
}

impl<T: Message> Table<T> {
    /// The index of an entry, which is added if it is new.
    fn intern(&mut self, entry: T) -> i32 {
        *self.indexes.entry(entry.encode_to_vec()).or_insert_with_key(|encoded| {
            self.encoded_bytes += encoded.len() + ENTRY_OVERHEAD_BYTES;
            self.entries.push(entry);
            self.entries.len() as i32 - 1
        })
    }
}

/// The dictionary of a request that is being built. Its methods add what is new, and give indexes.
#[derive(Default)]
pub struct Dictionary {
    strings: Table<String>,
    attributes: Table<otlp::KeyValueAndUnit>,
    mappings: Table<otlp::Mapping>,
    functions: Table<otlp::Function>,
    locations: Table<otlp::Location>,
    stacks: Table<otlp::Stack>,
    /// From the indexes of the profile's locations to those in `locations`.
    location_indexes: HashMap<usize, i32>,
}

impl Dictionary {
    /// The index of a stack, which is given as indexes into the profile's locations.
    pub fn stack(&mut self, profile: &Profile, stack: &[usize]) -> i32 {
        let location_indices = stack.iter().map(|index| self.location(profile, *index)).collect();
        self.stacks.intern(otlp::Stack { location_indices })
    }

    /// The indexes of some attributes, given as keys and values. Those with an empty value are left out.
    pub fn attributes(&mut self, attributes: &[(&str, &str)]) -> Vec<i32> {
        let known = attributes.iter().filter(|(_, text)| !text.is_empty());
        known.map(|(key, text)| self.attribute(key, text)).collect()
    }

    /// What a profile's values or period measure, and in which unit.
    pub fn value_type(&mut self, name: &str, unit: &str) -> otlp::ValueType {
        otlp::ValueType { type_strindex: self.string(name), unit_strindex: self.string(unit) }
    }

    /// About how large the dictionary is when encoded. The small tables are not counted.
    pub fn encoded_bytes(&self) -> usize {
        self.strings.encoded_bytes
            + self.functions.encoded_bytes
            + self.locations.encoded_bytes
            + self.stacks.encoded_bytes
    }

    /// The dictionary as it is sent.
    pub fn finish(self) -> otlp::ProfilesDictionary {
        otlp::ProfilesDictionary {
            mapping_table: self.mappings.entries,
            location_table: self.locations.entries,
            function_table: self.functions.entries,
            // No sample links to a span, so this has only its empty entry.
            link_table: vec![otlp::Link { trace_id: vec![0; 16], span_id: vec![0; 8] }],
            string_table: self.strings.entries,
            attribute_table: self.attributes.entries,
            stack_table: self.stacks.entries,
        }
    }

    fn string(&mut self, text: &str) -> i32 {
        self.strings.intern(text.into())
    }

    fn attribute(&mut self, key: &str, text: &str) -> i32 {
        let key_strindex = self.string(key);
        let value = Some(attribute_value(key, text));
        self.attributes.intern(otlp::KeyValueAndUnit { key_strindex, value, unit_strindex: 0 })
    }

    fn location(&mut self, profile: &Profile, index: usize) -> i32 {
        if let Some(known) = self.location_indexes.get(&index) {
            return *known;
        }
        let location = &profile.locations[index];
        let entry = otlp::Location {
            lines: location.lines.iter().map(|line| self.line(line)).collect(),
            mapping_index: location.file.map_or(0, |file| self.mapping(&profile.files[file])),
            address: location.address,
            attribute_indices: self.attributes(&[("profile.frame.type", frame_type(location.kind))]),
        };
        let added = self.locations.intern(entry);
        self.location_indexes.insert(index, added);
        added
    }

    fn line(&mut self, line: &Line) -> otlp::Line {
        let function = otlp::Function {
            name_strindex: self.string(&line.function),
            filename_strindex: self.string(&line.file),
            ..Default::default()
        };
        otlp::Line { function_index: self.functions.intern(function), line: line.line.into(), column: 0 }
    }

    fn mapping(&mut self, file: &File) -> i32 {
        let mapping = otlp::Mapping {
            memory_start: file.start,
            memory_limit: file.limit,
            file_offset: file.offset,
            filename_strindex: self.string(file.name()),
            attribute_indices: self.attributes(&[
                ("process.executable.build_id.gnu", &file.build_id),
                ("process.executable.build_id.go", &file.go_build_id),
                ("process.executable.build_id.htlhash", &file.htlhash),
            ]),
        };
        self.mappings.intern(mapping)
    }
}

/// An attribute's value in the type that the semantic conventions give it: a PID is a number, and the rest is text.
pub fn attribute_value(key: &str, text: &str) -> AnyValue {
    let value = match text.parse() {
        Ok(pid) if key == key::PID => any_value::Value::IntValue(pid),
        _ => any_value::Value::StringValue(text.into()),
    };
    AnyValue { value: Some(value) }
}

/// The value of the attribute `profile.frame.type`.
fn frame_type(kind: Kind) -> &'static str {
    match kind {
        Kind::Native | Kind::Jit => "native",
        Kind::Kernel => "kernel",
        Kind::Go => "go",
        Kind::Cpython => "cpython",
        Kind::Jvm => "jvm",
        Kind::V8js => "v8js",
        Kind::Dotnet => "dotnet",
        Kind::Ruby => "ruby",
        Kind::Php => "php",
        Kind::Perl => "perl",
        Kind::Marker => "abort-marker",
    }
}
