//! From the `-f` flags to text.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs::Encoding;

/// The flags that say where manifests come from.
#[derive(clap::Args)]
#[group(skip)]
pub struct Sources {
    /// A file, a folder of .yaml, .yml and .json files, or - for standard input; can be repeated
    #[arg(short, long = "filename", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Also read the folders inside a folder
    #[arg(short = 'R', long)]
    pub recursive: bool,
    /// The namespace of objects that name none [default: default]
    #[arg(short, long)]
    pub namespace: Option<String>,
}

impl Sources {
    /// The namespace of the objects that name none.
    pub(super) fn default_namespace(&self) -> Result<&str> {
        let namespace = self.namespace.as_deref().unwrap_or("default");
        ensure!(binnacle_api::is_dns_label(namespace), "--namespace: {namespace:?} is not a namespace name");
        Ok(namespace)
    }
}

/// The text of a manifest or a config file.
pub struct File {
    /// What messages call it.
    pub name: String,
    pub text: String,
    /// The encoding that its byte-order mark names, if it has one. The text leaves the mark out.
    pub marked_as: Option<&'static Encoding>,
}

impl File {
    /// Reads and decodes a file of bounded size.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let file = std::fs::File::open(path).with_context(|| name.clone())?;
        Self::from_reader(name, file)
    }

    /// An error in its text, with `file:line` before it.
    pub fn locate(&self, error: binnacle_yaml::Error) -> anyhow::Error {
        locate(&self.name, error)
    }

    fn from_reader(name: String, reader: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        // One byte more than the limit lets the decoder tell that there is too much.
        reader.take(binnacle_yaml::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).with_context(|| name.clone())?;
        let marked_as = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
        let text = binnacle_yaml::decode(bytes).map_err(|error| locate(&name, error))?;
        Ok(Self { name, text, marked_as })
    }
}

fn locate(name: &str, error: binnacle_yaml::Error) -> anyhow::Error {
    anyhow!("{name}:{}: {}", error.line, error.cause)
}

/// Reads the files that the flags name, in their order. Those of a folder go by name.
pub fn read(sources: &Sources) -> Result<Vec<File>> {
    let mut files = Vec::new();
    for path in &sources.files {
        if path.as_os_str() == "-" {
            files.push(File::from_reader("<stdin>".into(), std::io::stdin().lock())?);
        } else if path.is_dir() {
            let before = files.len();
            read_folder(path, sources.recursive, &mut files)?;
            ensure!(
                files.len() > before,
                "{} has no .yaml, .yml or .json files; -R looks in its folders too",
                path.display()
            );
        } else {
            files.push(File::read(path)?);
        }
    }
    Ok(files)
}

fn read_folder(folder: &Path, recursive: bool, files: &mut Vec<File>) -> Result<()> {
    let entries = std::fs::read_dir(folder).and_then(|entries| entries.collect::<Result<Vec<_>, _>>());
    let mut entries = entries.with_context(|| folder.display().to_string())?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        // As in kubectl, links to folders are not followed.
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            if recursive {
                read_folder(&path, recursive, files)?;
            }
        } else if is_manifest(&path) {
            files.push(File::read(&path)?);
        }
    }
    Ok(())
}

fn is_manifest(path: &Path) -> bool {
    matches!(path.extension().and_then(|extension| extension.to_str()), Some("yaml" | "yml" | "json"))
}
