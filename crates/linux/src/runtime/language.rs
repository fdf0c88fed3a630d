//! The languages and C libraries that can be told apart.

/// The language that a program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    /// A Java virtual machine.
    Java,
    /// Node.js.
    Nodejs,
    /// CPython or PyPy.
    Python,
    /// .NET's CoreCLR.
    Dotnet,
    /// A program that the Go toolchain built.
    Go,
    /// Ruby's own interpreter. JRuby is Java.
    Ruby,
    /// PHP.
    Php,
    /// Perl 5.
    Perl,
    /// Machine code with none of the other runtimes in it.
    Native,
}

/// A C library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Libc {
    /// The GNU C library.
    Glibc,
    /// musl, as in Alpine.
    Musl,
}

impl Language {
    /// The language whose runtime a file is the core of, going only by its name.
    ///
    /// This is a hint that costs no read. [`identify`](super::identify) checks what is in the file.
    pub fn suggested_by(path: &str) -> Option<Self> {
        let name = path.rsplit('/').next()?;
        let starts_with_any = |stems: &[&str]| stems.iter().any(|stem| name.starts_with(stem));
        match name {
            "libjvm.so" => Some(Self::Java),
            "libcoreclr.so" => Some(Self::Dotnet),
            "node" | "nodejs" => Some(Self::Nodejs),
            _ if name.starts_with("libnode.so") => Some(Self::Nodejs),
            _ if starts_with_any(&["libpython", "libpypy"]) => Some(Self::Python),
            _ if name.starts_with("libruby") => Some(Self::Ruby),
            _ if starts_with_any(&["libphp", "mod_php"]) => Some(Self::Php),
            _ if name.starts_with("libperl") => Some(Self::Perl),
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
            ("/opt/java/lib/server/libjvm.so", Some(Language::Java)),
            ("/dotnet/libcoreclr.so", Some(Language::Dotnet)),
            ("/usr/bin/node", Some(Language::Nodejs)),
            ("/usr/lib/libnode.so.108", Some(Language::Nodejs)),
            ("/usr/lib/apache2/modules/libphp8.2.so", Some(Language::Php)),
            ("/node/exporter", None),
            ("/usr/bin/node_exporter", None),
        ] {
            assert_eq!(Language::suggested_by(path), expected, "{path}");
        }
    }
}
