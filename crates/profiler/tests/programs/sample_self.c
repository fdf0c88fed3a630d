// Samples itself as the BPF program would, with no privileges. Usage: sample_self MODE
//
// At a breakpoint in `leaf` it writes its registers and its stack to standard output. It then waits for the end of
// standard input, so that its mappings can be read. The output is in words of eight bytes: the registers by DWARF
// number, the address of the copy, the length of the copy, and then the copy. On arm64, where it runs under an emulator,
// the start of the first thread's stack precedes the copy, and the text of its mappings follows it.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

// Keeps a function, and its frame: a call that is followed by this is no tail call.
#define KEEP __attribute__((noinline))
#define AFTER() __asm__ volatile("" ::: "memory")
#define RED_ZONE 128

static char *stack_top, *start_stack;

static void put(unsigned long word) { fwrite(&word, sizeof(word), 1, stdout); }

#ifdef __aarch64__
#define BREAKPOINT "brk #0; nop"

static void write_sample(int number, siginfo_t *info, void *context)
{
    mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;
    // A sample is never taken at a trap, from which the code leads nowhere.
    saved->pc += 4;
    // The stack pointer and the program counter follow the 31 other registers.
    fwrite(saved->regs, 8, 33, stdout);
    put(saved->sp);
    put(stack_top - (char *)saved->sp);
    put((unsigned long)start_stack);
    fwrite((char *)saved->sp, 1, stack_top - (char *)saved->sp, stdout);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int byte; (byte = getc(maps)) != EOF;)
        putchar(byte);
    exit(0);
}
#else
#define BREAKPOINT "int3; nop"

static void write_sample(int number, siginfo_t *info, void *context)
{
    static const int by_dwarf_number[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
                                          REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    for (int index = 0; index < 17; index++)
        put(registers[by_dwarf_number[index]]);
    char *start = (char *)registers[REG_RSP] - RED_ZONE;
    put((unsigned long)start);
    put(stack_top - start);
    fwrite(start, 1, stack_top - start, stdout);
    fclose(stdout);
    getchar();
    _exit(0);
}
#endif

KEEP void leaf(void) { __asm__ volatile(BREAKPOINT ::: "memory"); }
KEEP void middle(void) { leaf(); AFTER(); }

KEEP void deep(int depth)
{
    volatile char frame[1024];
    frame[0] = 1;
    if (depth > 1)
        deep(depth - 1);
    else
        leaf();
    frame[1] = frame[0];
}

KEEP void with_alloca(int bytes) { volatile char *frame = __builtin_alloca(bytes); frame[0] = 1; leaf(); AFTER(); }
KEEP int compare(const void *one, const void *other) { leaf(); AFTER(); return 0; }
KEEP void sort(void) { char items[] = "ba"; qsort(items, 2, 1, compare); AFTER(); }
KEEP void handler(int number) { leaf(); AFTER(); }
KEEP void interrupt(void) { signal(SIGUSR1, handler); raise(SIGUSR1); AFTER(); }
// A thread's stack ends where its descriptor starts.
KEEP void *in_thread(void *unused) { stack_top = (char *)pthread_self(); middle(); AFTER(); return 0; }

int main(int count, char **args)
{
    stack_top = (char *)args;
    start_stack = (char *)(args - 1);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = write_sample, .sa_flags = SA_SIGINFO}, 0);
    pthread_t thread;
    if (!strcmp(args[1], "deep"))
        deep(50);
    else if (!strcmp(args[1], "alloca"))
        with_alloca(count * 5000);
    else if (!strcmp(args[1], "libc"))
        sort();
    else if (!strcmp(args[1], "signal"))
        interrupt();
    else if (!strcmp(args[1], "thread"))
        pthread_create(&thread, 0, in_thread, 0), pthread_join(thread, 0);
    else
        middle();
    return 1;
}
