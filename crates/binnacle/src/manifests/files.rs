//! From the `-f` flags to text.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use crate::commands::Input;

pub struct File {
    pub name: String,
    pub text: String,
}

impl File {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let file = std::fs::File::open(path).with_context(|| name.clone())?;
        Self::from_reader(name, file)
    }

    fn from_reader(name: String, reader: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        reader.take(binnacle_yaml::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).with_context(|| name.clone())?;
        let text = binnacle_yaml::decode(bytes).map_err(|error| anyhow!("{name}:{}: {}", error.line, error.cause))?;
        Ok(Self { name, text })
    }
}

pub fn read(input: &Input) -> Result<Vec<File>> {
    let mut files = Vec::new();
    for path in &input.files {
        if path.as_os_str() == "-" {
            files.push(File::from_reader("<stdin>".into(), std::io::stdin().lock())?);
        } else if path.is_dir() {
            let before = files.len();
            read_folder(path, input.recursive, &mut files)?;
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
        } else if path
            .extension()
            .is_some_and(|extension| ["yaml", "yml", "json"].iter().any(|known| extension == *known))
        {
            files.push(File::read(&path)?);
        }
    }
    Ok(())
}
