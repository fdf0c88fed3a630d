//! The library and the start-up files, with real runtimes and agents. Run it as root, in a network namespace with only
//! loopback.
//!
//! PATH must have a JDK, Node.js from 20.6, Python from 3.10, musl-gcc and tar. It also needs these variables:
//!
//! | Variable | Value |
//! |---|---|
//! | `BINNACLE_AGENT_IMAGES` | The folder that `crates/binnacle/tests/node/images.sh` fills |
//! | `BINNACLE_OLD_PYTHONS` | Pythons before 3.10, with spaces between |
//! | `BINNACLE_OLD_NODE` | A Node.js before 18 |
//! | `BINNACLE_DOTNET` | The `dotnet` program of a .NET 8 SDK |
//! | `BINNACLE_DJANGO` | A folder with Django and `opentelemetry-instrumentation-django`, as `pip --target` fills it |

#![allow(clippy::unwrap_used, clippy::panic)]

mod dotnet;
mod fixtures;
mod java;
mod log;
mod musl;
mod nodejs;
mod python;
#[path = "../support/mod.rs"]
mod support;
