//! The guard on real cgroups of the sandbox's own: what it spares a server, how fast it acts, and what it costs.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use binnacle_linux::cgroup::Mounts;
use binnacle_qos::knob::Knob;
use binnacle_qos::node::{Node, Roots};
use binnacle_qos::plan::limit::Limiter;
use binnacle_qos::plan::suppression::Usage;
use binnacle_qos::pool::Pool;
use tokio::process::{Child, Command};

use super::spread;

const JOB: &str = "/kubepods/besteffort/pod00000000000000000000000000000001";
const SERVICE: &str = "/kubepods/burstable/pod00000000000000000000000000000002";
const CLIENT: &str = "/kubepods/burstable/pod00000000000000000000000000000003";
const CONTROLLERS: [&str; 3] = ["cpu", "cpuacct", "cpuset"];
const SPIN: &str = "while :; do :; done";
const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(8);
const WARM_UP: Duration = Duration::from_secs(2);
/// nginx compresses it for each request, which is its work.
const PAGE_BYTES: usize = 100_000;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Measure {
    Latency,
    Step,
    Noise,
    Cost,
}

#[derive(clap::Args)]
pub struct Options {
    /// The agent's binary
    #[arg(long)]
    binary: PathBuf,
    #[arg(default_values = ["latency", "step", "noise", "cost"])]
    measures: Vec<Measure>,
}

struct Bench {
    agent: PathBuf,
    folder: tempfile::TempDir,
    node: Node,
    cpus: usize,
}

pub async fn run(options: &Options) -> Result<()> {
    ensure!(std::env::var_os("BINNACLE_SANDBOX").is_some(), "run this through scripts/sandbox.sh");
    ensure!(Command::new("ip").args(["link", "set", "lo", "up"]).status().await?.success(), "there is no loopback");
    let roots =
        Roots { proc: "/proc".into(), sysctl: "".into(), cpus: "".into(), resctrl: "".into(), kubelet: "".into() };
    let mut node = Node::find(roots, Mounts::read()?, Some("/")).context("there are no cgroups")?;
    node.kubepods = "/kubepods".into();
    let bench = Bench {
        agent: options.binary.canonicalize()?,
        folder: tempfile::tempdir()?,
        node,
        cpus: std::thread::available_parallelism()?.get(),
    };
    ["/kubepods", "/kubepods/besteffort", "/kubepods/burstable", JOB, SERVICE, CLIENT]
        .into_iter()
        .try_for_each(|path| bench.make(path))?;
    // As the kubelet sets them.
    let (weight, least) = if bench.node.is_v1("cpu") { ("cpu.shares", "2") } else { ("cpu.weight", "1") };
    ["/kubepods/besteffort", JOB]
        .into_iter()
        .try_for_each(|path| fs::write(bench.node.folder("cpu", path).join(weight), least))?;
    // Outside the pods' tree, the clients would queue with the hog as its equals, and their wait would count as the server's.
    for controller in CONTROLLERS {
        fs::write(bench.node.folder(controller, CLIENT).join("cgroup.procs"), std::process::id().to_string())?;
    }
    for measure in &options.measures {
        match measure {
            Measure::Latency => bench.latency().await?,
            Measure::Step => bench.step().await?,
            Measure::Noise => bench.noise()?,
            Measure::Cost => bench.cost().await?,
        }
    }
    Ok(())
}

/// One request on a connection of its own.
fn fetch(port: u16) -> Result<()> {
    let (mut stream, mut answer) = (TcpStream::connect(("127.0.0.1", port))?, Vec::new());
    stream.write_all(b"GET /page.html HTTP/1.1\r\nHost: a\r\nAccept-Encoding: gzip\r\nConnection: close\r\n\r\n")?;
    stream.read_to_end(&mut answer)?;
    ensure!(answer.starts_with(b"HTTP/1.1 200"), "nginx did not serve the page");
    Ok(())
}

