// A server on musl. Installed as `dotnet`, it answers with the profiler that the real host would load there.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <libgen.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(void) {
    const char *path = getenv("CORECLR_PROFILER_PATH");
    const char *profiler = path && dlopen(path, RTLD_NOW) ? basename(dirname(strdup(path))) : "none";
    const char *preloaded = dlsym(RTLD_DEFAULT, "own_library") ? "True" : "False";

    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(8080)};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 || listen(listener, 8) != 0) {
        perror("port 8080");
        return 1;
    }
    for (;;) {
        char request[4096];
        int client = accept(listener, NULL, NULL);
        if (read(client, request, sizeof request) > 0) {
            dprintf(client, "HTTP/1.0 200 OK\r\n\r\nprofiler %s, preloaded %s", profiler, preloaded);
        }
        close(client);
    }
}
