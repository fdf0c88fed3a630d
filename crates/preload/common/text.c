#include "common/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { CHUNK_SIZE = 64 << 10, POOL_LIMIT = 32 << 20, ALIGNMENT = 16 };

bool out_of_memory;

// The application's allocator may not be ready when the library runs, so this does not use malloc().
void *allocate(size_t size) {
    // Most processes need no more than this first chunk.
    static _Alignas(ALIGNMENT) char first_chunk[CHUNK_SIZE];
    static char *next = first_chunk;
    static size_t room = sizeof first_chunk;
    static size_t mapped;

    size = (size / ALIGNMENT + 1) * ALIGNMENT;
    if (size > room) {
        size_t wanted = size > CHUNK_SIZE ? size : CHUNK_SIZE;
        bool is_allowed = wanted <= POOL_LIMIT - mapped;
        void *chunk =
            is_allowed ? mmap(NULL, wanted, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : MAP_FAILED;
        if (chunk == MAP_FAILED) {
            out_of_memory = true;
            return NULL;
        }
        next = chunk;
        room = wanted;
        mapped += wanted;
    }
    void *block = next;
    next += size;
    room -= size;
    return block;
}

const char *format(const char *pattern, ...) {
    va_list values;
    va_start(values, pattern);
    int length = vsnprintf(NULL, 0, pattern, values);
    va_end(values);

    char *text = length < 0 ? NULL : allocate((size_t)length + 1);
    if (!text) {
        return "";
    }
    va_start(values, pattern);
    (void)vsnprintf(text, (size_t)length + 1, pattern, values);
    va_end(values);
    return text;
}

const char *slice(const char *text, size_t length) {
    char *copy = allocate(length + 1);
    return copy ? memcpy(copy, text, length) : "";
}

bool is_empty(const char *text) {
    return !text || !*text;
}

bool equals(const char *text, const char *other) {
    return text && other && strcmp(text, other) == 0;
}

bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

bool ends_with(const char *text, const char *end) {
    size_t length = strlen(text);
    return length >= strlen(end) && equals(text + length - strlen(end), end);
}

bool contains(const char *text, const char *part) {
    return after(text, part) != NULL;
}

bool is_one_of(const char *text, const char *const *words) {
    while (*words && !equals(text, *words)) {
        words++;
    }
    return *words != NULL;
}

const char *after(const char *text, const char *marker) {
    const char *found = text ? strstr(text, marker) : NULL;
    return found ? found + strlen(marker) : NULL;
}

const char *until(const char *text, const char *stops) {
    return text ? slice(text, strcspn(text, stops)) : NULL;
}

unsigned long long read_number(const char **text) {
    const unsigned long long large = 1ULL << 60;
    unsigned long long number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text) {
        number = number < large ? number * 10 + (unsigned)(**text - '0') : large;
    }
    return number;
}

const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slice(path, (size_t)(slash - path)) : ".";
}

void push(struct list *list, const char *item) {
    if (list->count + 1 >= list->capacity) {
        size_t capacity = list->capacity * 2 + 16;
        const char **items = allocate(capacity * sizeof *items);
        if (!items) {
            return;
        }
        for (size_t i = 0; i < list->count; i++) {
            items[i] = list->items[i];
        }
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = item;
    list->items[list->count] = NULL;
}

struct list split(const char *text, const char *separators) {
    struct list parts = {0};
    while (!is_empty(text)) {
        size_t length = strcspn(text, separators);
        if (length > 0) {
            push(&parts, slice(text, length));
        }
        text += length + strspn(text + length, separators);
    }
    return parts;
}

const char *find_item(const char *text, const char *item, const char *separators) {
    if (!text || is_empty(item)) {
        return NULL;
    }
    for (const char *at = strstr(text, item); at; at = strstr(at + 1, item)) {
        bool starts_there = at == text || strchr(separators, at[-1]);
        // strchr() also finds the null that ends a text.
        bool ends_there = strchr(separators, at[strlen(item)]);
        if (starts_there && ends_there) {
            return at;
        }
    }
    return NULL;
}

const char *without_item(const char *text, const char *item, const char *separators) {
    const char *start = find_item(text, item, separators);
    if (!start) {
        return text;
    }
    const char *end = start + strlen(item);
    if (*end) {
        end++;
    } else if (start > text) {
        start--;
    }
    return format("%.*s%s", (int)(start - text), text, end);
}
