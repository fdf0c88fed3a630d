// Loads for the guard's tests and benchmarks.
//
//   load serve SECONDS   Two threads, each a quarter busy with requests of 0.2 ms at random times. Prints the p99 in ms.
//   load spin THREADS    Threads that never sleep.
//   load nap THREADS     Threads that sleep for 2 ms after each 3 ms of work.
//   load doze            Wakes ten times a second, as a service at rest does.
//   load switch          Two processes pass a byte back and forth on one CPU. Prints the nanoseconds for each switch.
#define _GNU_SOURCE
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { SERVERS = 2, REQUEST_NANOS = 200000, MEAN_GAP_NANOS = 800000, MAX_REQUESTS = 1 << 21, ROUND_TRIPS = 100000 };
static const long SECOND = 1000000000;

static long latencies[MAX_REQUESTS], end_of_serving;
static _Atomic int requests;

static long nanos_of(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static void use_cpu(long nanos)
{
    long end = nanos_of(CLOCK_THREAD_CPUTIME_ID) + nanos;
    while (nanos_of(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int step = 0; step < 2000; step++) {}
}

// A request's latency counts from when it was due, so a slow answer also counts against those that it delays.
static void *answer_requests(void *number)
{
    unsigned short seed[3] = {(long)number, 7, 11};
    prctl(PR_SET_TIMERSLACK, 1);
    long due = nanos_of(CLOCK_MONOTONIC);
    while (due < end_of_serving && requests < MAX_REQUESTS - SERVERS) {
        due -= MEAN_GAP_NANOS * log(1 - erand48(seed));
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){due / SECOND, due % SECOND}, NULL);
        use_cpu(REQUEST_NANOS);
        latencies[requests++] = nanos_of(CLOCK_MONOTONIC) - due;
    }
    return NULL;
}

static int compare(const void *left, const void *right)
{
    long a = *(const long *)left, b = *(const long *)right;
    return (a > b) - (a < b);
}

static void serve(double seconds)
{
    pthread_t threads[SERVERS];
    end_of_serving = nanos_of(CLOCK_MONOTONIC) + seconds * SECOND;
    for (long number = 0; number < SERVERS; number++)
        pthread_create(&threads[number], NULL, answer_requests, (void *)number);
    for (int number = 0; number < SERVERS; number++)
        pthread_join(threads[number], NULL);
    qsort(latencies, requests, sizeof *latencies, compare);
    printf("%f\n", latencies[requests * 99L / 100] / 1e6);
}

static void *work(void *naps)
{
    for (;;) {
        use_cpu(3000000);
        if (naps)
            usleep(2000);
    }
    return NULL;
}

static void run_batch(int threads, long naps)
{
    pthread_t thread;
    while (--threads > 0)
        pthread_create(&thread, NULL, work, (void *)naps);
    work((void *)naps);
}

static int time_switches(void)
{
    cpu_set_t one_cpu;
    CPU_ZERO(&one_cpu);
    CPU_SET(sched_getcpu(), &one_cpu);
    int there[2], back[2];
    char byte = 0;
    if (sched_setaffinity(0, sizeof one_cpu, &one_cpu) || pipe(there) || pipe(back))
        return 1;
    if (!fork()) {
        close(there[1]);
        while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1) {}
        return 0;
    }
    long start = nanos_of(CLOCK_MONOTONIC);
    for (int trip = 0; trip < ROUND_TRIPS; trip++)
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            return 1;
    printf("%f\n", (nanos_of(CLOCK_MONOTONIC) - start) / (2.0 * ROUND_TRIPS));
    return 0;
}

int main(int count, char **words)
{
    const char *kind = count > 1 ? words[1] : "";
    if (count == 3 && !strcmp(kind, "serve"))
        serve(atof(words[2]));
    else if (count == 3 && (!strcmp(kind, "spin") || !strcmp(kind, "nap")))
        run_batch(atoi(words[2]), !strcmp(kind, "nap"));
    else if (!strcmp(kind, "switch"))
        return time_switches();
    else if (!strcmp(kind, "doze"))
        for (;;)
            usleep(100000);
    else
        return 2;
    return 0;
}
