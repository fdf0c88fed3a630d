//! Values as gzipped JSON, and a bound on what is read.

use std::io::{BufWriter, Error, ErrorKind, Read, Result};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The most that a file or an answer may hold, also once it is uncompressed.
const MAX_BYTES: u64 = 256 << 20;

/// A value as gzipped JSON.
pub fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut writer = BufWriter::new(GzEncoder::new(Vec::new(), Compression::default()));
    serde_json::to_writer(&mut writer, value)?;
    writer.into_inner()?.finish()
}

/// The value in gzipped JSON.
pub fn from_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    Ok(serde_json::from_slice(&unzip(bytes)?)?)
}

/// The content of gzipped bytes.
pub fn unzip(bytes: &[u8]) -> Result<Vec<u8>> {
    read_bounded(GzDecoder::new(bytes))
}

/// All that a reader gives, unless that is too much.
pub fn read_bounded(reader: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::new(ErrorKind::InvalidData, format!("it holds more than {} MiB", MAX_BYTES >> 20)));
    }
    Ok(bytes)
}
