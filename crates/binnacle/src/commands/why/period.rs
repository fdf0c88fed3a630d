//! A stretch of time, as the report's JSON has it.

use binnacle_api::moment::{Window, timestamp};
use serde::ser::{Serialize, SerializeStruct, Serializer};

/// A window that is written as the fields `since` and `until`, to the second.
#[derive(Clone, Copy)]
pub struct Period(pub Window);

impl Serialize for Period {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(Window { since_millis, until_millis }) = *self;
        let mut fields = serializer.serialize_struct("Period", 2)?;
        fields.serialize_field("since", &format!("{:.0}", timestamp(since_millis)))?;
        fields.serialize_field("until", &format!("{:.0}", timestamp(until_millis)))?;
        fields.end()
    }
}
