//! The counters of a process's network namespace, which all containers of a pod share.

use crate::process;

/// A namespace can have any number of interfaces. The loopback one comes first.
const MAX_BYTES: usize = 16 << 10;

/// What has happened in a network namespace since it was made, or between two readings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Attempts to open a TCP connection.
    pub attempts: u64,
    /// Those that the kernel ended, as after a reset or an ICMP error. One that its program gives up is not among them.
    pub failures: u64,
    /// SYN segments that were sent again, for want of an answer.
    pub syn_retransmits: u64,
    /// IPv4 packets and connections for which there was no route.
    pub no_routes: u64,
    /// TCP connections that were accepted.
    pub accepted: u64,
    /// Packets on the loopback interface, as of the latest attempt.
    pub loopback_packets: u64,
    /// UDP datagrams that were sent over IPv4, such as DNS queries.
    pub datagrams: u64,
    /// TCP segments of any kind that were sent again.
    pub retransmits: u64,
}

impl Counters {
    /// Reads the counters of a process's namespace. An earlier reading spares the files that have nothing new to tell.
    pub fn read(pid: u32, earlier: Option<&Self>) -> Option<Self> {
        let earlier = earlier.copied().unwrap_or_default();
        let snmp = read(pid, "snmp")?;
        let mut counters = Self {
            attempts: field(&snmp, "Tcp:", "ActiveOpens")?,
            failures: field(&snmp, "Tcp:", "AttemptFails")?,
            no_routes: field(&snmp, "Ip:", "OutNoRoutes")?,
            accepted: field(&snmp, "Tcp:", "PassiveOpens")?,
            datagrams: field(&snmp, "Udp:", "OutDatagrams")?,
            retransmits: field(&snmp, "Tcp:", "RetransSegs")?,
            ..earlier
        };
        if counters.retransmits != earlier.retransmits {
            counters.syn_retransmits = field(&read(pid, "netstat")?, "TcpExt:", "TCPSynRetrans")?;
        }
        if counters.attempts != earlier.attempts {
            counters.loopback_packets = loopback_packets(&read(pid, "dev")?).unwrap_or_default();
        }
        Some(counters)
    }

    /// What has happened since an earlier reading.
    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            attempts: self.attempts.saturating_sub(earlier.attempts),
            failures: self.failures.saturating_sub(earlier.failures),
            syn_retransmits: self.syn_retransmits.saturating_sub(earlier.syn_retransmits),
            no_routes: self.no_routes.saturating_sub(earlier.no_routes),
            accepted: self.accepted.saturating_sub(earlier.accepted),
            loopback_packets: self.loopback_packets.saturating_sub(earlier.loopback_packets),
            datagrams: self.datagrams.saturating_sub(earlier.datagrams),
            retransmits: self.retransmits.saturating_sub(earlier.retransmits),
        }
    }
}

fn read(pid: u32, name: &str) -> Option<String> {
    let mut buffer = [0; MAX_BYTES];
    let bytes = process::read_once(format!("/proc/{pid}/net/{name}"), &mut buffer)?;
    Some(String::from_utf8_lossy(bytes).into_owned())
}

/// A number in a file where each table is a line of names and a line of values, and both start with its label.
fn field(text: &str, label: &str, name: &str) -> Option<u64> {
    let mut lines = text.lines().filter_map(|line| line.strip_prefix(label)).map(str::split_ascii_whitespace);
    let column = lines.next()?.position(|each| each == name)?;
    lines.next()?.nth(column)?.parse().ok()
}

fn loopback_packets(devices: &str) -> Option<u64> {
    let line = devices.lines().find_map(|line| line.trim_start().strip_prefix("lo:"))?;
    line.split_ascii_whitespace().nth(1)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_found_by_its_table_and_name() {
        let text = "Udp: InErrors OutDatagrams\nUdp: 1 2\nUdpLite: OutDatagrams\nUdpLite: 3\nTcp: MaxConn\n";
        assert_eq!(field(text, "Udp:", "OutDatagrams"), Some(2));
        assert_eq!(field(text, "Udp:", "Out"), None);
        assert_eq!(field(text, "Tcp:", "MaxConn"), None);
        assert_eq!(loopback_packets(" face |bytes packets\n  silo: 1 2\n    lo:    900      12    0\n"), Some(12));
    }

    #[test]
    fn this_kernel_has_every_counter() {
        // Counters that differ from the kernel's make it read `netstat` too.
        let earlier = Counters { retransmits: u64::MAX, syn_retransmits: u64::MAX, ..Counters::default() };
        let counters = Counters::read(std::process::id(), Some(&earlier)).unwrap();
        assert_ne!(counters.syn_retransmits, u64::MAX);
    }
}
