//! The time that the preload library adds to the start of a pod, and of a process, on the real node.
//!
//! `binnacle inject` makes the pods, with and without the library, so no operator runs beside them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use binnacle_daemon::api::Deletion;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio::time::sleep;

use super::statistics::spread;
use crate::cluster::{Cluster, objects};

const LANGUAGES: [&str; 3] = ["java", "nodejs", "python"];
const PRELOAD_IMAGE: &str = concat!("localhost/binnacle:", env!("CARGO_PKG_VERSION"));
const PODS: &str = "/api/v1/namespaces/default/pods";
const START_TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The flags of `bench-preload`.
#[derive(clap::Args)]
pub struct Options {
    /// A build of binnacle
    #[arg(long)]
    binary: PathBuf,
    /// How many pods to start for each language, with the library and without
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

/// Runs both benchmarks, and prints their tables.
pub async fn run(options: &Options) -> Result<()> {
    ensure!(std::env::var_os("BINNACLE_NODE").is_some(), "run this with `just bench-preload`");
    let cluster = Cluster::new(std::env::var("KUBECONFIG")?.as_ref(), None).await?;
    cluster.await_namespace("default").await?;
    pod_start(&cluster, options).await?;
    process_start(&cluster, options).await
}

/// Starts pods with and without the library by turns, one at a time.
async fn pod_start(cluster: &Cluster, options: &Options) -> Result<()> {
    println!("\nSeconds from a pod's creation; median and range of {} rounds\n", options.rounds);
    println!("| | Agent alone | With the library | Added |\n|---|---|---|---|");
    for language in LANGUAGES {
        let plain = inject(&options.binary, language, "").await?;
        let preloaded = inject(&options.binary, language, PRELOAD_IMAGE).await?;
        // The first start of an image is slower.
        Start::time(cluster, &preloaded).await?;
        let mut to_container = Comparison::default();
        let mut to_service = Comparison::default();
        for _ in 0..options.rounds {
            let without = Start::time(cluster, &plain).await?;
            let with = Start::time(cluster, &preloaded).await?;
            to_container.add(without.container, with.container);
            to_service.add(without.service, with.service);
        }
        to_container.print(&format!("{language}, until its container starts"));
        to_service.print(&format!("{language}, until it takes a connection"));
    }
    Ok(())
}

/// Starts processes with and without the library by turns, inside a pod that has it.
async fn process_start(cluster: &Cluster, options: &Options) -> Result<()> {
    let mut pod = inject(&options.binary, "python", PRELOAD_IMAGE).await?;
    // The image has no small program that is linked dynamically, but it has this machine's C library.
    let volume = json!({"name": "true", "hostPath": {"path": "/bin/true"}});
    pod["spec"]["volumes"].as_array_mut().context("the pod has no volumes")?.push(volume);
    let mounts = pod["spec"]["containers"][0]["volumeMounts"].as_array_mut().context("the pod has no mounts")?;
    mounts.extend(["/true/true", "/true/python3"].map(|path| json!({"name": "true", "mountPath": path})));
    let name = Start::of(cluster, &pod).await?.name;

    let mut exec = Command::new("kubectl");
    exec.args(["exec", &name, "-c", "app", "--", "env", "-u", "LD_PRELOAD", "python3", "-c"]);
    let printed = output(exec.arg(include_str!("preload/spawn.py"))).await?;
    let rows: Vec<(String, Vec<[f64; 2]>)> = serde_json::from_str(&printed)?;
    println!("\nMilliseconds to start a process and wait for it; median and range of the rounds' medians\n");
    println!("| | Alone | With the library | Added |\n|---|---|---|---|");
    for (program, rounds) in rows {
        let mut comparison = Comparison::default();
        for [without, with] in rounds {
            comparison.add(without, with);
        }
        comparison.print(&program);
    }
    remove(cluster, &name).await
}

/// A language's sample application as a pod with its agent. An empty image means no library.
async fn inject(binary: &Path, language: &str, preload_image: &str) -> Result<Value> {
    let exporters = ["TRACES", "METRICS", "LOGS"].map(|signal| (format!("OTEL_{signal}_EXPORTER"), "none"));
    let variables = exporters.into_iter().chain([("OTEL_NODE_RESOURCE_DETECTORS".into(), "env")]);
    let env: Vec<Value> = variables.map(|(name, value)| json!({"name": name, "value": value})).collect();
    let instrumentation = json!({
        "apiVersion": "opentelemetry.io/v1alpha1", "kind": "Instrumentation", "metadata": {"name": "main"},
        "spec": {"env": env, language: {"image": format!("localhost/autoinstrumentation-{language}:test")}},
    });
    let annotations = json!({format!("instrumentation.opentelemetry.io/inject-{language}"): "true"});
    let container = json!({"name": "app", "image": format!("localhost/{language}-app:test")});
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": language, "annotations": annotations},
        "spec": {"terminationGracePeriodSeconds": 1, "containers": [container]},
    });
    let manifests = tempfile::NamedTempFile::new()?;
    fs::write(&manifests, format!("{instrumentation}\n---\n{pod}\n"))?;

    let mut command = Command::new(binary);
    command.args(["inject", &format!("--preload-image={preload_image}"), "-f"]).arg(manifests.path());
    let injected = objects(&output(&mut command).await?)?.pop().context("`inject` printed nothing")?;
    let first_image = injected["spec"]["initContainers"][0]["image"].as_str().context("the pod was not injected")?;
    ensure!(preload_image.is_empty() || first_image == preload_image, "the pod did not get the library");
    Ok(injected)
}

