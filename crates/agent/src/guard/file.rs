//! A policy from a file, for a machine with no cluster.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use binnacle_qos::config::{self, Labels, Policy};
use binnacle_qos::guard::Inputs;

/// No more of a file than this is read.
const MAX_BYTES: u64 = 4 << 20;

/// A file of policies, which is read again on each tick.
pub struct ConfigFile {
    path: PathBuf,
    /// This machine's labels, for the policies' selectors.
    labels: Labels,
    /// What the last read found.
    content: Content,
    last_good: Option<Arc<Policy>>,
    is_bad: bool,
}

#[derive(PartialEq)]
enum Content {
    Bytes(Vec<u8>),
    Missing,
    Unreadable(ErrorKind),
}

impl Content {
    fn read(path: &Path) -> Self {
        let mut bytes = Vec::new();
        match File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes)) {
            Ok(_) => Self::Bytes(bytes),
            Err(error) if error.kind() == ErrorKind::NotFound => Self::Missing,
            Err(error) => Self::Unreadable(error.kind()),
        }
    }
}

impl ConfigFile {
    /// Reads the file for the first time, when it has to be there and valid.
    pub fn open(path: &Path, labels: Labels) -> Result<Self> {
        let mut file = Self { path: path.into(), labels, content: Content::read(path), last_good: None, is_bad: false };
        file.last_good = file.parse().map_err(|error| anyhow!(error))?;
        Ok(file)
    }

    /// Reads the file again, and gives its last good policy.
    pub fn inputs(&mut self) -> Inputs {
        let earlier = std::mem::replace(&mut self.content, Content::read(&self.path));
        if self.content == Content::Missing {
            self.is_bad = false;
            // An editor may remove a file for a moment, so the policy goes only if two reads in a row miss it.
            if earlier == Content::Missing {
                self.last_good = None;
            }
        } else if self.content != earlier {
            let parsed = self.parse();
            self.is_bad = parsed.is_err();
            match parsed {
                Ok(policy) => self.last_good = policy,
                Err(error) => tracing::error!(error, "keeping the last good policy"),
            }
        }
        Inputs { policy: self.last_good.clone(), ..Inputs::default() }
    }

    /// Whether the file is there, and cannot be used.
    pub fn is_bad(&self) -> bool {
        self.is_bad
    }

    fn parse(&self) -> Result<Option<Arc<Policy>>, String> {
        let name = self.path.display().to_string();
        let bytes = match &self.content {
            Content::Bytes(bytes) => bytes.clone(),
            Content::Missing => return Err(format!("there is no file {name}")),
            Content::Unreadable(error) => return Err(format!("reading {name}: {error}")),
        };
        let policy = config::of_file(&name, bytes, &self.labels)?;
        if policy.is_none() {
            tracing::warn!(file = name, "no policy in it selects this machine; --node-label gives it labels");
        }
        Ok(policy.map(Arc::new))
    }
}
