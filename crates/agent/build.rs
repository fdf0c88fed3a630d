//! Compiles the BPF programs. Needs clang and libbpf's headers.

use std::error::Error;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=bpf");
    println!("cargo::rerun-if-env-changed=CLANG");
    let architecture = std::env::var("CARGO_CFG_TARGET_ARCH")?;
    if !["x86_64", "aarch64"].contains(&architecture.as_str()) || std::env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Err("binnacle-agent builds only for Linux on x86-64 or arm64".into());
    }
    compile("profile", &architecture)?;
    compile("kernel_names", &architecture)?;
    compile("waits", &architecture)
}

fn compile(program: &str, architecture: &str) -> Result<(), Box<dyn Error>> {
    let clang = std::env::var("CLANG").unwrap_or_else(|_| "clang".into());
    let mut command = Command::new(&clang);
    // -g gives the types that CO-RE relocates. Version 2 of the instruction set is what Linux 5.10 verifies best.
    command.args([
        "-O2",
        "-g",
        "-target",
        "bpf",
        "-mcpu=v2",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-fdebug-compilation-dir=.",
    ]);
    // The kernel's headers give only types that are the same on both architectures, so this machine's serve.
    command.arg(format!("-I/usr/include/{}-linux-gnu", std::env::consts::ARCH));
    command.arg(format!("-DARCHITECTURE=\"arch/{architecture}.h\""));
    command.args(["-c", &format!("bpf/{program}.c"), "-o", &format!("{}/{program}.o", std::env::var("OUT_DIR")?)]);
    let status = command.status().map_err(|error| format!("running {clang}: {error}; install clang, or set CLANG"))?;
    if status.success() { Ok(()) } else { Err("a BPF program did not compile; it needs libbpf-dev's headers".into()) }
}
