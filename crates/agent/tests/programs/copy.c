// Spends its time in the C library's memcpy, on a second thread, until it is killed.
#include <pthread.h>
#include <string.h>

static char from[1 << 20], to[1 << 20];
static volatile size_t length = sizeof(from);

static void *copy(void *unused)
{
    for (;;) {
        memcpy(to, from, length);
        __asm__ volatile("" : : "r"(to), "r"(from) : "memory");
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, 0, copy, 0);
    return pthread_join(thread, 0);
}
