//! A policy from a file, for a machine with no cluster.

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use binnacle_qos::config::{self, Labels, Policy};
use binnacle_qos::guard::Inputs;

const LARGEST: u64 = 4 << 20;

pub struct ConfigFile {
    path: PathBuf,
    labels: Labels,
    /// As it was last read.
    content: Result<Vec<u8>, ErrorKind>,
    last_good: Option<Arc<Policy>>,
    is_bad: bool,
}

fn read(path: &Path) -> Result<Vec<u8>, ErrorKind> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(LARGEST).read_to_end(&mut bytes))
        .map_err(|error| error.kind())?;
    Ok(bytes)
}

impl ConfigFile {
    pub fn open(path: &Path, labels: Labels) -> Result<Self> {
        let mut file = Self { path: path.into(), labels, content: read(path), last_good: None, is_bad: false };
        file.last_good = file.parse().map_err(|error| anyhow!(error))?;
        Ok(file)
    }

    fn parse(&self) -> Result<Option<Arc<Policy>>, String> {
        let name = self.path.display().to_string();
        let policy = config::of_file(
            &name,
            self.content.clone().map_err(|error| match error {
                ErrorKind::NotFound => format!("there is no file {name}"),
                _ => format!("reading {name}: {error}"),
            })?,
            &self.labels,
        )?;
        if policy.is_none() {
            tracing::warn!(file = name, "no policy in it selects this machine; --node-label gives it labels");
        }
        Ok(policy.map(Arc::new))
    }

    /// Also says whether the file is bad. One that is missing on two looks in a row is a removed policy.
    pub fn inputs(&mut self) -> (Inputs, bool) {
        let (content, missing) = (read(&self.path), Err(ErrorKind::NotFound));
        if content == missing {
            self.last_good.take_if(|_| self.content == missing);
            (self.content, self.is_bad) = (content, false);
        } else if content != self.content {
            self.content = content;
            let parsed = self.parse().inspect_err(|error| tracing::error!(error, "keeping the last good policy"));
            self.is_bad = parsed.map(|policy| self.last_good = policy).is_err();
        }
        (Inputs { policy: self.last_good.clone(), ..Inputs::default() }, self.is_bad)
    }
}
