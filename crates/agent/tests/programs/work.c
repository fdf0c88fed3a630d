// Known stacks, for a build with no frame pointers. Usage: work MODE MILLISECONDS_OF_CPU
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// Keeps a function, and its frame: a call that is followed by this is no tail call.
#define KEEP __attribute__((noipa))
#define AFTER() __asm__ volatile("" ::: "memory")

static long budget;

static unsigned state = 1;

// The length varies, since a fixed one could fall in step with the sampling. The loop stays in registers, since some
// processors run a loop through memory several times faster for one caller than for another.
static inline __attribute__((always_inline)) void spin(int rounds)
{
    unsigned value = state;
    for (int count = rounds / 2 + (value >> 8) % rounds; count > 0; count--)
        value = value * 1664525 + 1013904223;
    state = value;
}

static int has_time(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec * 1000 + used.tv_nsec / 1000000 < budget;
}

KEEP void burn(void) { spin(100000); }
KEEP void three_quarters(void) { burn(); burn(); burn(); AFTER(); }
KEEP void one_quarter(void) { burn(); AFTER(); }

KEEP void descend(int depth, int frame_bytes)
{
    volatile char *frame = __builtin_alloca(frame_bytes);
    frame[0] = 1;
    if (depth > 1)
        descend(depth - 1, frame_bytes);
    else
        burn();
    AFTER();
}

// A frame of a fixed size needs no frame pointer, as one from alloca does.
KEEP void deep(int depth)
{
    volatile char frame[1024];
    frame[0] = 1;
    if (depth > 1)
        deep(depth - 1);
    else
        burn();
    frame[1] = frame[0];
}

KEEP int compare(const void *a, const void *b) { burn(); AFTER(); return *(const char *)a - *(const char *)b; }
KEEP void sort(void) { char items[] = "binnacle"; qsort(items, 8, 1, compare); AFTER(); }
KEEP void handler(int number) { (void)number; burn(); AFTER(); }
KEEP void interrupt(void) { raise(SIGUSR1); AFTER(); }
KEEP void tell_time(void) { struct timespec now; for (int i = 0; i < 5000; i++) clock_gettime(CLOCK_MONOTONIC, &now); }
KEEP void call_kernel(void) { for (int i = 0; i < 2000; i++) syscall(SYS_getppid); }

KEEP void *run(void *mode)
{
    while (has_time()) {
        if (!strcmp(mode, "split") || !strcmp(mode, "orphan"))
            three_quarters(), one_quarter();
        else if (!strcmp(mode, "deep"))
            deep(100);
        else if (!strcmp(mode, "large"))
            descend(3, 60000);
        else if (!strcmp(mode, "huge"))
            descend(3, 400000);
        else if (!strcmp(mode, "libc"))
            sort();
        else if (!strcmp(mode, "signal"))
            interrupt();
        else if (!strcmp(mode, "vdso"))
            tell_time();
        else
            call_kernel();
    }
    return 0;
}

int main(int count, char **args)
{
    if (count < 3)
        return 2;
    budget = atol(args[2]);
    signal(SIGUSR1, handler);
    if (!strcmp(args[1], "orphan")) {
        pthread_t thread;
        pthread_create(&thread, 0, run, args[1]);
        pthread_exit(0);
    }
    if (!strcmp(args[1], "load")) {
        // The library in the third argument is loaded after the first samples, and deleted at once.
        for (int round = 0; round < 500; round++)
            burn();
        void (*from_library)(void) = dlsym(dlopen(args[3], RTLD_NOW), "three_quarters");
        unlink(args[3]);
        while (has_time())
            from_library();
        return 0;
    }
    run(args[1]);
    return 0;
}
