//! Another process's TCP connections.
//!
//! `/proc/PID/net/tcp` walks the whole node's table, which takes milliseconds, and counts no bytes. `sock_diag` must be
//! asked from inside the network namespace, which takes `CAP_SYS_ADMIN`. So a socket is read through a copy of its
//! descriptor, which takes microseconds and `CAP_SYS_PTRACE`. The copy is closed at once, and nothing is set on it.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use crate::descriptors::{self, unless_gone};
use crate::root::Folder;

/// Where a process has a socket open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Socket {
    pid: u32,
    descriptor: RawFd,
    /// Identifies the socket, in whichever processes have it.
    pub inode: u64,
}

/// What a socket is at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// A TCP connection, which either side may have begun to close.
    Connected(Connection),
    /// A TCP socket that waits for an answer to its SYN.
    Connecting,
    /// Any other TCP socket that has no peer and does not listen. It may get a peer, or may have lost it.
    Unconnected,
    /// A listener, or a socket of another protocol.
    Other,
    /// The process has closed the descriptor, or has ended.
    Gone,
}

/// The state of a TCP connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Connection {
    /// The other end. An IPv4 address is given as such, even on an IPv6 socket.
    pub peer: SocketAddr,
    /// Whether neither side has begun to close it.
    pub is_established: bool,
    /// Whether data is being sent again, for want of an acknowledgement.
    pub is_retransmitting: bool,
    /// What it has carried.
    pub totals: Totals,
    /// How long ago data was last sent.
    pub since_sent: Duration,
    /// How long ago data was last received.
    pub since_received: Duration,
}

/// What a connection has carried since it was opened. Opening and closing each count as one byte.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// The bytes that the peer has acknowledged.
    pub bytes_acked: u64,
    /// The bytes that the peer has sent.
    pub bytes_received: u64,
    /// The segments with data that were sent. It wraps.
    pub segments_sent: u32,
}

// The states of `include/net/tcp_states.h` that matter here.
const ESTABLISHED: u8 = 1;
const SYN_SENT: u8 = 2;
const LISTEN: u8 = 10;

impl Socket {
    /// The socket behind a descriptor of a process, if it is one.
    pub fn at(pid: u32, descriptor: RawFd) -> io::Result<Option<Self>> {
        let target = descriptors::target(pid, descriptor)?;
        let inode = target.and_then(|target| target.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok());
        Ok(inode.map(|inode| Self { pid, descriptor, inode }))
    }

    /// Reads the socket. See [`has_traffic_class`] first. An error means that this process may not.
    pub fn read(self) -> io::Result<Reading> {
        // The number may be a file's by now, and closing a copy of a file can flush it.
        if Self::at(self.pid, self.descriptor)? != Some(self) {
            return Ok(Reading::Gone);
        }
        let Some(copy) = unless_gone(self.pid, self.copy())? else { return Ok(Reading::Gone) };
        if rustix::fs::fstat(&copy)?.st_ino != self.inode {
            return Ok(Reading::Gone);
        }
        let stream = TcpStream::from(copy);
        let Some(info) = tcp_info(&stream).filter(|info| info.tcpi_state != LISTEN) else { return Ok(Reading::Other) };
        if info.tcpi_state == SYN_SENT {
            return Ok(Reading::Connecting);
        }
        let Ok(peer) = stream.peer_addr() else { return Ok(Reading::Unconnected) };
        Ok(Reading::Connected(Connection {
            peer: SocketAddr::new(peer.ip().to_canonical(), peer.port()),
            is_established: info.tcpi_state == ESTABLISHED,
            is_retransmitting: info.tcpi_retransmits > 0,
            totals: Totals {
                bytes_acked: info.tcpi_bytes_acked,
                bytes_received: info.tcpi_bytes_received,
                segments_sent: info.tcpi_data_segs_out,
            },
            since_sent: Duration::from_millis(info.tcpi_last_data_sent.into()),
            since_received: Duration::from_millis(info.tcpi_last_data_recv.into()),
        }))
    }

    fn copy(self) -> io::Result<OwnedFd> {
        let pid = i32::try_from(self.pid).ok().and_then(Pid::from_raw).ok_or(Errno::SRCH)?;
        let process = pidfd_open(pid, PidfdFlags::empty())?;
        Ok(pidfd_getfd(process, self.descriptor, PidfdGetfdFlags::empty())?)
    }
}

