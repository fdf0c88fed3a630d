//! The addresses that the operator's servers listen on.

use anyhow::{Context, Result, anyhow, bail};
use tokio::net::TcpListener;

/// Where a server listens.
#[derive(Clone)]
pub struct Address {
    /// Each as `host:port`, to try in order, since a host may lack IPv6.
    candidates: Vec<String>,
}

impl Address {
    /// Parses an address as Go does. `None` turns the server off.
    ///
    /// One without a host, such as `:8081`, means every interface, or with `local` only loopback.
    pub fn parse(text: &str, local: bool) -> Result<Option<Self>> {
        if matches!(text, "" | "0") {
            return Ok(None);
        }
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if port.parse::<u16>().is_ok() => (host, port),
            _ => bail!("{text:?} is not an address such as :8081 or 127.0.0.1:8081"),
        };
        let hosts: &[&str] = match host {
            "" if local => &["127.0.0.1"],
            "" => &["[::]", "0.0.0.0"],
            _ => &[host],
        };
        Ok(Some(Self { candidates: hosts.iter().map(|host| format!("{host}:{port}")).collect() }))
    }

    /// Binds the first candidate that works. `what` names the server in the log and in errors.
    pub async fn listen(&self, what: &str) -> Result<TcpListener> {
        let mut last_error = anyhow!("no address for {what}");
        for address in &self.candidates {
            match TcpListener::bind(address).await.with_context(|| format!("listening on {address} for {what}")) {
                Ok(listener) => {
                    tracing::info!(address = %listener.local_addr()?, "serving {what}");
                    return Ok(listener);
                }
                Err(error) => last_error = error,
            }
        }
        Err(last_error)
    }
}

#[cfg(test)]
impl Address {
    /// The candidates, with spaces between them.
    pub fn describe(&self) -> String {
        self.candidates.join(" ")
    }
}
