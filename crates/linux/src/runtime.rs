//! Tells which language runtime a process is, from the files that it maps.

/// A language runtime that compiles code while it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    /// A Java virtual machine.
    Jvm,
    /// .NET's CoreCLR.
    Dotnet,
    /// Node.js.
    Nodejs,
}

impl Runtime {
    /// The runtime that an executable or library is the core of, going by its name.
    pub fn of_file(path: &str) -> Option<Self> {
        match path.rsplit('/').next()? {
            "libjvm.so" => Some(Self::Jvm),
            "libcoreclr.so" => Some(Self::Dotnet),
            "node" | "nodejs" => Some(Self::Nodejs),
            name if name.starts_with("libnode.so") => Some(Self::Nodejs),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_files_own_name_counts() {
        for (path, expected) in [
            ("/opt/java/lib/server/libjvm.so", Some(Runtime::Jvm)),
            ("/dotnet/libcoreclr.so", Some(Runtime::Dotnet)),
            ("/usr/bin/node", Some(Runtime::Nodejs)),
            ("/usr/lib/libnode.so.108", Some(Runtime::Nodejs)),
            ("/node/exporter", None),
            ("/usr/bin/node_exporter", None),
        ] {
            assert_eq!(Runtime::of_file(path), expected, "{path}");
        }
    }
}
