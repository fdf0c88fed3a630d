//! The `google.rpc` messages in which an endpoint explains a failure. Only the fields that are read are declared.

use std::time::Duration;

use prost::Message;

/// `google.rpc.Status`: the body of an HTTP error, or the details of a gRPC one.
#[derive(Message)]
pub struct RpcStatus {
    /// The error, in words.
    #[prost(string, tag = 2)]
    pub message: String,
    #[prost(message, repeated, tag = 3)]
    details: Vec<Any>,
}

/// `google.protobuf.Any`
#[derive(Message)]
struct Any {
    #[prost(string, tag = 1)]
    type_url: String,
    #[prost(bytes = "vec", tag = 2)]
    value: Vec<u8>,
}

/// `google.rpc.RetryInfo`
#[derive(Message)]
struct RetryInfo {
    #[prost(message, optional, tag = 1)]
    retry_delay: Option<Delay>,
}

/// `google.protobuf.Duration`, with fields so narrow that no value overflows a [`Duration`].
#[derive(Message)]
struct Delay {
    #[prost(uint32, tag = 1)]
    seconds: u32,
    #[prost(uint32, tag = 2)]
    nanos: u32,
}

impl RpcStatus {
    /// The wait that the endpoint asks for, if the details have a `RetryInfo`.
    pub fn retry_delay(&self) -> Option<Duration> {
        let detail = self.details.iter().find(|detail| detail.type_url.ends_with("google.rpc.RetryInfo"))?;
        let delay = RetryInfo::decode(detail.value.as_slice()).ok()?.retry_delay?;
        Some(Duration::new(delay.seconds.into(), delay.nanos))
    }

    /// A status that asks for a wait.
    #[cfg(test)]
    pub fn with_retry_delay(seconds: u32) -> Self {
        let info = RetryInfo { retry_delay: Some(Delay { seconds, nanos: 0 }) };
        let detail = Any { type_url: "type.googleapis.com/google.rpc.RetryInfo".into(), value: info.encode_to_vec() };
        Self { message: String::new(), details: vec![detail] }
    }
}
