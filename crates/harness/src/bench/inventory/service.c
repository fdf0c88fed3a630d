// A small server. If it has an OTLP endpoint, it exports to it every five seconds over one connection, as an agent does.
// It starts that endpoint itself, since it is alone in its network namespace.

#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SERVICE_PORT = 8080, ENDPOINT_PORT = 4318, BODY_BYTES = 1000, EXPORT_SECONDS = 5 };

static struct sockaddr_in loopback(int port) {
  return (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static int listen_on(int port) {
  struct sockaddr_in address = loopback(port);
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1)) err(1, "listening");
  return listener;
}

// The endpoint is an orphan, so that it is not taken for a part of the service.
static void start_endpoint(void) {
  int listener = listen_on(ENDPOINT_PORT);
  if (fork() == 0) {
    if (fork() != 0) exit(0);
    char request[4096];
    int connection = accept(listener, NULL, NULL);
    while (read(connection, request, sizeof request) > 0) dprintf(connection, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
    exit(0);
  }
  wait(NULL);
  close(listener);
}

static void export_for_ever(void) {
  struct sockaddr_in address = loopback(ENDPOINT_PORT);
  int connection = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(connection, (struct sockaddr *)&address, sizeof address)) err(1, "connecting");
  for (;;) {
    char response[256];
    dprintf(connection, "POST /v1/traces HTTP/1.1\r\nContent-Length: %d\r\n\r\n%*s", BODY_BYTES, BODY_BYTES, "");
    if (read(connection, response, sizeof response) <= 0) err(1, "exporting");
    sleep(EXPORT_SECONDS);
  }
}

int main(void) {
  int is_instrumented = getenv("OTEL_EXPORTER_OTLP_ENDPOINT") != NULL;
  if (is_instrumented) start_endpoint();
  listen_on(SERVICE_PORT);
  if (is_instrumented) export_for_ever();
  pause();
}
