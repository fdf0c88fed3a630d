//! The bridge that joins the node and its pods, in the sandbox's own network namespace.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::process;

/// The node's address, which is also that of the API server and the pods' gateway.
pub const ADDRESS: &str = "10.244.0.1";
/// The range of the pods' addresses.
pub const PODS: &str = "10.244.0.0/24";

/// Creates the bridge, and has the kernel route and filter what crosses it.
pub async fn set_up() -> Result<()> {
    for args in [
        "link set lo up",
        "link add cni0 address 02:00:00:00:00:01 type bridge",
        &format!("address add {ADDRESS}/24 dev cni0"),
        "link set cni0 up",
        // iptables sees only packets that have a route.
        "route add 10.96.0.0/16 dev cni0",
    ] {
        process::run("ip", args.split(' ')).await?;
    }
    // These belong to the network namespace.
    for setting in ["ipv4/ip_forward", "bridge/bridge-nf-call-iptables"] {
        fs::write(Path::new("/proc/sys/net").join(setting), "1")
            .with_context(|| format!("setting {setting}; is br_netfilter loaded?"))?;
    }
    Ok(())
}
