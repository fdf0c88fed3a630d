// The signs of other tracing agents. Each function returns an agent's name for a person, or null.
#pragma once

/// The name of any agent of OpenTelemetry's that is not the one we bring.
#define OWN_OPENTELEMETRY "an OpenTelemetry agent"
/// The name of OpenTelemetry's SDK. An agent would take its place, and the application's own exporters would fall
/// silent.
#define OWN_SDK "an OpenTelemetry SDK"

/// Looks at the name or path of something that is loaded as an agent, which may be null.
const char *agent_named_in(const char *text);
/// Looks inside a Java agent's jar, whose name may say nothing.
const char *agent_in_jar(const char *path);
/// Looks for the variables and libraries of injectors that serve every language.
const char *agent_of_any_language(void);
