#include "common/environment.h"

#include <string.h>
#include <unistd.h>

#include "common/names.h"

static struct list entries;

/// Returns what separates the items of a variable, or an empty text if we never treat it as a list.
static const char *separator_of(const char *name) {
    if (is_one_of(name, WORDS("JAVA_TOOL_OPTIONS", "NODE_OPTIONS"))) {
        return " ";
    }
    if (is_one_of(name, WORDS("PYTHONPATH", "DOTNET_STARTUP_HOOKS", "DOTNET_ADDITIONAL_DEPS", "DOTNET_SHARED_STORE"))) {
        return ":";
    }
    return is_one_of(name, WORDS("OTEL_RESOURCE_ATTRIBUTES", "OTEL_JAVAAGENT_EXTENSIONS")) ? "," : "";
}

struct list variables(void) {
    if (!entries.items) {
        for (char **entry = environ; *entry; entry++) {
            push(&entries, *entry);
        }
    }
    return entries;
}

/// Returns the index of a variable's entry, or the number of entries if it has none.
static size_t index_of(const char *name) {
    struct list all = variables();
    size_t length = strlen(name);
    size_t index = 0;
    while (index < all.count && (strncmp(all.items[index], name, length) != 0 || all.items[index][length] != '=')) {
        index++;
    }
    return index;
}

const char *variable(const char *name) {
    size_t index = index_of(name);
    return index < entries.count ? entries.items[index] + strlen(name) + 1 : NULL;
}

void replace_variable(const char *name, const char *value) {
    size_t index = index_of(name);
    bool is_set = index < entries.count;
    if (value && is_set) {
        entries.items[index] = format("%s=%s", name, value);
    } else if (value) {
        push(&entries, format("%s=%s", name, value));
    } else if (is_set) {
        for (; index < entries.count; index++) {
            entries.items[index] = entries.items[index + 1];
        }
        entries.count--;
    }
}

/// Puts `before` and `behind` around a variable's value, and records that. Only one of them has any text.
///
/// A second addition is always next to the first, since a default goes only into an empty variable.
static void add(const char *name, const char *before, const char *behind) {
    const char *value = variable(name);
    const char *record_name = format(ADDED_PREFIX "%s", name);
    const char *record = variable(record_name);
    if (is_empty(record)) {
        record = value ? "s" : "u";
    }
    replace_variable(name, format("%s%s%s", before, value ? value : "", behind));
    replace_variable(record_name, format("%c%s%s%s", record[0], before, record + 1, behind));
}

void set_default(const char *name, const char *value) {
    if (is_empty(variable(name))) {
        add(name, "", value);
    }
}

void append_item(const char *name, const char *item) {
    const char *value = variable(name);
    if (!find_item(value, item, separator_of(name))) {
        add(name, "", format("%s%s", is_empty(value) ? "" : separator_of(name), item));
    }
}

void prepend_item(const char *name, const char *item) {
    add(name, format("%s%s", item, is_empty(variable(name)) ? "" : separator_of(name)), "");
}

static void undo(const char *name, const char *record) {
    const char *value = variable(name);
    if (!value || is_empty(record)) {
        return;
    }
    const char *added = record + 1;
    const char *separator = separator_of(name);
    if (equals(value, added)) {
        replace_variable(name, record[0] == 'u' ? NULL : "");
    } else if (*separator) {
        // The application may have put items of its own on either side.
        added += strspn(added, separator);
        added = slice(added, strlen(added) - ends_with(added, separator));
        replace_variable(name, without_item(value, added, separator));
    }
}

void undo_additions(void) {
    struct list records = {0};
    struct list all = variables();
    for (size_t i = 0; i < all.count; i++) {
        if (starts_with(all.items[i], ADDED_PREFIX)) {
            push(&records, until(all.items[i], "="));
        }
    }
    for (size_t i = 0; i < records.count && !out_of_memory; i++) {
        undo(records.items[i] + strlen(ADDED_PREFIX), variable(records.items[i]));
        replace_variable(records.items[i], NULL);
    }
}
