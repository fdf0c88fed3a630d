#include "runtimes/other_agents.h"

#include "common/environment.h"
#include "common/files.h"

#define DATADOG "Datadog's agent"
#define NEW_RELIC "New Relic's agent"
#define DYNATRACE "Dynatrace's agent"
#define ELASTIC "Elastic's agent"

/// A text that gives an agent away. Each table ends with an empty one.
struct sign {
    const char *text;
    const char *agent;
};

static const struct sign NAMES[] = {
    {"dd-java-agent", DATADOG},
    {"dd-trace", DATADOG},
    {"ddtrace", DATADOG},
    {"datadog-apm-inject", DATADOG},
    {"/datadog/apm/", DATADOG},
    {"newrelic", NEW_RELIC},
    {"liboneagent", DYNATRACE},
    {"/dynatrace/", DYNATRACE},
    {"elastic-apm", ELASTIC},
    {"appdynamics", "AppDynamics' agent"},
    {"instana", "Instana's agent"},
    {"applicationinsights", "the Application Insights agent"},
    {"splunk-otel", "Splunk's agent"},
    {"@splunk/otel", "Splunk's agent"},
    {"grafana-opentelemetry", OWN_OPENTELEMETRY},
    {"aws-opentelemetry-agent", OWN_OPENTELEMETRY},
    {"opentelemetry-javaagent", OWN_OPENTELEMETRY},
    {"@opentelemetry/auto-instrumentations-node", OWN_OPENTELEMETRY},
    {"opentelemetry-instrument", OWN_OPENTELEMETRY},
    {"opentelemetry/instrumentation/auto_instrumentation", OWN_OPENTELEMETRY},
    {"OpenTelemetry.AutoInstrumentation", OWN_OPENTELEMETRY},
    {"libotelinject", OWN_OPENTELEMETRY},
    {0},
};

static const struct sign JAR_FOLDERS[] = {
    {"io/opentelemetry/javaagent/", OWN_OPENTELEMETRY},
    {"datadog/trace/bootstrap/", DATADOG},
    {"com/newrelic/bootstrap/", NEW_RELIC},
    {"co/elastic/apm/agent/", ELASTIC},
    {0},
};

// Only an injector sets these. A setting such as DD_TRACE_AGENT_URL is given to pods that have no agent too.
static const struct sign VARIABLES[] = {
    {"DD_INJECTION_ENABLED", DATADOG},
    {"DT_DYNAMIZER_TARGET_EXE", DYNATRACE},
    {0},
};

const char *agent_named_in(const char *text) {
    const struct sign *sign = NAMES;
    while (sign->text && !contains(text, sign->text)) {
        sign++;
    }
    return sign->agent;
}

const char *agent_in_jar(const char *path) {
    // A jar lists its files at its end.
    const struct sign *sign = JAR_FOLDERS;
    while (sign->text && !tail_contains(path, MIB(4), sign->text)) {
        sign++;
    }
    return sign->agent;
}

const char *agent_of_any_language(void) {
    for (const struct sign *sign = VARIABLES; sign->text; sign++) {
        const char *value = variable(sign->text);
        if (!is_empty(value) && !equals(value, "false")) {
            return sign->agent;
        }
    }
    const char *preloaded = agent_named_in(variable("LD_PRELOAD"));
    return preloaded ? preloaded : agent_named_in(read_text("/etc/ld.so.preload"));
}
