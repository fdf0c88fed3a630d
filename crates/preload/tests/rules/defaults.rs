//! Which of the injector's settings a runtime gets beside its own.

use crate::fixtures::{pod, words};

/// Returns the OTEL_ variables that a runtime ends up with. `@` stands for `OTEL_EXPORTER_OTLP_` throughout.
fn settings(language: &'static str, offered: &str, own: &str) -> String {
    let expand = |entry: &str| entry.replace('@', "OTEL_EXPORTER_OTLP_");
    let offered: Vec<_> =
        words(offered).into_iter().map(|entry| format!("BINNACLE_DEFAULT_{}", expand(entry))).collect();
    let own: Vec<_> = words(own).into_iter().map(expand).collect();
    let (mut pod, runtime) = pod(language);
    let ran = pod.set(&offered).set(&own).start(&runtime, &["Main"]);
    let mut settings: Vec<_> = ran.output.lines().filter(|line| line.starts_with("OTEL_")).collect();
    settings.sort_unstable();
    settings.join(" ").replace("OTEL_EXPORTER_OTLP_", "@")
}

#[test]
fn the_application_s_own_settings_win() {
    let sampler = "OTEL_TRACES_SAMPLER=ratio OTEL_TRACES_SAMPLER_ARG=0.1";
    let attributes = "OTEL_RESOURCE_ATTRIBUTES=a=1,ab=2,b=3";
    for (offered, own, expected) in [
        ("OTEL_SERVICE_NAME=cart", "", "OTEL_SERVICE_NAME=cart"),
        ("OTEL_SERVICE_NAME=cart", "OTEL_SERVICE_NAME=", "OTEL_SERVICE_NAME=cart"),
        ("OTEL_SERVICE_NAME=cart", "OTEL_SERVICE_NAME=own", "OTEL_SERVICE_NAME=own"),
        (
            "OTEL_SERVICE_NAME=cart",
            "OTEL_RESOURCE_ATTRIBUTES=a=1,service.name=x",
            "OTEL_RESOURCE_ATTRIBUTES=a=1,service.name=x",
        ),
        (
            "OTEL_SERVICE_NAME=cart",
            "OTEL_RESOURCE_ATTRIBUTES=service.namespace=x",
            "OTEL_RESOURCE_ATTRIBUTES=service.namespace=x OTEL_SERVICE_NAME=cart",
        ),
        (attributes, "", attributes),
        (attributes, "OTEL_RESOURCE_ATTRIBUTES=ab=own,c=a=b", "OTEL_RESOURCE_ATTRIBUTES=ab=own,c=a=b,a=1,b=3"),
        (sampler, "", sampler),
        (sampler, "OTEL_TRACES_SAMPLER=own", "OTEL_TRACES_SAMPLER=own"),
        (sampler, "OTEL_TRACES_SAMPLER_ARG=1", "OTEL_TRACES_SAMPLER_ARG=1"),
    ] {
        assert_eq!(settings("java", offered, own), expected, "{offered} | {own}");
    }
}

#[test]
fn an_own_endpoint_gets_only_the_settings_that_suit_it() {
    let grpc = "@ENDPOINT=http://ours:4317 @PROTOCOL=grpc";
    let secure = "@CERTIFICATE=ca @ENDPOINT=https://ours @HEADERS=key";
    for (language, offered, own, expected) in [
        ("java", grpc, "", grpc),
        ("java", grpc, "@ENDPOINT=http://own:4317", "@ENDPOINT=http://own:4317 @PROTOCOL=grpc"),
        ("java", grpc, "@ENDPOINT=https://own/v", "@ENDPOINT=https://own/v @PROTOCOL=http/protobuf"),
        ("java", grpc, "@ENDPOINT=http://own:4317 @PROTOCOL=own", "@ENDPOINT=http://own:4317 @PROTOCOL=own"),
        (
            "java",
            grpc,
            "@LOGS_ENDPOINT=http://own:4318/l",
            "@ENDPOINT=http://ours:4317 @LOGS_ENDPOINT=http://own:4318/l @LOGS_PROTOCOL=http/protobuf @PROTOCOL=grpc",
        ),
        ("java", "@PROTOCOL=grpc", "@ENDPOINT=https://own", "@ENDPOINT=https://own @PROTOCOL=grpc"),
        ("java", "", "@ENDPOINT=http://own:4317", "@ENDPOINT=http://own:4317 @PROTOCOL=grpc"),
        (
            "python",
            "@PROTOCOL=http/protobuf",
            "@ENDPOINT=http://own:4317",
            "@ENDPOINT=http://own:4317 @PROTOCOL=http/protobuf",
        ),
        ("java", "@TRACES_ENDPOINT=http://ours", "@ENDPOINT=http://own", "@ENDPOINT=http://own"),
        ("java", secure, "", secure),
        ("java", secure, "@ENDPOINT=https://own", "@ENDPOINT=https://own"),
        ("java", secure, "@ENDPOINT=https://ours:8443", "@CERTIFICATE=ca @ENDPOINT=https://ours:8443 @HEADERS=key"),
    ] {
        assert_eq!(settings(language, offered, own), expected, "{offered} | {own}");
    }
}

#[test]
fn offered_options_are_extended_like_the_application_s() {
    let (mut pod, java) = pod("java");
    let ran = pod.set(&["BINNACLE_DEFAULT_JAVA_TOOL_OPTIONS=-Da=1"]).start(&java, &["Main"]);
    assert_eq!(ran.get("JAVA_TOOL_OPTIONS"), Some(&*format!("-Da=1 -javaagent:{}/javaagent.jar", pod.agent)));
}
