//! The messages of pprof's `profile.proto`, with only the fields that are used.
//!
//! Every text is an index into [`Profile::strings`]. Mappings, locations and functions are referred to by their IDs,
//! which start at 1.

use prost::Message;

/// The whole file, before it is compressed.
#[derive(Message)]
pub struct Profile {
    #[prost(message, repeated, tag = 1)]
    pub sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = 2)]
    pub samples: Vec<Sample>,
    #[prost(message, repeated, tag = 3)]
    pub mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = 4)]
    pub locations: Vec<Location>,
    #[prost(message, repeated, tag = 5)]
    pub functions: Vec<Function>,
    #[prost(string, repeated, tag = 6)]
    pub strings: Vec<String>,
    #[prost(uint64, tag = 9)]
    pub time_nanos: u64,
    #[prost(uint64, tag = 10)]
    pub duration_nanos: u64,
    #[prost(message, optional, tag = 11)]
    pub period_type: Option<ValueType>,
    #[prost(uint64, tag = 12)]
    pub period: u64,
    #[prost(uint64, repeated, tag = 13)]
    pub comments: Vec<u64>,
}

/// What a value measures, and in which unit.
#[derive(Clone, Copy, Message)]
pub struct ValueType {
    #[prost(uint64, tag = 1)]
    pub name: u64,
    #[prost(uint64, tag = 2)]
    pub unit: u64,
}

/// A stack, leaf first, with a value for each of the sample types.
#[derive(Message)]
pub struct Sample {
    #[prost(uint64, repeated, tag = 1)]
    pub locations: Vec<u64>,
    #[prost(uint64, repeated, tag = 2)]
    pub values: Vec<u64>,
    #[prost(message, repeated, tag = 3)]
    pub labels: Vec<Label>,
}

/// An attribute of a sample.
#[derive(Message)]
pub struct Label {
    #[prost(uint64, tag = 1)]
    pub key: u64,
    #[prost(uint64, tag = 2)]
    pub text: u64,
}

/// An executable or library.
#[derive(Message)]
pub struct Mapping {
    #[prost(uint64, tag = 1)]
    pub id: u64,
    #[prost(uint64, tag = 2)]
    pub start: u64,
    #[prost(uint64, tag = 3)]
    pub limit: u64,
    #[prost(uint64, tag = 4)]
    pub offset: u64,
    #[prost(uint64, tag = 5)]
    pub path: u64,
    #[prost(uint64, tag = 6)]
    pub build_id: u64,
    #[prost(bool, tag = 7)]
    pub has_functions: bool,
}

/// A frame. Its mapping is 0 if it is in no file.
#[derive(Message)]
pub struct Location {
    #[prost(uint64, tag = 1)]
    pub id: u64,
    #[prost(uint64, tag = 2)]
    pub mapping: u64,
    #[prost(uint64, tag = 3)]
    pub address: u64,
    #[prost(message, repeated, tag = 4)]
    pub lines: Vec<Line>,
}

/// A function, and a line of its source.
#[derive(Message)]
pub struct Line {
    #[prost(uint64, tag = 1)]
    pub function: u64,
    #[prost(uint64, tag = 2)]
    pub number: u64,
}

/// A function's name and source file.
#[derive(Message)]
pub struct Function {
    #[prost(uint64, tag = 1)]
    pub id: u64,
    #[prost(uint64, tag = 2)]
    pub name: u64,
    #[prost(uint64, tag = 4)]
    pub file: u64,
}
