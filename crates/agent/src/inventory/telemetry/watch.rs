//! Watches the traffic of a container that has an agent, and reads no more than its state needs.
//!
//! A container that sends costs the read of one socket. The pod's counters are read when that shows nothing, and the
//! container's descriptors only when the counters show a new connection.

use std::io;
use std::time::{Duration, Instant};

use binnacle_api::inventory::{Telemetry, TelemetryCause};
use binnacle_linux::network::Counters;
use binnacle_linux::process;

use super::connections::{Connections, Event};
use super::endpoint::{Endpoint, Host, Peer};
use super::history::{Export, History, LATELY};
use super::presence::Agent;
use super::processes::Processes;
use super::signs::{self, Sign, Traffic};

/// How old the counters may get while all is well. A failure is looked for in what has changed since.
const OLDEST_COUNTERS: Duration = Duration::from_secs(300);
/// For this long after its start, an agent may try the metadata servers of clouds that it is not in.
const STARTUP: Duration = Duration::from_secs(15);
/// How long to leave a container alone that could not be read.
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(600);

/// What a container's pod says of it.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// The container's name.
    pub container: String,
    /// Whether a service mesh's proxy takes the pod's connections.
    pub has_mesh_proxy: bool,
    /// Whether the pod has the node's network namespace, whose counters say nothing of the pod.
    pub has_host_network: bool,
}

/// The watch on one container.
pub struct Watch {
    agent: Agent,
    began: Instant,
    connections: Connections,
    counters: Option<CountersAt>,
    /// How many attempts to connect had not failed, at the last scan.
    connections_at_scan: Option<u64>,
    history: History,
    /// Whether the last look knew of a recent export.
    had_recent_export: bool,
    error_at: Option<Instant>,
}

#[derive(Clone, Copy)]
struct CountersAt {
    counters: Counters,
    at: Instant,
}

impl Watch {
    /// A watch that begins now.
    pub fn new(agent: Agent, now: Instant) -> Self {
        let (connections, history) = (Connections::default(), History::new(now));
        Self {
            agent,
            began: now,
            connections,
            counters: None,
            connections_at_scan: None,
            history,
            had_recent_export: false,
            error_at: None,
        }
    }

    /// The endpoint that is watched.
    pub fn endpoint(&self) -> &Endpoint {
        &self.agent.endpoint
    }

    /// Goes on with another process that has the same endpoint.
    pub fn follow(&mut self, agent: Agent) {
        self.agent = agent;
    }

    /// Whether the process that had the agent has ended.
    pub fn has_lost_agent(&self) -> bool {
        !process::exists(self.agent.pid)
    }

    /// Reads what is needed, and gives the container's state.
    pub fn look(&mut self, processes: Processes, surroundings: &Surroundings, now: Instant) -> Telemetry {
        if self.error_at.is_none_or(|at| now - at >= PAUSE_AFTER_ERROR) {
            self.error_at = self.read(processes, surroundings, now).err().map(|_| now);
        }
        self.had_recent_export = self.history.has_recent_export(now);
        if self.error_at.is_some() {
            return TelemetryCause::NotReadable.into();
        }
        self.history.state(self.cause_when_quiet(surroundings), now)
    }

    fn read(&mut self, processes: Processes, surroundings: &Surroundings, now: Instant) -> io::Result<()> {
        let events = self.connections.read(&self.agent.endpoint)?;
        self.record(&events, surroundings, now);
        let is_well = self.connections.are_sound() && self.history.has_recent_export(now);
        let earlier = self.counters;
        if is_well && earlier.is_some_and(|earlier| now - earlier.at < OLDEST_COUNTERS) {
            return Ok(());
        }
        // A container that has just ended has no counters, and will not be looked at again.
        let Some(counters) = Counters::read(processes.first, earlier.as_ref().map(|earlier| &earlier.counters)) else {
            return Ok(());
        };
        self.counters = Some(CountersAt { counters, at: now });
        if is_well {
            return Ok(());
        }

        // Every new connection is an attempt that did not fail, so a scan can find one only after this has changed.
        let connections = Some(counters.attempts.wrapping_sub(counters.failures));
        let may_have_new_one = self.connections.needs_scan || connections != self.connections_at_scan;
        // A container that has only moved to a new connection must not seem silent for the length of a pause.
        if may_have_new_one && (self.had_recent_export || self.connections.may_scan(now)) {
            self.connections_at_scan = connections;
            let events = self.connections.scan(&processes.list(), &self.agent.endpoint, now)?;
            self.record(&events, surroundings, now);
        }
        if let Some(sign) = earlier.and_then(|earlier| self.sign_since(earlier, &counters, surroundings)) {
            self.history.add_sign(sign, now);
        }
        Ok(())
    }

    fn record(&mut self, events: &[Event], surroundings: &Surroundings, now: Instant) {
        for Event { connection, traffic } in events {
            match *traffic {
                Traffic::Export(ago) => {
                    let proves = match self.agent.endpoint.classify(connection.peer) {
                        // A mesh leaves loopback alone.
                        _ if surroundings.has_mesh_proxy && !connection.peer.ip().is_loopback() => {
                            TelemetryCause::BehindProxy.into()
                        }
                        Peer::Endpoint => Telemetry::SENDING,
                        Peer::Perhaps | Peer::Other => TelemetryCause::EndpointUnclear.into(),
                    };
                    if let Some(at) = now.checked_sub(ago) {
                        self.history.add_export(Export { at, proves });
                    }
                }
                Traffic::Unproven(ago) if ago <= LATELY => self.history.add_sign(Sign::Unproven, now),
                Traffic::Unanswered => self.history.add_sign(Sign::Unanswered, now),
                Traffic::Unproven(_) | Traffic::Quiet => {}
            }
        }
    }

    /// What the counters suggest, unless it is more likely about other traffic than exports.
    fn sign_since(&self, earlier: CountersAt, counters: &Counters, surroundings: &Surroundings) -> Option<Sign> {
        if self.connections.are_sound() || surroundings.has_host_network {
            return None;
        }
        let sign = signs::of_counters(&counters.since(&earlier.counters), &self.agent.endpoint)?;
        let is_doubtful =
            earlier.at - self.began < STARTUP || self.cause_when_quiet(surroundings) != TelemetryCause::Idle;
        // A refusal is seldom an accident. It is also what an agent with no endpoint gets from its default, localhost.
        (sign == Sign::Refused || !is_doubtful).then_some(sign)
    }

    /// What it means that there is neither an export nor a sign of trouble.
    fn cause_when_quiet(&self, surroundings: &Surroundings) -> TelemetryCause {
        let Agent { is_certain, endpoint, .. } = &self.agent;
        let was_never_connected = !self.connections.has_had_one;
        if was_never_connected && !is_certain {
            TelemetryCause::NoSdkSeen
        } else if was_never_connected && endpoint.host == Host::Unstated {
            TelemetryCause::EndpointUnclear
        } else if was_never_connected && endpoint.may_use_proxy {
            TelemetryCause::BehindProxy
        } else if surroundings.has_host_network && !self.connections.are_sound() {
            TelemetryCause::NoConnection
        } else {
            TelemetryCause::Idle
        }
    }
}
