// Opens each library that its arguments name, works in it, and closes it. Built with -DWORK=name, it is such a library.
#include <dlfcn.h>
#include <time.h>

#ifdef WORK
void WORK(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;)
        for (volatile int count = 0; count < 100000; count++) {
        }
}

int entry(void)
{
    WORK();
    return 0;
}
#else
int main(int count, char **names)
{
    for (int index = 1; index < count; index++) {
        void *library = dlopen(names[index], RTLD_NOW);
        ((int (*)(void))dlsym(library, "entry"))();
        dlclose(library);
    }
}
#endif
