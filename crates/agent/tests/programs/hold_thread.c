// Stops one thread of another process for as long as this runs, as a read from a hung filesystem would.
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    pid_t thread = count == 2 ? atoi(arguments[1]) : 0;
    if (ptrace(PTRACE_SEIZE, thread, 0, 0) || ptrace(PTRACE_INTERRUPT, thread, 0, 0) || waitpid(thread, 0, __WALL) < 0) {
        perror("stopping the thread");
        return 1;
    }
    puts("held");
    fflush(stdout);
    pause();
}
