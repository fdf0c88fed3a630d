// Stands in for a runtime, under that runtime's name. It prints what it was started with, or runs another program.
//
//   probe [ARGUMENT...] [--set NAME=VALUE]... [--then PROGRAM [ARGUMENT...]]

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

// A launcher that opens its runtime later has such a name among its strings.
#ifdef LOOKS_UP
__attribute__((used)) static const char looked_up[] = LOOKS_UP;
#endif

int main(int count, char **arguments) {
    for (int i = 1; i + 1 < count; i++) {
        if (strcmp(arguments[i], "--set") == 0) {
            putenv(arguments[i + 1]);
        } else if (strcmp(arguments[i], "--then") == 0) {
            return execv(arguments[i + 1], arguments + i + 1);
        }
    }
    char name[17] = {0};
    prctl(PR_GET_NAME, name);
    // No C library answers with this number, and own_library.c does.
    printf("probe.interposed=%d\nprobe.pid=%d\nprobe.name=%s\nprobe.arguments=", getpgrp() == -7, getpid(), name);
    for (int i = 0; i < count; i++) {
        printf("[%s]", arguments[i]);
    }
    for (char **entry = environ; *entry; entry++) {
        printf("\n%s", *entry);
    }
    return puts("") < 0;
}
