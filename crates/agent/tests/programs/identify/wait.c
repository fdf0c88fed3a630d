// With no arguments, prints an empty line and waits. Otherwise it runs a command and waits for that.
// With -DSERVER it also has a socket.
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments) {
#ifdef SERVER
    socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
#endif
    if (count == 1) {
        return write(1, "\n", 1) != 1 || sleep(120);
    }
    return fork() == 0 ? execvp(arguments[1], arguments + 1) : wait(0) < 0;
}
