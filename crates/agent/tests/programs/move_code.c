// Linked into a program, this moves all of its code to anonymous memory before main runs, as one does for huge pages.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

extern char _init[], etext[];

__attribute__((constructor)) static void move_code(void)
{
    char *start = (char *)((uintptr_t)_init & ~4095UL);
    size_t size = etext - start;
    char *copy = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, start, size);
    if (mprotect(copy, size, PROT_READ | PROT_EXEC) || mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) != start)
        abort();
}
