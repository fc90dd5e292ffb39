//! Replies that come compressed. The API server does that to those over 128 KiB, if asked.

use std::io::Write;

use flate2::write::GzDecoder;
use http::{HeaderMap, header};

use super::ApiError;
use super::request::LARGEST_REPLY;

pub(super) struct Gunzip(GzDecoder<Vec<u8>>);

impl Gunzip {
    pub fn for_reply(headers: &HeaderMap) -> Option<Self> {
        (headers.get(header::CONTENT_ENCODING)? == "gzip").then(|| Self(GzDecoder::new(Vec::new())))
    }

    /// All that this chunk completes.
    pub fn feed(&mut self, chunk: &[u8]) -> Result<Vec<u8>, ApiError> {
        let broken = |_| ApiError::Malformed("broken gzip");
        // A piece grows a thousandfold at most.
        for piece in chunk.chunks(4096) {
            self.0.write_all(piece).map_err(broken)?;
            if self.0.get_ref().len() > LARGEST_REPLY {
                return Err(ApiError::Malformed("a reply of over 64 MiB"));
            }
        }
        self.0.flush().map_err(broken)?;
        Ok(std::mem::take(self.0.get_mut()))
    }
}
