#include "library/defaults.h"

#include <string.h>

#include "common/environment.h"
#include "common/names.h"

#define ATTRIBUTES "OTEL_RESOURCE_ATTRIBUTES"
#define EXPORTER "OTEL_EXPORTER_OTLP_"

static bool has_own(const char *name) {
    // OpenTelemetry reads an empty variable as an unset one. Other programs may not.
    return starts_with(name, "OTEL_") ? !is_empty(variable(name)) : variable(name) != NULL;
}

static const char *offered(const char *name) {
    return variable(format(DEFAULT_PREFIX "%s", name));
}

/// Whether a list of `key=value` pairs has a key.
static bool has_attribute(const char *attributes, const char *key) {
    for (const char *pair = attributes; pair; pair = after(pair, ",")) {
        pair += strspn(pair, " ");
        if (starts_with(pair, key) && pair[strlen(key) + strspn(pair + strlen(key), " ")] == '=') {
            return true;
        }
    }
    return false;
}

static void merge_attributes(void) {
    const char *own = variable(ATTRIBUTES);
    struct list pairs = split(offered(ATTRIBUTES), ",");
    for (size_t i = 0; i < pairs.count; i++) {
        if (!has_attribute(own, until(pairs.items[i], "="))) {
            append_item(ATTRIBUTES, pairs.items[i]);
        }
    }
}

/// Returns the host of an endpoint, with its port if it states one.
static const char *address_of(const char *endpoint) {
    return until(contains(endpoint, "://") ? after(endpoint, "://") : endpoint, "/");
}

/// Whether the application sends to another host than the one that we offer.
static bool has_own_collector(void) {
    const char *ours = offered(EXPORTER "ENDPOINT");
    return ours && has_own(EXPORTER "ENDPOINT") &&
           !equals(until(address_of(ours), ":"), until(address_of(variable(EXPORTER "ENDPOINT")), ":"));
}

/// Returns the protocol that an endpoint of the application's own needs in place of ours, or null.
///
/// `signal` is such as `TRACES_`, or empty for the endpoint of all signals.
static const char *protocol_for(const char *signal, const struct runtime *runtime) {
    const char *endpoint = format(EXPORTER "%sENDPOINT", signal);
    if (!has_own(endpoint) || has_own(EXPORTER "PROTOCOL")) {
        return NULL;
    }
    const char *address = address_of(variable(endpoint));
    const char *ours = offered(EXPORTER "PROTOCOL");
    if (ends_with(address, ":4317")) {
        // The Python agent has no gRPC.
        return runtime == &PYTHON ? NULL : "grpc";
    }
    if (ends_with(address, ":4318")) {
        return !ours || equals(ours, "grpc") ? "http/protobuf" : NULL;
    }
    bool was_chosen_for_our_endpoint = equals(ours, "grpc") && offered(EXPORTER "ENDPOINT");
    return was_chosen_for_our_endpoint ? "http/protobuf" : NULL;
}

/// Whether a variable that we offer must yield to the application's own variables.
static bool yields(const char *name) {
    if (has_own(name)) {
        return true;
    }
    if (equals(name, "OTEL_SERVICE_NAME")) {
        return has_attribute(variable(ATTRIBUTES), "service.name");
    }
    if (starts_with(name, "OTEL_TRACES_SAMPLER")) {
        // One sampler's argument may not suit another.
        return has_own("OTEL_TRACES_SAMPLER") || has_own("OTEL_TRACES_SAMPLER_ARG");
    }
    if (!starts_with(name, EXPORTER)) {
        return false;
    }
    // A setting for one signal would override the application's setting for all.
    const char *setting = name + strlen(EXPORTER);
    if (is_one_of(until(setting, "_"), WORDS("TRACES", "METRICS", "LOGS")) && contains(setting, "_")) {
        setting = after(setting, "_");
    }
    // Our credentials are not for another host, and our authority would not vouch for it.
    bool is_for_our_host =
        is_one_of(setting, WORDS("HEADERS", "CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY", "INSECURE"));
    return has_own(format(EXPORTER "%s", setting)) || (is_for_our_host && has_own_collector());
}

void apply_defaults(const struct runtime *runtime) {
    // All is decided before anything is set, so that no rule takes one of our values for the application's.
    struct list chosen = {0};
    for (const char *const *signal = WORDS("", "TRACES_", "METRICS_", "LOGS_"); *signal; signal++) {
        const char *protocol = protocol_for(*signal, runtime);
        if (protocol) {
            push(&chosen, format(EXPORTER "%sPROTOCOL=%s", *signal, protocol));
        }
    }
    struct list all = variables();
    for (size_t i = 0; i < all.count; i++) {
        const char *entry = starts_with(all.items[i], DEFAULT_PREFIX) ? after(all.items[i], DEFAULT_PREFIX) : "";
        if (contains(entry, "=") && entry[0] != '=' && !yields(until(entry, "="))) {
            push(&chosen, entry);
        }
    }

    for (size_t i = 0; i < chosen.count && !out_of_memory; i++) {
        set_default(until(chosen.items[i], "="), after(chosen.items[i], "="));
    }
    merge_attributes();
}
