//! `binnacle-agent identify --pid`, on real programs. Each prints its own version, which the answer must match.
//!
//! Run it with `just test-identify`. It installs the runtimes from conda-forge, and also needs a JDK, Node.js with npm,
//! Python, Perl, Go, BusyBox, a C compiler and `musl-gcc`.
#![allow(clippy::unwrap_used)]

mod disguises;
mod languages;
mod launchers;
mod support;
