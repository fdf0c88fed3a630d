//! Which agent fits what a container was found to run, and which named languages that rules out.

use binnacle_api::inventory::{Finding, KnownProgram, ProgramKind, Runtime, RuntimeLanguage};
use binnacle_api::{Language, Reason};

use crate::Settings;
use crate::pod::model::sighting::runtime_name;
use crate::pod::model::{Refusal, refuse};
use crate::release::Release;

/// The agent that `languages: [auto]` gives to a container with this finding, or why it gives none.
pub fn fit(finding: &Finding, settings: &Settings) -> Result<Language, Refusal> {
    if let Some(KnownProgram { kind, name }) = &finding.known_as {
        return match kind {
            ProgramKind::Database => refuse(Reason::Database, format!("it runs {name}, a database or broker")),
            ProgramKind::Proxy => refuse(Reason::Proxy, format!("it runs {name}, a proxy")),
            ProgramKind::Launcher => {
                refuse(Reason::OnlyLauncher, format!("it runs only {name}, so its application is not known"))
            }
        };
    }
    let runtime = &finding.runtime;
    let runs = runtime_name(runtime);
    let Some(language) = agent_for(runtime.language) else {
        if runtime.language == RuntimeLanguage::Native {
            let message = format!("it runs {}, a native program, which can load no agent", finding.executable);
            return refuse(Reason::NativeProgram, message);
        }
        return refuse(Reason::UnsupportedLanguage, format!("it runs {runs}, for which there is no agent to inject"));
    };
    if let Some(agent) = &finding.other_agent {
        return refuse(Reason::OtherAgent, format!("it runs {runs} with another agent: {agent}"));
    }
    if let Some(needed) = unmet_minimum(runtime) {
        return refuse(Reason::RuntimeTooOld, format!("it runs {runs}, and the agent needs {needed} or later"));
    }
    if !settings.enabled.contains(&language) {
        let message = format!("it runs {runs}, and --enable-{}-instrumentation is off", language.name());
        return refuse(Reason::LanguageDisabled, message);
    }
    Ok(language)
}

/// The language whose agent a runtime loads.
pub fn agent_for(runtime: RuntimeLanguage) -> Option<Language> {
    match runtime {
        RuntimeLanguage::Java => Some(Language::Java),
        RuntimeLanguage::Nodejs => Some(Language::Nodejs),
        RuntimeLanguage::Python => Some(Language::Python),
        RuntimeLanguage::Dotnet => Some(Language::Dotnet),
        RuntimeLanguage::Go => Some(Language::Go),
        RuntimeLanguage::Ruby | RuntimeLanguage::Php | RuntimeLanguage::Perl | RuntimeLanguage::Native => None,
    }
}

/// Whether any process that was found in a container may be one for a language's agent.
pub fn may_run(finding: &Finding, language: Language) -> bool {
    let mut found = finding.other_languages.iter().copied().chain([finding.runtime.language]);
    match language {
        Language::Sdk => true,
        // A web server is native, or has the language of an interpreter that one of its modules embeds.
        Language::ApacheHttpd | Language::Nginx => {
            found.any(|each| matches!(agent_for(each), None | Some(Language::Python)))
        }
        _ => found.any(|each| agent_for(each) == Some(language)),
    }
}

/// The oldest version that the default agent supports, if the runtime is known to be older.
fn unmet_minimum(runtime: &Runtime) -> Option<&'static str> {
    let version = runtime.version.as_deref()?;
    // A version with no minor number may be the last of its line.
    let release = Release::parse(version).or_else(|| Some(Release::new(version.parse().ok()?, u32::MAX)))?;
    let (minimum, name) = match runtime.language {
        RuntimeLanguage::Java | RuntimeLanguage::Dotnet => (Release::new(8, 0), "8"),
        RuntimeLanguage::Nodejs if release.major <= 18 => (Release::new(18, 19), "18.19"),
        RuntimeLanguage::Nodejs => (Release::new(20, 6), "20.6"),
        RuntimeLanguage::Python => (Release::new(3, 10), "3.10"),
        RuntimeLanguage::Go => (Release::new(1, 19), "1.19"),
        RuntimeLanguage::Ruby | RuntimeLanguage::Php | RuntimeLanguage::Perl | RuntimeLanguage::Native => return None,
    };
    (release < minimum).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::tests::finding;

    fn read(text: &str) -> Finding {
        serde_json::from_value(finding(text)).unwrap()
    }

    #[test]
    fn a_finding_gets_its_language_s_agent_or_a_reason() {
        for (found, expected) in [
            ("java 8", Ok(Language::Java)),
            ("java 7", Err(Reason::RuntimeTooOld)),
            ("java", Ok(Language::Java)),
            ("nodejs 18.18.2", Err(Reason::RuntimeTooOld)),
            ("nodejs 18.19.0", Ok(Language::Nodejs)),
            ("nodejs 18", Ok(Language::Nodejs)),
            ("nodejs 19.9.0", Err(Reason::RuntimeTooOld)),
            ("nodejs 20.5.1", Err(Reason::RuntimeTooOld)),
            ("nodejs 22.0.0", Ok(Language::Nodejs)),
            ("python 3.9.19", Err(Reason::RuntimeTooOld)),
            ("python 3.10", Ok(Language::Python)),
            ("dotnet 6.0.36", Err(Reason::RuntimeTooOld)),
            ("dotnet 10.0.0", Ok(Language::Dotnet)),
            ("go 1.18", Err(Reason::RuntimeTooOld)),
            ("go 1.24.1", Err(Reason::LanguageDisabled)),
            ("ruby 3.3", Err(Reason::UnsupportedLanguage)),
            ("native", Err(Reason::NativeProgram)),
            ("java 21; otherAgent: Datadog", Err(Reason::OtherAgent)),
            ("java 21; knownAs: {kind: database, name: Kafka}", Err(Reason::Database)),
            ("go; knownAs: {kind: proxy, name: Traefik}", Err(Reason::Proxy)),
            ("nodejs; knownAs: {kind: launcher, name: npm}", Err(Reason::OnlyLauncher)),
        ] {
            assert_eq!(fit(&read(found), &Settings::default()).map_err(|why| why.reason), expected, "{found}");
        }
    }

    #[test]
    fn a_finding_rules_out_the_languages_that_no_process_has() {
        for (found, possible) in [
            ("java", "java sdk"),
            ("native", "apache-httpd nginx sdk"),
            ("php", "apache-httpd nginx sdk"),
            ("python; otherLanguages: [nodejs]", "nodejs python apache-httpd nginx sdk"),
            ("go; otherLanguages: [dotnet]", "dotnet go sdk"),
        ] {
            let languages = Language::ALL.into_iter().filter(|language| may_run(&read(found), *language));
            assert_eq!(Vec::from_iter(languages.map(Language::name)).join(" "), possible, "{found}");
        }
    }
}
