// Blocks in known ways, and prints for how many microseconds by its own clock. Usage: block MODE
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define AFTER() __asm__ volatile("" ::: "memory")
#define CROWD 1500

static long micros(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

// The time in which this thread has not run.
static long off_cpu(void) { return micros(CLOCK_MONOTONIC) - micros(CLOCK_THREAD_CPUTIME_ID); }

#define TIMED(sum, call)         \
    do {                         \
        long before = off_cpu(); \
        call;                    \
        sum += off_cpu() - before; \
    } while (0)

KEEP void short_nap(void) { usleep(300); AFTER(); }
KEEP void long_nap(int length) { usleep(length); AFTER(); }
KEEP void *stuck(void *unused) { for (;;) pause(); return unused; }
KEEP void *starve(void *unused) { while (micros(CLOCK_THREAD_CPUTIME_ID) < 400000) {} return unused; }

static int there[2], back[2];
static pthread_barrier_t barrier;

KEEP void *echo(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;) {
    }
    return unused;
}

// Two switches, after so many rounds of work.
KEEP void rally(int work)
{
    char byte = 0;
    for (unsigned value = 1; work > 0; work--) {
        value = value * 1664525 + 1013904223;
        __asm__ volatile("" : "+r"(value));
    }
    if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
        _exit(1);
}

KEEP void *in_crowd(void *sum)
{
    long waited = 0;
    TIMED(waited, pthread_barrier_wait(&barrier));
    __sync_fetch_and_add((long *)sum, waited);
    return 0;
}

static void start_echo(void)
{
    pthread_t thread;
    if (pipe(there) || pipe(back) || pthread_create(&thread, 0, echo, 0))
        _exit(1);
}

int main(int count, char **args)
{
    const char *mode = count > 1 ? args[1] : "";
    long in_short = 0, in_long = 0;
    static pthread_t threads[CROWD];
    if (!strcmp(mode, "naps")) {
        for (int round = 0; round < 3000; round++) {
            TIMED(in_short, short_nap());
            if (round % 300 == 0)
                TIMED(in_long, long_nap(40000));
        }
    } else if (!strcmp(mode, "rare")) {
        // One long wait, after a great many short ones.
        start_echo();
        for (int round = 0; round < 100000; round++)
            rally(0);
        TIMED(in_long, long_nap(300000));
    } else if (!strcmp(mode, "stuck")) {
        stuck(0);
    } else if (!strcmp(mode, "starve")) {
        pthread_create(threads, 0, starve, 0);
        TIMED(in_long, starve(0));
        pthread_join(threads[0], 0);
    } else if (!strcmp(mode, "crowd")) {
        pthread_barrier_init(&barrier, 0, CROWD + 1);
        for (int index = 0; index < CROWD; index++)
            pthread_create(threads + index, 0, in_crowd, &in_long);
        usleep(500000);
        pthread_barrier_wait(&barrier);
        for (int index = 0; index < CROWD; index++)
            pthread_join(threads[index], 0);
    } else if (!strcmp(mode, "switch")) {
        // On one CPU this switches 200,000 times, with the work that its next argument gives, and prints how long it took.
        start_echo();
        long began = micros(CLOCK_MONOTONIC);
        for (int round = 0; round < 100000; round++)
            rally(count > 2 ? atoi(args[2]) : 0);
        in_long = micros(CLOCK_MONOTONIC) - began;
    }
    printf("%ld %ld\n", in_short, in_long);
    return 0;
}