/// The kernel's account of a TCP socket. `None` for any other socket.
#[expect(unsafe_code, reason = "neither std nor rustix can read TCP_INFO")]
fn tcp_info(socket: &TcpStream) -> Option<libc::tcp_info> {
    let mut length = libc::socklen_t::try_from(size_of::<libc::tcp_info>()).ok()?;
    // SAFETY: The structure holds only integers, so any bytes are a valid value. The kernel writes at most `length`
    // bytes, which is its size, and keeps neither pointer. The borrow keeps the descriptor open.
    unsafe {
        let mut info: libc::tcp_info = std::mem::zeroed();
        let buffer = (&raw mut info).cast();
        let status = libc::getsockopt(socket.as_raw_fd(), libc::IPPROTO_TCP, libc::TCP_INFO, buffer, &raw mut length);
        (status == 0).then_some(info)
    }
}

/// Whether the container with this root has a class or a priority for its packets, from cgroup v1.
///
/// The kernel gives a copied socket the `net_cls` class and the `net_prio` priority of the process that copies it. So the
/// sockets of such a container must not be read. Cgroup v2 has neither controller.
pub fn has_traffic_class(root: &Folder) -> bool {
    ["/sys/fs/cgroup/net_cls/net_cls.classid", "/sys/fs/cgroup/net_prio/net_prio.ifpriomap"].iter().any(|path| {
        // Each line ends in a number, which is 0 unless it was set.
        root.read_text(path).is_some_and(|text| text.lines().any(|line| line.rsplit(' ').next() != Some("0")))
    })
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::{Read, Write};
    use std::net::{TcpListener, UdpSocket};

    use super::*;

    fn own(socket: &impl AsRawFd) -> Socket {
        Socket::at(std::process::id(), socket.as_raw_fd()).unwrap().unwrap()
    }

    #[test]
    fn a_connection_is_read_and_left_as_it_was() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        // Java reaches an IPv4 address through an IPv6 socket, as this does.
        let mut client = TcpStream::connect(format!("[::ffff:127.0.0.1]:{}", address.port())).unwrap();
        let (mut server, _) = listener.accept().unwrap();
        let socket = own(&client);

        for round in 1..=2 {
            client.write_all(&[0; 500]).unwrap();
            server.read_exact(&mut [0; 500]).unwrap();
            server.write_all(&[0; 40]).unwrap();
            client.read_exact(&mut [0; 40]).unwrap();
            let Reading::Connected(connection) = socket.read().unwrap() else { panic!("not connected") };
            assert_eq!((connection.peer, connection.is_established), (address, true));
            let totals =
                Totals { bytes_acked: 1 + 500 * round, bytes_received: 40 * round, segments_sent: round as u32 };
            assert_eq!(connection.totals, totals);
        }

        // The peer sees the end only if no copy was kept.
        drop(client);
        assert_eq!(server.read(&mut [0]).unwrap(), 0);
        assert_eq!(socket.read().unwrap(), Reading::Gone);
    }

    #[test]
    fn other_descriptors_are_told_apart() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let datagrams = UdpSocket::bind("127.0.0.1:0").unwrap();
        datagrams.connect(listener.local_addr().unwrap()).unwrap();
        assert_eq!(own(&listener).read().unwrap(), Reading::Other);
        assert_eq!(own(&datagrams).read().unwrap(), Reading::Other);

        let reused = Socket { inode: own(&datagrams).inode, ..own(&listener) };
        assert_eq!(reused.read().unwrap(), Reading::Gone);
        let file = tempfile::tempfile().unwrap();
        assert_eq!(Socket::at(std::process::id(), file.as_raw_fd()).unwrap(), None);
    }

    #[test]
    fn a_class_or_a_priority_is_noticed() {
        let cases = [
            ("net_cls/net_cls.classid", "0\n", false),
            ("net_cls/net_cls.classid", "1048577\n", true),
            ("net_prio/net_prio.ifpriomap", "lo 0\neth0 0\n", false),
            ("net_prio/net_prio.ifpriomap", "lo 0\neth0 10\n", true),
            ("cpu/cpu.shares", "2\n", false),
        ];
        for (path, text, expected) in cases {
            let top = tempfile::tempdir().unwrap();
            let file = top.path().join("sys/fs/cgroup").join(path);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
            let root = Folder::root_of(std::process::id()).unwrap().subfolder(top.path().to_str().unwrap()).unwrap();
            assert_eq!(has_traffic_class(&root), expected, "{path}: {text}");
        }
    }
}
