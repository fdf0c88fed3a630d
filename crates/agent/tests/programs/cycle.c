// Is in one function for the first half of each cycle of the clock, and in another for the second.
// Usage: cycle CYCLES_A_SECOND SECONDS_OF_CPU
#include <stdlib.h>
#include <time.h>

static long halves_a_second;

static int half(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_nsec * halves_a_second / 1000000000 % 2;
}

__attribute__((noipa)) void first_half(void) { while (half() == 0) {} }
__attribute__((noipa)) void second_half(void) { while (half() == 1) {} }

int main(int count, char **args)
{
    if (count < 3)
        return 2;
    halves_a_second = 2 * atol(args[1]);
    while (clock() < atol(args[2]) * CLOCKS_PER_SEC) {
        first_half();
        second_half();
    }
    return 0;
}
