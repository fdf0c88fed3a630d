//! The memory that the bodies of requests and responses take.
//!
//! Bodies in flight share 64 MiB. Of that, 24 MiB is kept for the first 64 KiB of each request, its prefix. So a few
//! large requests cannot crowd out the small ones of ordinary pods.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use tokio::sync::Notify;
use tokio::time::timeout;

use super::handler::Response;
use super::pool::{Pool, Share};
use super::rejection::Rejection;

/// An admission review holds an object twice, and the API server takes up to 3 MiB for one.
const MAX_BODY_BYTES: usize = 8 << 20;
/// How much of a request's body is its prefix.
pub const PREFIX_BYTES: usize = 64 << 10;
const PREFIX_POOL_BYTES: usize = 24 << 20;
const OVERFLOW_POOL_BYTES: usize = 40 << 20;
/// What a request takes before any of its body has come. One HTTP/2 connection can open hundreds.
const REQUEST_OVERHEAD_BYTES: usize = 4 << 10;
/// The most that a response is charged, so that even one larger than the pool can be sent.
const MAX_RESPONSE_CHARGE: usize = OVERFLOW_POOL_BYTES / 2;
const READ_TIMEOUT: Duration = Duration::from_secs(5);

/// The memory for all bodies of one server.
pub struct BodyBudget {
    prefixes: Arc<Pool>,
    /// For what follows a request's prefix, and for large responses.
    overflow: Arc<Pool>,
}

impl BodyBudget {
    /// Makes a budget with nothing in use.
    pub fn new() -> Self {
        Self { prefixes: Pool::new(PREFIX_POOL_BYTES), overflow: Pool::new(OVERFLOW_POOL_BYTES) }
    }

    /// Opens an empty reservation for one request.
    pub fn reservation(&self) -> Reservation {
        let evicted = Arc::<Notify>::default();
        Reservation { prefix: self.prefixes.share(&evicted), overflow: self.overflow.share(&evicted), evicted }
    }

    /// Counts a large response against the budget until it is sent, since its client may never read it.
    ///
    /// `evicted` is notified if the memory is needed for another client.
    pub fn charge(&self, response: Response, evicted: &Arc<Notify>) -> Result<Response, Rejection> {
        let size = known_size(response.body());
        if size <= PREFIX_BYTES {
            return Ok(response);
        }
        let mut share = self.overflow.share(evicted);
        share.grow(size.min(MAX_RESPONSE_CHARGE))?;
        share.wait_for_client();
        Ok(response.map(|body| {
            let charged = ChargedBytes { bytes: body.into_inner().unwrap_or_default(), _share: share };
            Full::new(Bytes::from_owner(charged))
        }))
    }
}

/// The body of a response, which gives its share back when hyper drops it.
struct ChargedBytes {
    bytes: Bytes,
    _share: Share,
}

impl AsRef<[u8]> for ChargedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// What one request's body takes of the budget. It is given back when this is dropped.
pub struct Reservation {
    prefix: Share,
    overflow: Share,
    evicted: Arc<Notify>,
}

impl Reservation {
    /// Reads a whole body. It fails if the client is too slow, or if the memory is needed for a faster one.
    pub async fn read_body(&mut self, body: Incoming) -> Result<Vec<u8>, Rejection> {
        let evicted = self.evicted.clone();
        tokio::select! {
            biased;
            read = timeout(READ_TIMEOUT, self.read_frames(body)) => read.unwrap_or(Err(Rejection::TooSlow)),
            () = evicted.notified() => Err(Rejection::Busy),
        }
    }

    async fn read_frames(&mut self, mut body: Incoming) -> Result<Vec<u8>, Rejection> {
        let content_length = known_size(&body);
        if content_length > MAX_BODY_BYTES {
            return Err(Rejection::TooLarge);
        }
        self.prefix.grow(REQUEST_OVERHEAD_BYTES)?;
        self.prefix.wait_for_client();
        self.overflow.wait_for_client();
        let mut received = Vec::new();
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|_| Rejection::CutOff)?;
            // A frame without data holds trailers, which no handler reads.
            let Ok(chunk) = frame.into_data() else { continue };
            let size_with_chunk = received.len() + chunk.len();
            if size_with_chunk > MAX_BODY_BYTES {
                return Err(Rejection::TooLarge);
            }
            if size_with_chunk <= PREFIX_BYTES {
                self.prefix.grow(chunk.len())?;
            } else {
                self.overflow.grow(chunk.len())?;
            }
            if received.is_empty() {
                // The length is only the client's claim, so no more than a prefix is allocated ahead of the data.
                received.reserve(content_length.min(PREFIX_BYTES));
            }
            received.extend_from_slice(&chunk);
        }
        self.prefix.stop_waiting();
        self.overflow.stop_waiting();
        Ok(received)
    }
}

/// The size that a body says it has, or 0 if it does not say.
fn known_size(body: &impl Body) -> usize {
    usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX)
}
