//! What one reading shows: of a connection to the endpoint, or of the pod's counters.

use std::time::Duration;

use binnacle_linux::network::Counters;
use binnacle_linux::socket::{Connection, Totals};

use super::endpoint::{Endpoint, Host};

/// More than a segment has that carries only a ping or the like. An HTTP/2 ping takes 17 bytes, or 46 under TLS.
const CONTROL_BYTES: u64 = 48;
/// Less than the smallest export has beyond that. Its headers alone are longer.
const EXPORT_BYTES: u64 = 128;
/// Less than the smallest answer to an export has, and more than a gRPC server says to a client that speaks HTTP/1.
const ANSWER_BYTES: u64 = 32;
/// More than a TLS handshake sends, even with a post-quantum key and a chain of client certificates.
const HANDSHAKE_BYTES: u64 = 8 << 10;
/// The fewest packets that it takes to open and close a connection.
const PACKETS_OF_CONNECTION: u64 = 6;

/// What has happened on a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traffic {
    /// The peer has acknowledged and answered an export, this long ago.
    Export(Duration),
    /// The peer has answered something that may be an export, this long ago.
    Unproven(Duration),
    /// Something was sent, and the peer has not answered. A look seldom meets a request that is only in flight.
    Unanswered,
    /// There was nothing, or only pings.
    Quiet,
}

/// What is known of a connection from before a reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Baseline {
    /// It was there when the watch began, so its traffic may be of any age.
    Old,
    /// It was opened during the watch.
    New,
    /// It had carried this much.
    Read(Totals),
}

/// A hint at why no export was seen, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    /// Names were looked up, and no connection followed.
    Unresolved,
    /// Connections were opened, and none that is still open leads to the endpoint.
    ShortConnections,
    /// Attempts to connect got no answer, or had no route.
    Unreachable,
    /// Attempts to connect were refused.
    Refused,
    /// See [`Traffic::Unproven`].
    Unproven,
    /// See [`Traffic::Unanswered`].
    Unanswered,
}

/// Says what has happened on a connection to `endpoint` since `baseline`.
///
/// The peer's kernel acknowledges bytes that its program never reads, so only an answer proves that they arrived.
pub fn of_connection(connection: &Connection, baseline: Baseline, endpoint: &Endpoint) -> Traffic {
    let totals = connection.totals;
    let before = match baseline {
        Baseline::Read(before) => before,
        Baseline::Old | Baseline::New => Totals::default(),
    };
    let control_bytes = CONTROL_BYTES * u64::from(totals.segments_sent.wrapping_sub(before.segments_sent));
    let payload = totals.bytes_acked.saturating_sub(before.bytes_acked).saturating_sub(control_bytes);
    let has_request = payload >= EXPORT_BYTES;
    let has_answer = totals.bytes_received.saturating_sub(before.bytes_received) >= ANSWER_BYTES;

    if has_request && has_answer {
        let ago = connection.since_sent.max(connection.since_received);
        let may_be_handshake = endpoint.may_be_tls && payload < HANDSHAKE_BYTES;
        let is_doubtful = match baseline {
            Baseline::Old => may_be_handshake || endpoint.may_ping(),
            Baseline::New => may_be_handshake,
            Baseline::Read(before) => may_be_handshake && before.bytes_received == 0,
        };
        return if is_doubtful { Traffic::Unproven(ago) } else { Traffic::Export(ago) };
    }
    // A gRPC client sends only a short greeting until the server has sent its own.
    let is_ungreeted = totals.segments_sent > 0 && totals.bytes_received == 0;
    if has_request || is_ungreeted || connection.is_retransmitting { Traffic::Unanswered } else { Traffic::Quiet }
}

