//! Runs kubectl, and programs like it, as a control plane's admin.

use std::ffi::OsStr;
use std::process::{Output, Stdio};

use anyhow::{Context, Result, ensure};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::control_plane::ControlPlane;

impl ControlPlane {
    /// A command that gets the admin's kubeconfig, and keeps kubectl's cache out of the user's home.
    pub(crate) fn admin_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.folder().join("cache"));
        command
    }

    /// Runs kubectl as the admin. `args` is split at white space.
    pub async fn kubectl(&self, args: &str, input: &[u8]) -> Result<Output> {
        let mut command = self.admin_command("kubectl");
        command.args(args.split_whitespace()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("starting kubectl, which must be on PATH")?;
        child.stdin.take().context("no standard input")?.write_all(input).await?;
        Ok(child.wait_with_output().await?)
    }

    /// Runs [`ControlPlane::kubectl`], which must succeed, and gives its standard output and standard error.
    pub async fn kubectl_ok(&self, args: &str, input: &str) -> Result<(String, String)> {
        let output = self.kubectl(args, input.as_bytes()).await?;
        let printed = String::from_utf8(output.stdout)?;
        let errors = String::from_utf8(output.stderr)?;
        ensure!(output.status.success(), "kubectl {args}: {errors}");
        Ok((printed, errors))
    }
}
