//! Services' p99 beside batch work, with the guard and without, as multiples of their p99 alone.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use tokio::time::sleep;

use super::nginx;
use super::sandbox::{BURSTABLE_JOB, GUARANTEED_SERVICE, JOB, PROTECTION, SERVICE, Sandbox};
use crate::bench::statistics::spread;

/// The guard must have seen the load before the measure starts.
const WARM_UP: Duration = Duration::from_millis(2500);
/// Each service has the same schedule. If two started together, every request would collide with one of the other.
const STAGGER: Duration = Duration::from_millis(13);

/// The program that a service is.
#[derive(Clone, Copy)]
enum Server {
    /// `load serve`, which times its own requests.
    Load,
    Nginx,
}

/// Some services, and the batch pod beside them.
struct Scene {
    name: &'static str,
    server: Server,
    services: &'static [&'static str],
    batch: &'static str,
    /// The policy to compare with no guard.
    spec: &'static str,
}

const fn protected(name: &'static str, server: Server, services: &'static [&'static str]) -> Scene {
    Scene { name, server, services, batch: BURSTABLE_JOB, spec: PROTECTION }
}

const SCENES: [Scene; 6] = [
    protected("burstable", Server::Load, &[SERVICE]),
    protected("guaranteed", Server::Load, &[GUARANTEED_SERVICE]),
    protected("both", Server::Load, &[GUARANTEED_SERVICE, SERVICE]),
    protected("nginx-burstable", Server::Nginx, &[SERVICE]),
    protected("nginx-guaranteed", Server::Nginx, &[GUARANTEED_SERVICE]),
    Scene { name: "suppression", server: Server::Load, services: &[SERVICE], batch: JOB, spec: "cpuSuppression: {}" },
];

// The flags of this measure. A doc comment here would become part of the help.
#[derive(clap::Args)]
pub struct Rounds {
    /// For `latency`: the number of rounds
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// For `latency`: the seconds of each variant in a round
    #[arg(long, default_value_t = 3.0)]
    seconds: f64,
    /// For `latency`: the scenes to run [default: all]
    #[arg(long, value_delimiter = ',', value_parser = SCENES.map(|scene| scene.name))]
    scenes: Vec<String>,
}

/// One variant in one round.
struct Trial {
    /// Each service's p99, as a multiple of its p99 alone.
    p99_ratios: Vec<f64>,
    batch_cores: f64,
}

/// Prints a table with rows for each scene. Within a scene, the variants take turns.
pub async fn measure(sandbox: &Sandbox, options: &Rounds) -> Result<()> {
    println!("| Scene | Batch | Service | Alone, ms | Unguarded | Guarded | The batch's CPU, against unguarded |");
    println!("|---|---|---|---|---|---|---|");
    for scene in &SCENES {
        if options.scenes.is_empty() || options.scenes.iter().any(|name| name == scene.name) {
            measure_scene(sandbox, scene, options).await?;
        }
    }
    Ok(())
}

async fn measure_scene(sandbox: &Sandbox, scene: &Scene, options: &Rounds) -> Result<()> {
    let time = Duration::try_from_secs_f64(options.seconds)?;
    let batches = [format!("spin {}", 2 * sandbox.cpus), format!("nap {}", 4 * sandbox.cpus)];
    let stage = Stage::set(sandbox, scene).await?;
    let mut baselines = Vec::new();
    let mut rounds: [Vec<[Trial; 2]>; 2] = Default::default();
    for _ in 0..options.rounds {
        let alone = stage.serve(time).await?;
        for (batch, rounds) in batches.iter().zip(&mut rounds) {
            let _batch = sandbox.start_load(scene.batch, batch)?;
            let unguarded = stage.trial(time, &alone).await?;
            let guard = sandbox.start_guard(scene.spec)?;
            stage.serve(WARM_UP).await?;
            rounds.push([unguarded, stage.trial(time, &alone).await?]);
            sandbox.stop(guard).await?;
        }
        baselines.push(alone);
    }

    for (batch, rounds) in batches.iter().zip(&rounds) {
        let cpu =
            spread(Vec::from_iter(rounds.iter().map(|[without, with]| with.batch_cores / without.batch_cores)), 2);
        for (index, service) in scene.services.iter().enumerate() {
            let class = if *service == SERVICE { "Burstable" } else { "Guaranteed" };
            let alone = spread(Vec::from_iter(baselines.iter().map(|alone| alone[index])), 2);
            let [unguarded, guarded] = [0, 1]
                .map(|variant| spread(Vec::from_iter(rounds.iter().map(|round| round[variant].p99_ratios[index])), 2));
            println!("| {} | {batch} | {class} | {alone} | {unguarded} | {guarded} | {cpu} |", scene.name);
        }
    }
    match stage.nginx {
        Some((server, _)) => sandbox.stop(server).await,
        None => Ok(()),
    }
}

/// A scene that is ready to run.
struct Stage<'a> {
    sandbox: &'a Sandbox,
    scene: &'a Scene,
    nginx: Option<(tokio::process::Child, nginx::Load)>,
}

impl<'a> Stage<'a> {
    async fn set(sandbox: &'a Sandbox, scene: &'a Scene) -> Result<Self> {
        sandbox.set_pods(&[scene.services, &[scene.batch]].concat())?;
        let Server::Nginx = scene.server else { return Ok(Self { sandbox, scene, nginx: None }) };
        let cgroup = scene.services.first().context("a scene has no service")?;
        // The clients are in the server's pod. Anywhere else, their own wait would be part of each figure.
        sandbox.enter(cgroup)?;
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let server = nginx::start(sandbox, cgroup, port)?;
        sleep(Duration::from_secs(1)).await;
        let load = nginx::Load::for_a_quarter(sandbox, cgroup, port)?;
        Ok(Self { sandbox, scene, nginx: Some((server, load)) })
    }

    /// Each service's p99 over some time, in milliseconds.
    async fn serve(&self, time: Duration) -> Result<Vec<f64>> {
        if let Some((_, load)) = &self.nginx {
            let times = load.run(time)?;
            return Ok(vec![*times.get(times.len() * 99 / 100).context("no request was due")?]);
        }
        let arguments = format!("serve {}", time.as_secs_f64());
        let serve_after = async |(turn, service): (u32, &&str)| {
            sleep(STAGGER * turn).await;
            self.sandbox.number_from_load(service, &arguments).await
        };
        try_join_all((0..).zip(self.scene.services).map(serve_after)).await
    }

    async fn trial(&self, time: Duration, alone: &[f64]) -> Result<Trial> {
        let (started, used) = (Instant::now(), self.sandbox.node.cpu_seconds(self.scene.batch)?);
        let p99s = self.serve(time).await?;
        Ok(Trial {
            p99_ratios: p99s.iter().zip(alone).map(|(p99, alone)| p99 / alone).collect(),
            batch_cores: (self.sandbox.node.cpu_seconds(self.scene.batch)? - used) / started.elapsed().as_secs_f64(),
        })
    }
}
