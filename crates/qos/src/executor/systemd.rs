//! Under the systemd driver, what is written directly to a unit's cgroup is soon reset. So systemd is asked to write it.

use std::fs;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use zbus::blocking::Connection;
use zbus::zvariant::Value as Variant;

use crate::knob::{Knob, UNLIMITED, Value};

const BUS: &str = "/run/dbus/system_bus_socket";
const PATIENCE: Duration = Duration::from_secs(5);
/// systemd's CPUWeight for `idle`, from version 252.
const IDLE_WEIGHT: u64 = 0;

#[derive(Default)]
pub struct Systemd {
    bus: Option<Connection>,
    has_warned: bool,
}

/// `None` for what systemd does not manage: bursts, and on v1 cpusets and cpu.idle.
fn property(knob: Knob, path: &Path, value: &Value) -> Option<(&'static str, Variant<'static>)> {
    let is_v2 = path.with_file_name("cgroup.controllers").exists();
    Some(match (knob, value) {
        (Knob::Quota, Value::Amount(UNLIMITED)) => ("CPUQuotaPerSecUSec", UNLIMITED.into()),
        (Knob::Quota, Value::Amount(quota)) => {
            ("CPUQuotaPerSecUSec", (quota.saturating_mul(1_000_000) / crate::node::period_beside(path)).into())
        }
        (Knob::Cpus, Value::Set(cpus)) if is_v2 => {
            let mut mask = vec![0u8; cpus.last().map_or(0, |last| *last as usize / 8 + 1)];
            cpus.iter().for_each(|cpu| mask[*cpu as usize / 8] |= 1 << (cpu % 8));
            ("AllowedCPUs", mask.into())
        }
        (Knob::Idle, Value::Amount(1)) if is_v2 => ("CPUWeight", IDLE_WEIGHT.into()),
        // The weight that the kernel falls back to. Its own is restored next.
        (Knob::Idle, _) if is_v2 => ("CPUWeight", 100u64.into()),
        (Knob::Weight, Value::Amount(weight)) => (if is_v2 { "CPUWeight" } else { "CPUShares" }, (*weight).into()),
        (Knob::MemoryMin, Value::Amount(bytes)) => ("MemoryMin", (*bytes).into()),
        (Knob::MemoryLow, Value::Amount(bytes)) => ("MemoryLow", (*bytes).into()),
        (Knob::MemoryHigh, Value::Amount(bytes)) => ("MemoryHigh", (*bytes).into()),
        _ => return None,
    })
}

impl Systemd {
    /// `None` if the file is to be written directly.
    pub fn set(&mut self, knob: Knob, path: &Path, value: &Value) -> Option<io::Result<()>> {
        let unit =
            path.parent()?.file_name()?.to_str().filter(|name| name.ends_with(".slice") || name.ends_with(".scope"))?;
        let property = property(knob, path, value)?;
        if !fs::exists(BUS).unwrap_or(false) {
            if !std::mem::replace(&mut self.has_warned, true) {
                tracing::warn!(
                    unit,
                    "there is no {BUS}, so systemd's cgroups are written directly, and it may reset them"
                );
            }
            return None;
        }
        let asked = self.ask(unit, property).map_err(io::Error::other).and_then(|()| await_value(knob, path, value));
        // An older systemd knows nothing of cpu.idle, and so leaves it alone.
        (asked.is_ok() || knob != Knob::Idle).then_some(asked)
    }

    fn ask(&mut self, unit: &str, property: (&str, Variant<'_>)) -> zbus::Result<()> {
        let connect = || {
            zbus::blocking::connection::Builder::address(format!("unix:path={BUS}").as_str())?
                .method_timeout(PATIENCE)
                .build()
        };
        // A failed call drops the connection, so that the next one makes a new one.
        let bus = self.bus.take().map_or_else(connect, Ok)?;
        let (service, manager, until_reboot) = ("org.freedesktop.systemd1", "org.freedesktop.systemd1.Manager", true);
        bus.call_method(
            Some(service),
            "/org/freedesktop/systemd1",
            Some(manager),
            "SetUnitProperties",
            &(unit, until_reboot, vec![property]),
        )?;
        self.bus = Some(bus);
        Ok(())
    }
}

/// systemd answers first and writes afterwards, and only logs a write that fails.
fn await_value(knob: Knob, path: &Path, value: &Value) -> io::Result<()> {
    let asked = Instant::now();
    loop {
        match knob.read(path)? {
            (live, _) if live == *value => return Ok(()),
            (_, text) if asked.elapsed() > PATIENCE / 2 => {
                return Err(io::Error::other(format!("systemd took the property, and the file still holds {text:?}")));
            }
            _ => std::thread::sleep(Duration::from_millis(5)),
        }
    }
}
