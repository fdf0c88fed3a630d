use binnacle_api::Language;
use binnacle_api::json::Lenient;
use binnacle_api::resources::{Exporter, Instrumentation, Sampler};
use binnacle_api::schema::Findings;

use crate::Settings;
use crate::pod::agent_image;

pub fn validate(instrumentation: &Instrumentation, settings: &Settings, findings: &mut Findings) {
    let spec = &instrumentation.spec;
    check_sampler(&spec.sampler, findings);
    check_exporter(&spec.exporter, findings);
    for language in Language::ALL {
        let Some((agent, _)) = spec.agent(language) else { continue };
        let at = format!("spec.{}", language.name().replace("-h", "H"));
        if !agent.volume_claim_template.is_blank() && !agent.volume_limit_size.is_null() {
            findings.error(&format!("{at}.volumeLimitSize"), "cannot be combined with volumeClaimTemplate");
        }
        if let (_, Some(why)) = agent_image(instrumentation, language, settings) {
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
    let is_ratio = |text: &str| text.parse::<f64>().is_ok_and(|ratio| (0.0..=1.0).contains(&ratio));
    let Sampler { kind, argument } = sampler;
    match kind.trim_start_matches("parentbased_") {
        "" => findings.advise("spec.sampler.type", "is not set, so each agent uses its own default"),
        "traceidratio" if !argument.is_empty() && !is_ratio(argument) => {
            findings.error("spec.sampler.argument", format!("{argument:?} is not a number from 0 to 1"));
        }
        "jaeger_remote" if !argument.is_empty() => {
            for part in argument.split(',') {
                let problem = match part.split('=').collect::<Vec<_>>()[..] {
                    ["endpoint", ""] => "names no endpoint",
                    ["pollingIntervalMs", value] if value.parse::<i64>().is_err() => "needs a whole number",
                    ["initialSamplingRate", value] if !is_ratio(value) => "needs a number from 0 to 1",
                    [_, _] => continue,
                    _ => "is not of the form key=value",
                };
                findings.error("spec.sampler.argument", format!("{part:?} {problem}"));
            }
        }
        _ => {}
    }
}

fn check_exporter(exporter: &Exporter, findings: &mut Findings) {
    match (&exporter.tls, exporter.endpoint.starts_with("https://")) {
        (Some(_), false) => {
            findings.warn("spec.exporter.endpoint", "does not start with https://, although tls is set")
        }
        (None, true) => findings.advise("spec.exporter.tls", "is not set, although the endpoint starts with https://"),
        _ => {}
    }
    if exporter.tls.as_ref().is_some_and(|tls| tls.cert_file.is_empty() != tls.key_file.is_empty()) {
        findings.warn("spec.exporter.tls", "has only one of cert_file and key_file; a client certificate needs both");
    }
}
