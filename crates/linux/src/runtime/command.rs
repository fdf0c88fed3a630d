//! A process's arguments, and what they ask its runtime to run.

use super::language::Language;
use crate::process::Words;

/// The words that a process was started with, or the title that it has written over them.
pub struct Command(Words);

impl From<Words> for Command {
    fn from(words: Words) -> Self {
        Self(words)
    }
}

impl Command {
    /// Reads the command of a process. It is empty if the process has ended.
    pub fn of(pid: u32) -> Self {
        Self(Words::arguments_of(pid))
    }

    /// The first word, which is mostly the path that the program was started by.
    pub fn first(&self) -> &str {
        self.0.iter().next().unwrap_or_default()
    }

    /// The name by which the program calls itself, such as `npm` for the title `npm start`.
    pub fn own_name(&self) -> &str {
        file_name(self.first().split(' ').next().unwrap_or_default())
    }

    /// The words after the first.
    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        self.0.iter().skip(1)
    }

    /// The runtime's own options. Any later ones are the application's to read.
    pub fn options(&self, language: Language) -> impl Iterator<Item = &str> {
        self.arguments().take(self.count_options(language))
    }

    /// The script, module, class, jar or assembly that the runtime was told to run.
    pub fn target(&self, language: Language) -> Option<&str> {
        self.arguments().nth(self.count_options(language))
    }

    fn count_options(&self, language: Language) -> usize {
        let mut is_value = false;
        let is_option = |word: &&str| {
            let is_option =
                is_value || word.starts_with(['-', '@']) || (language == Language::Dotnet && *word == "exec");
            is_value = !is_value && takes_value(language, word);
            is_option
        };
        self.arguments().take_while(is_option).count()
    }

    /// A command with spaces between its words, and `~` for a space within one.
    #[cfg(test)]
    pub fn from_line(line: &str) -> Self {
        Self(Words::from(line.replace(' ', "\0").replace('~', " ")))
    }
}

/// Whether an option's value is the next word. `-m` and `-jar` are left out, since their value is the target.
fn takes_value(language: Language, option: &str) -> bool {
    const OF_JAVA: &str = "-cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules --add-opens \
        --add-exports --add-reads --limit-modules --patch-module --enable-native-access --source";
    const OF_NODEJS: &str = "-C --conditions --env-file --env-file-if-exists --title --inspect-port --watch-path \
        --disable-warning --dns-result-order --unhandled-rejections --max-http-header-size --openssl-config";
    let is_among = |options: &str| options.split(' ').any(|each| each == option);
    match language {
        Language::Java => is_among(OF_JAVA),
        Language::Nodejs => loads_a_module(option) || is_among(OF_NODEJS),
        Language::Python => matches!(option, "-W" | "-X"),
        Language::Ruby => matches!(option, "-I" | "-r"),
        Language::Dotnet => option.starts_with("--"),
        _ => false,
    }
}

/// Whether an option of Node.js loads a module before the application.
pub fn loads_a_module(option: &str) -> bool {
    matches!(option, "-r" | "--require" | "--import" | "--loader" | "--experimental-loader")
}

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_target_follows_the_options_and_their_values() {
        for (language, line, expected) in [
            (Language::Java, "java -Xmx1g -cp a.jar:b.jar @options app.Main -v", Some("app.Main")),
            (Language::Java, "java --add-opens a/b=c --add-modules=d -jar app.jar", Some("app.jar")),
            (Language::Java, "java --enable-native-access ALL-UNNAMED -jar app.jar", Some("app.jar")),
            (Language::Nodejs, "node --dns-result-order ipv4first app.js", Some("app.js")),
            (Language::Nodejs, "node -r ./setup.js --inspect app.js", Some("app.js")),
            (Language::Python, "python -X utf8 -u -m flask run", Some("flask")),
            (Language::Dotnet, "dotnet exec --depsfile a.json App.dll", Some("App.dll")),
            (Language::Nodejs, "npm~start", None),
        ] {
            assert_eq!(Command::from_line(line).target(language), expected, "{line}");
        }
    }
}
