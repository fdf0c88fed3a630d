//! The service whose latency is measured, and its clients.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::process::Child;

use super::random::Random;
use super::sandbox::Sandbox;

/// The size of the page. nginx compresses it for each request, which is its work.
const PAGE_BYTES: usize = 100_000;

/// Starts nginx in a cgroup, on a port of the loopback.
pub fn start(sandbox: &Sandbox, cgroup: &str, port: u16) -> Result<Child> {
    let folder = sandbox.folder();
    let mut random = Random::default();
    let page: Vec<u8> = (0..PAGE_BYTES).map(|_| b'a' + (random.fraction() * 16.0) as u8).collect();
    fs::write(folder.join("page.html"), page)?;
    let config = format!(
        "daemon off; user root; worker_processes {}; pid nginx.pid; error_log stderr; events {{}}
         http {{ access_log off; gzip on; server {{ listen 127.0.0.1:{port}; root {}; }} }}",
        sandbox.cpus,
        folder.display()
    );
    fs::write(folder.join("nginx.conf"), config)?;
    sandbox.spawn_in(cgroup, "mkdir -p /var/lib/nginx; exec nginx -p $PWD -c nginx.conf -e stderr")
}

/// Makes one request, on a connection of its own.
fn fetch(port: u16) -> Result<()> {
    let mut stream = TcpStream::connect(("127.0.0.1", port))?;
    stream.write_all(b"GET /page.html HTTP/1.1\r\nHost: a\r\nAccept-Encoding: gzip\r\nConnection: close\r\n\r\n")?;
    let mut answer = Vec::new();
    stream.read_to_end(&mut answer)?;
    ensure!(answer.starts_with(b"HTTP/1.1 200"), "nginx did not serve the page");
    Ok(())
}

/// Clients that each keep a schedule of requests.
pub struct Load {
    /// nginx's port.
    port: u16,
    /// The number of clients.
    clients: u32,
    /// The time between two requests of one client.
    gap: Duration,
}

impl Load {
    /// A client for each CPU, at a rate that takes a quarter of the CPUs. nginx runs in `cgroup`.
    pub fn for_a_quarter(sandbox: &Sandbox, cgroup: &str, port: u16) -> Result<Self> {
        const REQUESTS: u32 = 200;
        let before = sandbox.node.cpu_seconds(cgroup)?;
        for _ in 0..REQUESTS {
            fetch(port)?;
        }
        let cost = Duration::from_secs_f64((sandbox.node.cpu_seconds(cgroup)? - before) / f64::from(REQUESTS));
        Ok(Self { port, clients: sandbox.cpus as u32, gap: cost * 4 })
    }

    /// Runs the clients for some time, and gives each request's milliseconds in rising order.
    pub fn run(&self, time: Duration) -> Result<Vec<f64>> {
        let started = Instant::now();
        std::thread::scope(|scope| {
            let start_client = |number: u32| {
                let first_due = started + self.gap * number / self.clients;
                scope.spawn(move || self.run_client(first_due, started + time))
            };
            let clients: Vec<_> = (0..self.clients).map(start_client).collect();
            let mut times = Vec::new();
            for client in clients {
                times.extend(client.join().ok().context("a client failed")??);
            }
            times.sort_by(f64::total_cmp);
            Ok(times)
        })
    }

    /// A request's time counts from when it was due, so that a slow answer also counts against those that it delays.
    fn run_client(&self, mut due: Instant, end: Instant) -> Result<Vec<f64>> {
        let mut times = Vec::new();
        while due < end {
            sleep(due.saturating_duration_since(Instant::now()));
            fetch(self.port)?;
            times.push(due.elapsed().as_secs_f64() * 1000.0);
            due += self.gap;
        }
        Ok(times)
    }
}