async fn output(command: &mut Command) -> Result<String> {
    let output = command.output().await?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

async fn remove(cluster: &Cluster, name: &str) -> Result<()> {
    let path = format!("{PODS}/{name}");
    cluster.api.delete(&path, Deletion::default()).await?;
    cluster.await_absence(&path).await
}

/// The start of one pod, in seconds from its creation. The API's own timestamps have whole seconds only.
struct Start {
    name: String,
    /// Until the runtime starts the application's container.
    container: f64,
    /// Until the application takes a connection.
    service: f64,
}

impl Start {
    /// Starts a pod, and removes it again.
    async fn time(cluster: &Cluster, pod: &Value) -> Result<Self> {
        let start = Self::of(cluster, pod).await?;
        remove(cluster, &start.name).await?;
        Ok(start)
    }

    /// Starts a pod, and leaves it running.
    async fn of(cluster: &Cluster, pod: &Value) -> Result<Self> {
        let started = Instant::now();
        let created = cluster.api.create(PODS, pod).await?;
        let [name, uid] = ["name", "uid"].map(|key| created["metadata"][key].as_str().unwrap_or_default());

        // containerd opens a container's log as it starts the container.
        let log = PathBuf::from(format!("/var/log/pods/default_{name}_{uid}/app/0.log"));
        let container = seconds_until(started, async || log.exists()).await?;
        let running = cluster.await_object(&format!("{PODS}/{name}")).await?;
        let address = running["status"]["podIP"].as_str().context("the pod has no address")?;
        let service = seconds_until(started, async || TcpStream::connect((address, 8080)).await.is_ok()).await?;
        Ok(Self { name: name.into(), container, service })
    }
}

async fn seconds_until(started: Instant, has_happened: impl AsyncFn() -> bool) -> Result<f64> {
    while !has_happened().await {
        ensure!(started.elapsed() < START_TIMEOUT, "a pod did not start");
        sleep(POLL_INTERVAL).await;
    }
    Ok(started.elapsed().as_secs_f64())
}

/// One figure without the library and with it, round by round.
#[derive(Default)]
struct Comparison {
    without: Vec<f64>,
    with: Vec<f64>,
}

impl Comparison {
    fn add(&mut self, without: f64, with: f64) {
        self.without.push(without);
        self.with.push(with);
    }

    /// Prints a row of a Markdown table.
    fn print(self, name: &str) {
        let added = self.with.iter().zip(&self.without).map(|(with, without)| with - without).collect();
        println!("| {name} | {} | {} | {} |", spread(self.without, 2), spread(self.with, 2), spread(added, 2));
    }
}