/// Each request's milliseconds, in rising order. A client keeps a schedule, and a request counts from when it was due.
fn load(port: u16, clients: usize, gap: Duration, time: Duration) -> Result<Vec<f64>> {
    let started = Instant::now();
    let client = |number: usize| -> Result<Vec<f64>> {
        let dues = (0..)
            .map(|count| started + gap * count + gap * number as u32 / clients as u32)
            .take_while(|due| *due < started + time);
        let timed = |due: Instant| {
            sleep(due.saturating_duration_since(Instant::now()));
            fetch(port).map(|()| due.elapsed().as_secs_f64() * 1000.0)
        };
        dues.map(timed).collect()
    };
    let threads = std::thread::scope(|scope| {
        Vec::from_iter((0..clients).map(|number| scope.spawn(move || client(number))))
            .into_iter()
            .map(|thread| thread.join())
            .collect::<Vec<_>>()
    });
    let mut times =
        threads.into_iter().map(|thread| thread.ok().context("a client failed")?).collect::<Result<Vec<_>>>()?.concat();
    times.sort_by(f64::total_cmp);
    Ok(times)
}

/// From 0 to 1, the same in every run.
fn random(state: &mut u64) -> f64 {
    *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    (*state >> 11) as f64 / (1u64 << 53) as f64
}

impl Bench {
    fn make(&self, cgroup: &str) -> Result<()> {
        for folder in CONTROLLERS.map(|controller| self.node.folder(controller, cgroup)) {
            let control = folder.with_file_name("cgroup.subtree_control");
            if control.exists() {
                fs::write(control, "+cpu +cpuset")?;
            }
            fs::create_dir_all(&folder)?;
            // On v1 a new cpuset is empty, and takes no process.
            for file in ["cpuset.cpus", "cpuset.mems"].into_iter().filter(|_| self.node.is_v1("cpuset")) {
                if let Ok(inherited) = fs::read(folder.with_file_name(file)) {
                    fs::write(folder.join(file), inherited)?;
                }
            }
        }
        Ok(())
    }

    fn spawn(&self, cgroup: Option<&str>, line: &str) -> Result<Child> {
        let folders =
            cgroup.into_iter().flat_map(|cgroup| CONTROLLERS.map(|controller| self.node.folder(controller, cgroup)));
        let enter: String = folders.map(|folder| format!("echo $$ > {}/cgroup.procs; ", folder.display())).collect();
        Ok(Command::new("sh")
            .args(["-ec", &(enter + line)])
            .current_dir(self.folder.path())
            .kill_on_drop(true)
            .spawn()?)
    }

    fn hogs(&self, cgroup: &str) -> Result<Vec<Child>> {
        (0..self.cpus).map(|_| self.spawn(Some(cgroup), SPIN)).collect()
    }

    fn guard(&self, spec: &str) -> Result<Child> {
        fs::write(
            self.folder.path().join("policy.yaml"),
            format!("{{apiVersion: binnacle.dev/v1alpha1, kind: NodePolicy, spec: {{{spec}}}}}"),
        )?;
        self.spawn(None, &format!("exec {} qos --config policy.yaml --state-dir state 2> log", self.agent.display()))
    }

    async fn stop(&self, mut child: Child) -> Result<()> {
        self.spawn(None, &format!("kill {}", child.id().context("it has ended")?))?.wait().await?;
        ensure!(child.wait().await?.success(), "{}", fs::read_to_string(self.folder.path().join("log"))?);
        Ok(())
    }

    fn limit(&self) -> Result<f64> {
        Ok(Knob::Quota.read(&self.node.quota_file("/kubepods/besteffort"))?.0.amount().unwrap_or(0) as f64 / 1e5)
    }

    fn nginx(&self, port: u16) -> Result<Child> {
        let (folder, mut state): (&Path, u64) = (self.folder.path(), 1);
        fs::write(
            folder.join("page.html"),
            Vec::from_iter((0..PAGE_BYTES).map(|_| b'a' + (random(&mut state) * 16.0) as u8)),
        )?;
        let config = format!(
            "daemon off; user root; worker_processes {}; pid nginx.pid; error_log stderr; events {{}}
             http {{ access_log off; gzip on; server {{ listen 127.0.0.1:{port}; root {}; }} }}",
            self.cpus,
            folder.display()
        );
        fs::write(folder.join("nginx.conf"), config)?;
        self.spawn(Some(SERVICE), "mkdir -p /var/lib/nginx; exec nginx -p $PWD -c nginx.conf -e stderr")
    }