/// Says what a change of the pod's counters suggests, while a container has no sound connection to `endpoint`.
pub fn of_counters(change: &Counters, endpoint: &Endpoint) -> Option<Sign> {
    // A probe that calls its own pod cannot be an export to another.
    let within_pod = change.accepted.min(change.loopback_packets / PACKETS_OF_CONNECTION);
    let other_attempts = change.failures + if endpoint.is_loopback() { 0 } else { within_pod };
    // An attempt to reach a host that is gone also fails, but only after its SYN was sent again.
    if change.failures > change.syn_retransmits {
        Some(Sign::Refused)
    } else if change.syn_retransmits > 0 || change.no_routes > 0 {
        Some(Sign::Unreachable)
    } else if change.attempts > other_attempts {
        Some(Sign::ShortConnections)
    } else {
        (change.datagrams > 0 && endpoint.host == Host::Name).then_some(Sign::Unresolved)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AGO: Duration = Duration::from_secs(7);

    fn named(port: u16, may_be_tls: bool) -> Endpoint {
        Endpoint { host: Host::Name, port: Some(port), may_be_tls, may_use_proxy: false }
    }

    fn totals(bytes_acked: u64, segments_sent: u32, bytes_received: u64) -> Totals {
        Totals { bytes_acked, bytes_received, segments_sent }
    }

    fn connection(totals: Totals) -> Connection {
        let peer = "10.0.0.1:4318".parse().unwrap();
        Connection {
            peer,
            is_established: true,
            is_retransmitting: false,
            totals,
            since_sent: AGO,
            since_received: AGO,
        }
    }

    #[test]
    fn only_an_answered_export_is_proof() {
        use Baseline::{New, Old, Read};
        use Traffic::{Export, Quiet, Unanswered, Unproven};
        let [http, grpc, tls] = &[named(4318, false), named(4317, false), named(4317, true)];
        let earlier = Read(totals(2000, 4, 500));
        let cases = [
            ("a first export", http, New, totals(962, 2, 115), Export(AGO)),
            ("a later export", grpc, earlier, totals(2776, 7, 568), Export(AGO)),
            ("an export before the watch", http, Old, totals(962, 2, 115), Export(AGO)),
            ("an export or a ping before the watch", grpc, Old, totals(1440, 4, 126), Unproven(AGO)),
            ("nothing new", http, earlier, totals(2000, 4, 500), Quiet),
            ("only opened", http, New, totals(1, 0, 0), Quiet),
            ("closed by the peer", http, earlier, totals(2000, 4, 501), Quiet),
            ("a gRPC greeting", grpc, New, totals(90, 3, 40), Quiet),
            ("a hundred pings", tls, earlier, totals(5900, 104, 4400), Quiet),
            ("a handshake", tls, New, totals(5000, 5, 4000), Unproven(AGO)),
            ("a handshake that was under way", tls, Read(totals(1, 0, 0)), totals(5000, 5, 4000), Unproven(AGO)),
            ("more than a handshake", tls, New, totals(12000, 12, 4000), Export(AGO)),
            ("an export after a handshake", tls, earlier, totals(2800, 6, 600), Export(AGO)),
            ("a peer that does not read", http, earlier, totals(90000, 70, 500), Unanswered),
            ("a gRPC peer that does not read", grpc, New, totals(60, 2, 0), Unanswered),
            ("HTTP to a port for gRPC", grpc, New, totals(962, 2, 16), Unanswered),
        ];
        for (name, endpoint, baseline, totals, expected) in cases {
            assert_eq!(of_connection(&connection(totals), baseline, endpoint), expected, "{name}");
        }
        let cut_off = Connection { is_retransmitting: true, ..connection(totals(2000, 9, 500)) };
        assert_eq!(of_connection(&cut_off, earlier, http), Unanswered);
    }

    #[test]
    fn counters_suggest_a_cause() {
        let none = Counters::default();
        let to_itself = Counters { attempts: 3, accepted: 3, loopback_packets: 30, ..none };
        let cases = [
            (none, None),
            (Counters { accepted: 9, ..none }, None),
            (to_itself, None),
            (Counters { attempts: 5, failures: 4, datagrams: 8, ..none }, Some(Sign::Refused)),
            (Counters { attempts: 1, syn_retransmits: 3, ..none }, Some(Sign::Unreachable)),
            (Counters { attempts: 1, failures: 1, syn_retransmits: 2, ..none }, Some(Sign::Unreachable)),
            (Counters { no_routes: 1, ..none }, Some(Sign::Unreachable)),
            (Counters { attempts: 3, accepted: 9, datagrams: 6, ..none }, Some(Sign::ShortConnections)),
            (Counters { datagrams: 6, ..to_itself }, Some(Sign::Unresolved)),
        ];
        for (change, expected) in cases {
            assert_eq!(of_counters(&change, &named(4318, false)), expected, "{change:?}");
        }
        let sidecar = Endpoint { host: Host::Addresses(vec![[127, 0, 0, 1].into()]), ..named(4318, false) };
        assert_eq!(of_counters(&to_itself, &sidecar), Some(Sign::ShortConnections));
        assert_eq!(of_counters(&Counters { datagrams: 6, ..none }, &sidecar), None);
    }
}
