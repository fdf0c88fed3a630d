//! Tells the runtime of one process, from its executable and the libraries that it has loaded.

use std::io;
use std::path::Path;

use super::binary::Runtime;
use super::cache::FileCache;
use super::command::file_name;
use super::language::{Language, Libc};
use super::reader::Reader;
use super::{known, version};
use crate::maps::{Mapping, Maps};
use crate::root::{Folder, Located};

/// Servers that run an application in whichever language's module they load.
const APPLICATION_SERVERS: &[&str] = &["uwsgi", "uwsgi-core", "httpd", "apache2", "unitd"];
const MAX_RUNTIME_LIBRARIES: usize = 8;

/// What a process has loaded.
#[derive(Debug)]
pub struct Loaded {
    /// The path of its executable.
    pub executable: String,
    /// The runtime that its application is written for.
    pub runtime: Runtime,
    /// Its C library.
    pub libc: Option<Libc>,
}

impl Loaded {
    /// Reads what a process has loaded. The error is `NotFound` if it has ended.
    pub fn read(pid: u32, files: &mut FileCache) -> io::Result<Self> {
        Self::with_maps(pid, Maps::read_executable_files(pid).as_ref(), files)
    }

    /// Does the same for a caller that has tried to read the process's mappings already.
    pub fn with_maps(pid: u32, maps: Option<&Maps>, files: &mut FileCache) -> io::Result<Self> {
        // This link comes first, since its error tells a process that may not be read from one that has ended.
        let link = format!("/proc/{pid}/exe");
        let mut executable = std::fs::read_link(&link)?.to_string_lossy().trim_end_matches(" (deleted)").to_owned();
        let maps = maps.ok_or(io::ErrorKind::NotFound)?;
        let mut file = Located::through_link(&link);
        // When the dynamic loader is run as a command, the program is the one file that is no library.
        if file_name(&executable).starts_with("ld-")
            && let Some(program) = maps.executable().find(|mapping| !file_name(mapping.path).contains(".so"))
        {
            (executable, file) = (program.path.into(), program.locate(pid));
        }
        let binary = files.read(&file.ok_or(io::ErrorKind::NotFound)?).ok_or(io::ErrorKind::PermissionDenied)?;

        // A native image of GraalVM has Java's entry point too, but no JVM.
        let linked_in = binary.contains.filter(|runtime| runtime.language != Language::Java);
        let runtime = linked_in.or_else(|| {
            let libraries = runtimes_in_libraries(pid, maps, files);
            application_runtime(file_name(&executable), binary.starts, libraries)
        });
        let runtime = runtime.unwrap_or(Runtime { language: Language::Native, version: None });
        Ok(Self { executable, runtime, libc: libc(maps.executable().map(|mapping| file_name(mapping.path))) })
    }
}

/// Picks the runtime that a program is there to run, among those that it has loaded. It may have others for plugins.
fn application_runtime(name: &str, starts: Option<Language>, mut libraries: Vec<Runtime>) -> Option<Runtime> {
    libraries.sort_by_key(|library| (Some(library.language) != starts, library.language));
    libraries.into_iter().find(|library| match library.language {
        language if Some(language) == starts => true,
        _ if APPLICATION_SERVERS.contains(&name) => true,
        // Editors, debuggers and databases load these for their scripts.
        Language::Python | Language::Ruby | Language::Perl => false,
        _ => known::by_name(Language::Native, name).is_none(),
    })
}

fn runtimes_in_libraries(pid: u32, maps: &Maps, files: &mut FileCache) -> Vec<Runtime> {
    let candidates = maps.executable().filter_map(|mapping| Some((Language::suggested_by(mapping.path)?, mapping)));
    let runtimes = candidates.take(MAX_RUNTIME_LIBRARIES).filter_map(|(language, mapping)| {
        let version = match mapping.locate(pid).and_then(|file| files.read(&file)) {
            Some(library) => library.contains.filter(|runtime| runtime.language == language)?.version,
            // Opening a library that was deleted takes CAP_SYS_ADMIN, so its name must do.
            None => None,
        };
        Some(Runtime { language, version: version.or_else(|| version_beside(pid, language, &mapping)) })
    });
    runtimes.collect()
}

/// The version of a library that does not hold its own, such as OpenJ9, PyPy or .NET Core 3, from where it is installed.
fn version_beside(pid: u32, language: Language, library: &Mapping<'_>) -> Option<String> {
    let after = |text: &str, marker| version::at_start(text.rsplit_once(marker)?.1.as_bytes());
    match language {
        Language::Java => {
            let root = Folder::root_of(pid)?;
            let mut folders = Path::new(library.path).ancestors().skip(1).take(5);
            let release = Reader::new(folders.find_map(|folder| root.open(folder.join("release").to_str()?))?);
            release.find(0..16 << 10, b"JAVA_VERSION=\"", version::java_release)
        }
        Language::Dotnet => after(library.path, "/Microsoft.NETCore.App/"),
        Language::Python => ["/libpython", "/libpypy"].into_iter().find_map(|stem| after(library.path, stem)),
        _ => None,
    }
}

/// Tells the C library from the names of the mapped files.
fn libc<'a>(names: impl Iterator<Item = &'a str>) -> Option<Libc> {
    let mut found = None;
    for name in names {
        // musl's own name for its one file is `libc.so`. It wins, since `gcompat` adds files with glibc's names.
        if name == "libc.so" || name.starts_with("ld-musl-") || name.starts_with("libc.musl-") {
            return Some(Libc::Musl);
        }
        if name == "libc.so.6" || name.starts_with("libc-2.") {
            found = Some(Libc::Glibc);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use Language::*;

    use super::*;

    #[test]
    fn a_runtime_that_is_loaded_for_plugins_is_not_the_programs() {
        for (name, starts, libraries, expected) in [
            ("python3", Some(Python), &[Java, Python][..], Some(Python)),
            ("nginx", Some(Python), &[Python], Some(Python)),
            ("java", None, &[Python, Java], Some(Java)),
            ("apache2", None, &[Perl, Php], Some(Php)),
            ("uwsgi", None, &[Python], Some(Python)),
            ("gdb", None, &[Python], None),
            ("nginx", None, &[Perl], None),
            ("postgres", None, &[Java], None),
            ("python3", Some(Python), &[], None),
        ] {
            let libraries = libraries.iter().map(|language| Runtime { language: *language, version: None }).collect();
            assert_eq!(application_runtime(name, starts, libraries).map(|found| found.language), expected, "{name}");
        }
    }

    #[test]
    fn the_c_library_is_known_by_each_of_its_names() {
        for (names, expected) in [
            ("app libc.so.6 ld-linux-x86-64.so.2", Some(Libc::Glibc)),
            ("app libc-2.17.so", Some(Libc::Glibc)),
            ("app ld-musl-aarch64.so.1", Some(Libc::Musl)),
            ("app libc.so.6 ld-musl-x86_64.so.1", Some(Libc::Musl)),
            ("app libc-client.so.2007e libcrypt.so.1", None),
        ] {
            assert_eq!(libc(names.split(' ')), expected, "{names}");
        }
    }
}
