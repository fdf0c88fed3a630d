//! How a process's program was started, and the options that its runtime takes from that.

use super::command::{Command, loads_a_module};
use super::language::Language;
use crate::process::Words;

/// A process's arguments and variables. They may hold secrets.
pub struct Launch {
    /// Its arguments.
    pub command: Command,
    /// Its variables.
    pub environment: Words,
}

impl Launch {
    /// Reads that of a process. It is empty if the process has ended.
    pub fn of(pid: u32) -> Self {
        Self { command: Command::of(pid), environment: Words::environment_of(pid) }
    }

    /// The value of a variable. It is empty if the variable is not set.
    pub fn variable(&self, name: &str) -> &str {
        self.environment.variable(name).unwrap_or_default()
    }

    /// The options of a JVM, of which the last wins.
    pub fn java_options(&self) -> impl Iterator<Item = &str> {
        let in_variable = |name| split_options(self.variable(name));
        in_variable("JAVA_TOOL_OPTIONS")
            .chain(in_variable("JDK_JAVA_OPTIONS"))
            .chain(self.command.options(Language::Java))
            .chain(in_variable("_JAVA_OPTIONS"))
    }

    /// The value that the options of a JVM give to a system property.
    pub fn java_property(&self, name: &str) -> Option<&str> {
        let values =
            self.java_options().filter_map(|each| each.strip_prefix("-D")?.strip_prefix(name)?.strip_prefix('='));
        values.last().map(unquoted)
    }

    /// The modules that Node.js is told to load before the application.
    pub fn nodejs_modules(&self) -> impl Iterator<Item = &str> {
        let options = split_options(self.variable("NODE_OPTIONS")).chain(self.command.options(Language::Nodejs));
        let mut previous = "";
        options.flat_map(|option| option.splitn(2, '=')).filter_map(move |word| {
            let is_module = loads_a_module(previous);
            previous = word;
            is_module.then(|| unquoted(word))
        })
    }

    /// A launch with `;` between its variables, and a command as [`Command::from_line`] takes it.
    #[cfg(test)]
    pub fn from_lines(environment: &str, command: &str) -> Self {
        Self { command: Command::from_line(command), environment: Words::from(environment.replace(';', "\0")) }
    }
}

/// The options in a variable or in a line of a file.
pub fn split_options(options: &str) -> impl Iterator<Item = &str> {
    options.split_ascii_whitespace().map(unquoted)
}

/// A word without the quotes that a runtime takes off it.
pub fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_property_has_the_value_that_the_jvm_gives_it() {
        for (environment, line, expected) in [
            ("JAVA_TOOL_OPTIONS=-Da=1;JDK_JAVA_OPTIONS=-Da=2", "java Main", Some("2")),
            ("JDK_JAVA_OPTIONS=-Da=2", "java -Da=3 -Dab=4 Main", Some("3")),
            ("_JAVA_OPTIONS=-Da=4", "java -Da=3 Main", Some("4")),
            ("JAVA_TOOL_OPTIONS=-Xmx1g -Da=\"1\"", "java Main", Some("1")),
            ("", "java -jar app.jar -Da=5", None),
        ] {
            assert_eq!(Launch::from_lines(environment, line).java_property("a"), expected, "{environment} {line}");
        }
    }

    #[test]
    fn only_the_runtimes_own_options_load_modules() {
        let launch =
            Launch::from_lines("NODE_OPTIONS=--require \"/a\" --title b --import='c'", "node -r d app.js -r e");
        assert_eq!(Vec::from_iter(launch.nodejs_modules()), ["/a", "c", "d"]);
    }
}
