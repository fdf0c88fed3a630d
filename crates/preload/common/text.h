// Strings and lists of them. Memory comes from a pool of our own, which is never freed.
//
// No function here fails. When the pool is used up, they return empty results and set `out_of_memory`, which is
// checked before anything is changed.
#pragma once

#include <stdbool.h>
#include <stddef.h>

/// A null-terminated array of the given strings.
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/// A growing list of strings. If it has any, a null follows the last.
struct list {
    const char **items;
    size_t count;
    size_t capacity;
};

/// Whether some result was left empty for lack of memory.
extern bool out_of_memory;

/// Returns zeroed memory, or null.
void *allocate(size_t size);
/// Returns a new string, as printf would write it.
__attribute__((format(printf, 1, 2))) const char *format(const char *pattern, ...);
/// Returns the first `length` bytes of a text.
const char *slice(const char *text, size_t length);

/// Whether a text is null or has no characters.
bool is_empty(const char *text);
/// Whether two texts are the same. Null equals nothing.
bool equals(const char *text, const char *other);
bool starts_with(const char *text, const char *start);
bool ends_with(const char *text, const char *end);
/// Whether a text, which may be null, has `part` in it.
bool contains(const char *text, const char *part);
/// Whether a text equals one of some WORDS.
bool is_one_of(const char *text, const char *const *words);
/// Returns what follows the first `marker` in a text, or null. The text may be null.
const char *after(const char *text, const char *marker);
/// Returns a text up to the first of the characters in `stops`. Null gives null.
const char *until(const char *text, const char *stops);
/// Reads the digits at `*text`, and moves past them. A number that is too large reads as a very large one.
unsigned long long read_number(const char **text);

/// Returns the last part of a path.
const char *base_name(const char *path);
/// Returns all but the last part of a path.
const char *folder_of(const char *path);

void push(struct list *list, const char *item);
/// Returns the parts of a text between any of the `separators`, leaving out empty ones. The text may be null.
struct list split(const char *text, const char *separators);
/// Returns the place of `item` in a text, where separators or the text's ends bound it. Otherwise returns null.
const char *find_item(const char *text, const char *item, const char *separators);
/// Returns a text without `item` and one separator beside it.
const char *without_item(const char *text, const char *item, const char *separators);
