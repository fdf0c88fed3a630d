//! Reads a zlib stream with zlib-rs, which is faster than flate2's own backend.
//!
//! flate2 could use it too, but only for the whole binary, and its fastest level would then make OTLP's requests larger.

use std::io::{self, BufRead, Read};

use zlib_rs::{Inflate, InflateFlush, Status};

/// The largest window that zlib has.
const WINDOW_BITS: u8 = 15;

/// The inflated bytes of a stream. One that is cut short just ends.
pub struct Inflater<R> {
    input: R,
    state: Inflate,
}

impl<R> Inflater<R> {
    /// Starts at the stream's header.
    pub fn new(input: R) -> Self {
        Self { input, state: Inflate::new(true, WINDOW_BITS) }
    }
}

impl<R: BufRead> Read for Inflater<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        loop {
            let (read_before, written_before) = (self.state.total_in(), self.state.total_out());
            let status = self.state.decompress(self.input.fill_buf()?, output, InflateFlush::NoFlush);
            let status = status.map_err(|error| io::Error::other(error.as_str()))?;
            let (read, written) = (self.state.total_in() - read_before, self.state.total_out() - written_before);
            self.input.consume(read as usize);
            // The header of a block takes input and gives no output.
            let needs_more_input = status == Status::Ok && written == 0 && read > 0;
            if !needs_more_input {
                return Ok(written as usize);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use super::*;

    #[test]
    fn a_stream_is_read_in_pieces_of_any_size_and_a_cut_one_gives_its_start() {
        let text = include_bytes!("inflater.rs");
        let mut stream = Vec::new();
        flate2::read::ZlibEncoder::new(&text[..], flate2::Compression::default()).read_to_end(&mut stream).unwrap();
        let inflate = |stream: &[u8], piece| {
            let mut bytes = Vec::new();
            Inflater::new(BufReader::with_capacity(piece, stream)).read_to_end(&mut bytes).map(|_| bytes)
        };
        for piece in [1, 7, 4096] {
            assert_eq!(inflate(&stream, piece).unwrap(), text);
            assert!(text.starts_with(&inflate(&stream[..stream.len() / 2], piece).unwrap()));
            assert!(inflate(text, piece).is_err());
        }
    }
}
