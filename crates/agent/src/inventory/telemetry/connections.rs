//! A container's connections to its endpoint: finds them among its descriptors, and reads them again.

use std::io;
use std::time::{Duration, Instant};

use binnacle_linux::descriptors;
use binnacle_linux::socket::{Connection, Reading, Socket};

use super::endpoint::{Endpoint, Peer};
use super::history::LATELY;
use super::signs::{self, Baseline, Traffic};

/// The most connections to the endpoint that are followed. Each worker of a server has one for each signal.
const MAX_FOLLOWED: usize = 128;
/// The most descriptors that one scan reads.
const MAX_DESCRIPTORS: u32 = 65536;
/// The most sockets that are remembered to lead elsewhere. Any others are read again by each scan.
const MAX_OTHERS: usize = 1024;
/// How long to wait after a scan, for each descriptor that it read. This bounds what a large server costs.
const PAUSE_PER_DESCRIPTOR: Duration = Duration::from_millis(50);

/// The connections of one container.
#[derive(Default)]
pub struct Connections {
    /// The one that last carried an export is first.
    followed: Vec<Followed>,
    /// The inodes of the sockets that lead elsewhere, sorted.
    others: Vec<u64>,
    /// Until when scans should pause. `None` before the first.
    paused_until: Option<Instant>,
    /// Whether the last scan is known to be out of date.
    pub needs_scan: bool,
    /// Whether a connection has ended since the last export.
    has_lost_one: bool,
    /// Whether there has ever been a connection.
    pub has_had_one: bool,
}

struct Followed {
    socket: Socket,
    baseline: Baseline,
}

/// What has happened on one connection.
pub struct Event {
    pub connection: Connection,
    pub traffic: Traffic,
}

impl Followed {
    fn update(&mut self, connection: Connection, endpoint: &Endpoint) -> Event {
        let traffic = signs::of_connection(&connection, self.baseline, endpoint);
        // A request must still count when its answer comes.
        if traffic != Traffic::Unanswered {
            self.baseline = Baseline::Read(connection.totals);
        }
        Event { connection, traffic }
    }
}

impl Connections {
    /// Whether there is a connection, and none has ended since the last export.
    pub fn are_sound(&self) -> bool {
        !self.followed.is_empty() && !self.has_lost_one
    }

    /// Whether the last scan's pause is over.
    pub fn may_scan(&self, now: Instant) -> bool {
        self.paused_until.is_none_or(|until| until <= now)
    }

    /// Reads the known connections, until one shows a recent export.
    pub fn read(&mut self, endpoint: &Endpoint) -> io::Result<Vec<Event>> {
        let mut events = Vec::new();
        let mut index = 0;
        while let Some(followed) = self.followed.get_mut(index) {
            let event = match followed.socket.read()? {
                Reading::Connected(connection) => Some(followed.update(connection, endpoint)),
                _ => None,
            };
            let is_open = event.as_ref().is_some_and(|event| event.connection.is_established);
            if is_open && event.as_ref().is_some_and(Event::is_recent_export) {
                self.followed.swap(0, index);
                self.has_lost_one = false;
                events.extend(event);
                break;
            }
            if is_open {
                index += 1;
            } else {
                let inode = self.followed.remove(index).socket.inode;
                // An exporter keeps a connection that the peer has closed until its next export.
                self.others.extend(event.is_some().then_some(inode));
                self.others.sort_unstable();
                self.has_lost_one = true;
                self.needs_scan = true;
            }
            events.extend(event);
        }
        Ok(events)
    }

    /// Looks for new connections among the descriptors of some processes, and reads those.
    pub fn scan(&mut self, pids: &[u32], endpoint: &Endpoint, now: Instant) -> io::Result<Vec<Event>> {
        let baseline = if self.paused_until.is_none() { Baseline::Old } else { Baseline::New };
        let (sockets, descriptors_read) = list_sockets(pids)?;
        self.paused_until = Some(now + PAUSE_PER_DESCRIPTOR * descriptors_read);
        self.needs_scan = false;
        self.others.retain(|inode| sockets.binary_search_by_key(inode, |socket| socket.inode).is_ok());

        let mut events = Vec::new();
        let mut new_others = Vec::new();
        for socket in sockets {
            let is_followed = self.followed.iter().any(|followed| followed.socket.inode == socket.inode);
            if is_followed || self.others.binary_search(&socket.inode).is_ok() {
                continue;
            }
            match socket.read()? {
                Reading::Connected(connection) if endpoint.classify(connection.peer) != Peer::Other => {
                    let mut followed = Followed { socket, baseline };
                    let event = followed.update(connection, endpoint);
                    self.has_had_one = true;
                    self.has_lost_one &= !event.is_recent_export();
                    events.push(event);
                    if self.followed.len() < MAX_FOLLOWED {
                        self.followed.push(followed);
                    }
                }
                Reading::Connected(_) | Reading::Other => new_others.push(socket.inode),
                Reading::Connecting => self.needs_scan = true,
                Reading::Unconnected | Reading::Gone => {}
            }
        }
        self.others.extend(new_others.into_iter().take(MAX_OTHERS.saturating_sub(self.others.len())));
        self.others.sort_unstable();
        Ok(events)
    }
}

impl Event {
    /// Whether it is an export that still counts.
    pub fn is_recent_export(&self) -> bool {
        matches!(self.traffic, Traffic::Export(ago) if ago <= LATELY)
    }
}

/// The distinct sockets of some processes, sorted by inode, and how many descriptors were read to find them.
fn list_sockets(pids: &[u32]) -> io::Result<(Vec<Socket>, u32)> {
    let mut sockets = Vec::new();
    let mut count = 0;
    for &pid in pids {
        for descriptor in descriptors::numbers(pid)? {
            count += 1;
            if count > MAX_DESCRIPTORS {
                return Err(io::Error::other("too many descriptors"));
            }
            sockets.extend(Socket::at(pid, descriptor)?);
        }
    }
    sockets.sort_by_key(|socket| socket.inode);
    sockets.dedup_by_key(|socket| socket.inode);
    Ok((sockets, count))
}
