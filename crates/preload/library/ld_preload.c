#include "library/ld_preload.h"

#include <string.h>

#include "common/environment.h"
#include "common/files.h"
#include "common/names.h"
#include "library/process.h"

#define SEPARATORS ": "

static const char *unmarked_library(const char *volume) {
    return format("%s/" LIBRARY_NAME, volume);
}

const char *marked_library(const char *volume) {
    return format("%s/./" LIBRARY_NAME, volume);
}

const char *find_volume(void) {
    struct list libraries = split(variable("LD_PRELOAD"), SEPARATORS);
    for (size_t i = 0; i < libraries.count; i++) {
        if (ends_with(libraries.items[i], "/" LIBRARY_NAME)) {
            const char *folder = folder_of(libraries.items[i]);
            return ends_with(folder, "/.") ? folder_of(folder) : folder;
        }
    }
    return NULL;
}

void restore_own_preload(const char *volume, const char *container) {
    const char *value = variable("LD_PRELOAD");
    const char *library = unmarked_library(volume);
    const char *place = find_item(value, library, SEPARATORS);
    if (!place || find_item(value, marked_library(volume), SEPARATORS)) {
        return;
    }
    // A value that the pod's spec has is there already.
    const char *own = read_text(format(OWN_PRELOAD_FILE, volume, container));
    if (is_empty(own) || find_item(value, own, SEPARATORS)) {
        return;
    }
    const char *before = slice(value, (size_t)(place - value));
    replace_variable("LD_PRELOAD", format("%s%s:%s%s", before, own, marked_library(volume), place + strlen(library)));
    // Only the loader can put a library before the C library, as an allocator has to be.
    start_again();
    // This process has to do without, but its children need not.
    commit_variables();
}

void hide_library(const char *volume) {
    const char *value = without_item(variable("LD_PRELOAD"), unmarked_library(volume), SEPARATORS);
    value = without_item(value, marked_library(volume), SEPARATORS);
    replace_variable("LD_PRELOAD", is_empty(value) ? NULL : value);
}
