// Runs its argument in an embedded Python. With -DLARGE it has as much other code as an editor has.
void Py_Initialize(void);
int PyRun_SimpleString(const char *code);

#ifdef LARGE
__asm__(".text\n.zero 1000000");
#endif

int main(int count, char **arguments) {
    Py_Initialize();
    return count == 2 ? PyRun_SimpleString(arguments[1]) : 2;
}
