#include "common/verdict.h"

#include <stdio.h>

const char *verdict_line(const char *language, const char *container, struct verdict verdict) {
    // This does not use the pool, so that it can tell of the pool's end too.
    static char line[512];
    if (verdict.code) {
        (void)snprintf(line, sizeof line, "binnacle: %s in container %s: stood down (%s): %.300s\n", language,
                       container, verdict.code, verdict.reason);
    } else {
        (void)snprintf(line, sizeof line, "binnacle: %s in container %s: loaded\n", language, container);
    }
    return line;
}