    /// How long the server's processes have been runnable without a CPU, in milliseconds.
    fn waited(&self) -> Result<f64> {
        let nanoseconds = |pid: &str| -> Result<f64> {
            let counters = fs::read_to_string(format!("/proc/{pid}/schedstat"))?;
            Ok(counters.split(' ').nth(1).context("the kernel counts no waits")?.parse()?)
        };
        let pids = fs::read_to_string(self.node.folder("cpu", SERVICE).join("cgroup.procs"))?;
        Ok(pids.lines().map(nanoseconds).sum::<Result<f64>>()? / 1e6)
    }

    /// The median, the p99, and the server's mean wait for a CPU in a request, in milliseconds.
    fn round(&self, port: u16, gap: Duration) -> Result<[f64; 3]> {
        let (before, times) = (self.waited()?, load(port, self.cpus, gap, ROUND)?);
        let percentile = |percent: usize| times.get(times.len() * percent / 100).copied().context("no request was due");
        Ok([percentile(50)?, percentile(99)?, (self.waited()? - before) / times.len() as f64])
    }

    async fn latency(&self) -> Result<()> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let nginx = self.nginx(port)?;
        sleep(Duration::from_secs(1));
        let before = self.node.cpu_seconds(SERVICE)?;
        (0..200).try_for_each(|_| fetch(port))?;
        let each = Duration::from_secs_f64((self.node.cpu_seconds(SERVICE)? - before) / 200.0);
        println!(
            "nginx takes {:.2} ms of CPU a request, and is asked for a quarter of the CPUs",
            each.as_secs_f64() * 1000.0
        );
        let variants = [
            None,
            Some("cpuSuppression: {policy: cfsQuota}"),
            Some("cpuSuppression: {policy: cfsQuota}, cpuIdle: true"),
            Some("cpuSuppression: {policy: cpuset}"),
            Some("cpuSuppression: {policy: cpuset}, cpuIdle: true"),
        ];
        let (mut results, mut baselines) = (variants.map(|_| <[Vec<f64>; 4]>::default()), <[Vec<f64>; 3]>::default());
        for _ in 0..ROUNDS {
            let (alone, _hogs) = (self.round(port, each * 4)?, self.hogs(JOB)?);
            baselines.iter_mut().zip(alone).for_each(|(column, value)| column.push(value));
            for (spec, columns) in variants.into_iter().zip(&mut results) {
                let guard = spec.map(|spec| self.guard(spec)).transpose()?;
                // The guard must have seen the load before the measure starts.
                load(port, self.cpus, each * 4, WARM_UP)?;
                let (before, [median, p99, wait]) = (self.node.counters()?, self.round(port, each * 4)?);
                let usage = Usage::between(&before, &self.node.counters()?, &Pool::default(), 0.0)
                    .context("a counter was reset")?;
                let row = [median / alone[0], p99 / alone[1], wait, usage.best_effort / usage.budget(65)];
                columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
                if let Some(guard) = guard {
                    self.stop(guard).await?;
                }
            }
        }
        println!("\n| | Median | p99 | Wait for a CPU, ms | The hog's use of its budget |\n|---|---|---|---|---|");
        println!("| alone, ms | {} | |", baselines.map(|values| spread(values, 2)).join(" | "));
        for (spec, columns) in variants.into_iter().zip(results) {
            println!("| {} | {} |", spec.unwrap_or("unguarded"), columns.map(|values| spread(values, 2)).join(" | "));
        }
        self.stop(nginx).await
    }

    /// A service goes from nothing to 40% of the CPUs. The cut counts once the limit is within 5% of them of its due.
    async fn step(&self) -> Result<()> {
        let (capacity, _hogs, mut times) = (self.cpus as f64, self.hogs(JOB)?, Vec::new());
        fs::write(self.node.quota_file(SERVICE), (40_000 * self.cpus).to_string())?;
        for round in 0..5 {
            let guard = self.guard("cpuSuppression: {}")?;
            sleep(Duration::from_millis(3000 + 200 * round));
            let (_service, started) = (self.hogs(SERVICE)?, Instant::now());
            while self.limit()? > (0.65 - 0.4 + 0.05) * capacity && started.elapsed().as_secs() < 30 {
                sleep(Duration::from_millis(10));
            }
            times.push(started.elapsed().as_secs_f64());
            self.stop(guard).await?;
        }
        println!("step: the limit is cut after {} s, with a tick of 1 s", spread(times, 2));
        Ok(fs::write(self.node.quota_file(SERVICE), if self.node.is_v1("cpu") { "-1" } else { "max" })?)
    }

    /// A real load is recorded, and both rules are replayed on that trace. The threshold puts its mean at a whole CPU.
    fn noise(&self) -> Result<()> {
        let (capacity, _service, mut state) = (self.cpus as f64, self.hogs(SERVICE)?, 1);
        let (mut before, mut used) = (self.node.counters()?, Vec::new());
        for _ in 0..120 {
            fs::write(
                self.node.quota_file(SERVICE),
                ((capacity * (0.17 + 0.16 * random(&mut state)) * 1e5) as u64).to_string(),
            )?;
            sleep(Duration::from_secs(1));
            let now = self.node.counters()?;
            used.extend(
                Usage::between(&std::mem::replace(&mut before, now.clone()), &now, &Pool::default(), 0.0)
                    .map(|usage| usage.services + usage.system),
            );
        }
        let mean = used.iter().sum::<f64>() / used.len() as f64;
        let (budgets, mut limiter) =
            (Vec::from_iter(used.iter().map(|used| (capacity / 2.0).round() + mean - used)), Limiter::default());
        let ours: Vec<f64> = budgets.iter().map(|budget| limiter.next(*budget, 0.02, capacity, 10).0).collect();
        // Koordinator's published rules, but with its least cpuset of two CPUs lowered to one, as ours is.
        let (mut quota, mut cpus) = (budgets[0], budgets[0].ceil());
        let next_quota = |budget: &f64| {
            quota = if (budget - quota).abs() < capacity / 100.0 { quota } else { budget.min(quota + capacity / 10.0) };
            quota
        };
        let next_cpus = |budget: &f64| {
            cpus = budget.ceil().max(1.0).min(cpus + (capacity / 10.0).ceil());
            cpus
        };
        let changes = |values: Vec<f64>| values.windows(2).filter(|pair| pair[0] != pair[1]).count();
        println!(
            "noise, {} ticks: the quota changes {} times against {}, and the cpuset {} against {}",
            budgets.len(),
            changes(ours.clone()),
            changes(budgets.iter().map(next_quota).collect()),
            changes(ours.iter().map(|limit| limit.ceil()).collect()),
            changes(budgets.iter().map(next_cpus).collect()),
        );
        Ok(fs::write(self.node.quota_file(SERVICE), if self.node.is_v1("cpu") { "-1" } else { "max" })?)
    }

    async fn cost(&self) -> Result<()> {
        for number in 16..266 {
            let pod =
                format!("/kubepods/{}/pod{number:032x}", if number % 5 == 0 { "besteffort" } else { "burstable" });
            [pod.clone(), format!("{pod}/{:064x}", 0), format!("{pod}/{:064x}", 1)]
                .iter()
                .try_for_each(|path| self.make(path))?;
            if number % 5 != 0 {
                [pod.clone(), format!("{pod}/{:064x}", 1)]
                    .iter()
                    .try_for_each(|path| fs::write(self.node.quota_file(path), "100000"))?;
            }
        }
        let (_hogs, guard) = (self.hogs(JOB)?, self.guard("cpuSuppression: {}, cpuIdle: true, cpuBurst: {}")?);
        let pid = guard.id().context("the agent has ended")?;
        sleep(Duration::from_secs(5));
        let before = crate::usage::Usage::of(pid)?;
        sleep(Duration::from_secs(60));
        let after = crate::usage::Usage::of(pid)?;
        println!(
            "cost at 250 pods: {:.2}% of a core, {:.1} MB",
            100.0 * (after.cpu_seconds - before.cpu_seconds) / 60.0,
            after.resident_mb
        );
        self.stop(guard).await
    }
}
