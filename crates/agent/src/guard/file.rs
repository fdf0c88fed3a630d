//! A policy and pods from files, for a machine with no cluster.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use binnacle_qos::config::{self, Labels, Policy};
use binnacle_qos::guard::Inputs;
use binnacle_qos::pod::Pods;

/// A larger file is refused. It has room for some hundred pods as kubectl prints them.
const MAX_BYTES: u64 = 16 << 20;

/// The files that stand in for a cluster.
pub struct Files {
    policy: Followed<Policy>,
    pods: Option<Followed<Pods>>,
}

/// A file that is read again on each tick.
struct Followed<T> {
    path: PathBuf,
    /// What the last read found.
    content: Content,
    parse: Box<Parser<T>>,
    last_good: Option<Arc<T>>,
    is_bad: bool,
}

/// A function of a file's name and its bytes.
type Parser<T> = dyn Fn(&str, Vec<u8>) -> Parsed<T> + Send;
/// What a file says, which may be nothing, or else its mistake.
type Parsed<T> = Result<Option<T>, String>;

#[derive(PartialEq)]
enum Content {
    Bytes(Vec<u8>),
    Missing,
    Unreadable(ErrorKind),
}

impl Content {
    fn read(path: &Path) -> Self {
        let mut bytes = Vec::new();
        match File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
            Ok(length) if length as u64 > MAX_BYTES => Self::Unreadable(ErrorKind::FileTooLarge),
            Ok(_) => Self::Bytes(bytes),
            Err(error) if error.kind() == ErrorKind::NotFound => Self::Missing,
            Err(error) => Self::Unreadable(error.kind()),
        }
    }

    fn parse<T>(&self, path: &Path, parse: impl Fn(&str, Vec<u8>) -> Result<T, String>) -> Result<T, String> {
        let name = path.display().to_string();
        match self {
            Self::Bytes(bytes) => parse(&name, bytes.clone()),
            Self::Missing => Err(format!("there is no file {name}")),
            Self::Unreadable(error) => Err(format!("reading {name}: {error}")),
        }
    }
}

/// Reads a file of pods once.
pub fn read_pods(path: &Path) -> Result<Pods> {
    Content::read(path).parse(path, config::pods_of_file).map_err(|error| anyhow!(error))
}

impl Files {
    /// Reads the files for the first time, when they have to be there and valid. `labels` are this machine's.
    pub fn open(policy: &Path, labels: Labels, pods: Option<&Path>) -> Result<Self> {
        let parse_policy = move |name: &str, bytes| {
            let policy = config::of_file(name, bytes, &labels)?;
            if policy.is_none() {
                tracing::warn!(file = name, "no policy in it selects this machine; --node-label gives it labels");
            }
            Ok(policy)
        };
        let open_pods = |path| Followed::open(path, |name, bytes| config::pods_of_file(name, bytes).map(Some));
        Ok(Self { policy: Followed::open(policy, parse_policy)?, pods: pods.map(open_pods).transpose()? })
    }

    /// Reads the files again, and gives the last good content of each.
    pub fn inputs(&mut self) -> Inputs {
        let is_policy_deleted = self.policy.read_again();
        if is_policy_deleted {
            self.policy.last_good = None;
        }
        // Without its list, an essential pod would pass for batch work. So a deleted list of pods stays in force.
        let pods = self.pods.as_mut().and_then(|file| {
            file.read_again();
            file.last_good.clone()
        });
        Inputs { policy: self.policy.last_good.clone(), pods, ..Inputs::default() }
    }

    /// Whether a file is there, and cannot be used.
    pub fn is_bad(&self) -> bool {
        self.policy.is_bad || self.pods.as_ref().is_some_and(|file| file.is_bad)
    }
}

impl<T> Followed<T> {
    fn open(path: &Path, parse: impl Fn(&str, Vec<u8>) -> Parsed<T> + Send + 'static) -> Result<Self> {
        let content = Content::read(path);
        let last_good = content.parse(path, &parse).map_err(|error| anyhow!(error))?.map(Arc::new);
        Ok(Self { path: path.into(), content, parse: Box::new(parse), last_good, is_bad: false })
    }

    /// Takes the file's content if it is new and good. True if the file has been deleted.
    fn read_again(&mut self) -> bool {
        let earlier = std::mem::replace(&mut self.content, Content::read(&self.path));
        if self.content == Content::Missing {
            self.is_bad = false;
            // An editor may remove a file for a moment, so it counts as deleted only if two reads in a row miss it.
            return earlier == Content::Missing;
        }
        if self.content != earlier {
            let parsed = self.content.parse(&self.path, &self.parse);
            self.is_bad = parsed.is_err();
            match parsed {
                Ok(content) => self.last_good = content.map(Arc::new),
                Err(error) => tracing::error!(error, "keeping the last good content"),
            }
        }
        false
    }
}
