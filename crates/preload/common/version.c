#include "common/version.h"

#include <string.h>

#include "common/text.h"

const char *version_at(const char *text) {
    enum { LONGEST = 16 };
    size_t length = text ? strspn(text, "0123456789.") : 0;
    while (length > 0 && text[length - 1] == '.') {
        length--;
    }
    return length > 0 && length <= LONGEST && *text != '.' ? slice(text, length) : NULL;
}

int compare_versions(const char *version, const char *other) {
    for (int part = 0; part < 3; part++) {
        unsigned long long left = read_number(&version);
        unsigned long long right = read_number(&other);
        if (left != right) {
            return left < right ? -1 : 1;
        }
        version += *version == '.';
        other += *other == '.';
    }
    return 0;
}

const char *unmet_floor(const char *version, const char *range) {
    const char *next = NULL;
    struct list alternatives = split(range, "|");
    for (size_t i = 0; i < alternatives.count; i++) {
        const char *text = alternatives.items[i] + strspn(alternatives.items[i], " ");
        const char *floor = version_at(text + strspn(text, "^>= "));
        if (!floor || !(*text == '^' || starts_with(text, ">="))) {
            return NULL;
        }
        if (compare_versions(version, floor) < 0) {
            next = next && compare_versions(next, floor) < 0 ? next : floor;
        } else if (*text != '^' || equals(until(version, "."), until(floor, "."))) {
            return NULL;
        }
    }
    return next;
}
