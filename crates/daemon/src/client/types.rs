//! The types that both versions of HTTP share.

use http_body_util::combinators::UnsyncBoxBody;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use tower::BoxError;

/// Opens a TCP connection, with TLS if the URL asks for it.
pub type Connector = HttpsConnector<HttpConnector>;

/// A response whose body is still arriving.
pub type StreamingResponse = http::Response<UnsyncBoxBody<bytes::Bytes, BoxError>>;
