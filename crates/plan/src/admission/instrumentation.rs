//! Checks of an Instrumentation.

use binnacle_api::Language;
use binnacle_api::resources::{Exporter, Instrumentation, Sampler};
use binnacle_api::schema::Findings;

use crate::Settings;
use crate::pod::{AgentImage, is_claim_template_set, section};

/// Checks the sampler, the exporter and the settings of each agent.
pub fn validate(instrumentation: &Instrumentation, settings: &Settings, findings: &mut Findings) {
    let spec = &instrumentation.spec;
    check_sampler(&spec.sampler, findings);
    check_exporter(&spec.exporter, findings);
    for language in Language::ALL {
        let Some((agent, _)) = spec.agent(language) else { continue };
        let at = format!("spec.{}", section(language));
        if is_claim_template_set(&agent.volume_claim_template) && !agent.volume_limit_size.is_null() {
            findings.error(&format!("{at}.volumeLimitSize"), "cannot be combined with volumeClaimTemplate");
        }
        if let Some(why) = AgentImage::of(instrumentation, language, settings).upgrade_blocked {
            findings.warn(&format!("{at}.image"), why);
        }
    }
    for (field, path) in
        [("apacheHttpd.configPath", &spec.apache_httpd.config_path), ("nginx.configFile", &spec.nginx.config_file)]
    {
        if !path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._/-".contains(&byte)) {
            findings.error(&format!("spec.{field}"), "may hold only letters, digits and ._/-");
        }
    }
}

fn check_sampler(sampler: &Sampler, findings: &mut Findings) {
    let Sampler { kind, argument } = sampler;
    match kind.trim_start_matches("parentbased_") {
        "" => findings.advise("spec.sampler.type", "is not set, so each agent uses its own default"),
        "traceidratio" if !argument.is_empty() && !is_ratio(argument) => {
            findings.error("spec.sampler.argument", format!("{argument:?} is not a number from 0 to 1"));
        }
        "jaeger_remote" if !argument.is_empty() => {
            for setting in argument.split(',') {
                if let Some(problem) = jaeger_setting_problem(setting) {
                    findings.error("spec.sampler.argument", format!("{setting:?} {problem}"));
                }
            }
        }
        _ => {}
    }
}

/// What is wrong with one `key=value` of the `jaeger_remote` sampler's argument.
fn jaeger_setting_problem(setting: &str) -> Option<&'static str> {
    match setting.split('=').collect::<Vec<_>>()[..] {
        ["endpoint", ""] => Some("names no endpoint"),
        ["pollingIntervalMs", value] if value.parse::<i64>().is_err() => Some("needs a whole number"),
        ["initialSamplingRate", value] if !is_ratio(value) => Some("needs a number from 0 to 1"),
        [_, _] => None,
        _ => Some("is not of the form key=value"),
    }
}

fn is_ratio(text: &str) -> bool {
    text.parse::<f64>().is_ok_and(|ratio| (0.0..=1.0).contains(&ratio))
}

fn check_exporter(exporter: &Exporter, findings: &mut Findings) {
    let is_https = exporter.endpoint.starts_with("https://");
    let Some(tls) = &exporter.tls else {
        if is_https {
            findings.advise("spec.exporter.tls", "is not set, although the endpoint starts with https://");
        }
        return;
    };
    if !is_https {
        findings.warn("spec.exporter.endpoint", "does not start with https://, although tls is set");
    }
    if tls.cert_file.is_empty() != tls.key_file.is_empty() {
        findings.warn("spec.exporter.tls", "has only one of cert_file and key_file; a client certificate needs both");
    }
}
