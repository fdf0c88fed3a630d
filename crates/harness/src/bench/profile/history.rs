//! The size of a day of history, and the time of a query over an hour of it.

use std::time::Instant;

use anyhow::Result;

use super::cost::{Load, start_busy_processes};
use super::workspace::Workspace;
use crate::bench::statistics::spread;

/// How long the real agent records. The replay repeats that.
const RECORDING: &str = "3m";
const ROUNDS: usize = 5;

/// Records 100 busy processes, replays that for a day, and queries the result.
pub async fn run(workspace: &Workspace) -> Result<()> {
    let busy = start_busy_processes(workspace, Load::Mixed).await?;
    let record = format!(
        "sleep 20; TIMEFORMAT='recording: %U s of CPU and %S s in the kernel, in %R s'; time $AGENT profile --history-dir recorded --duration {RECORDING} 2> log"
    );
    print!("{}", workspace.run(&record).await?);
    drop(busy);
    print!("{}", workspace.run("$(dirname $AGENT)/examples/replay_history recorded day").await?);

    for (name, flags) in
        [("the last hour", "--since 1h"), ("an earlier hour, with all states", "--since 5h --until 4h --event wall")]
    {
        let mut seconds = Vec::new();
        for _ in 0..ROUNDS {
            let began = Instant::now();
            workspace.run(&format!("$AGENT history --history-dir day {flags} -o hour.html")).await?;
            seconds.push(began.elapsed().as_secs_f64());
        }
        println!("a query over {name}, to the viewer's page: {} s", spread(seconds, 2));
    }
    Ok(())
}
