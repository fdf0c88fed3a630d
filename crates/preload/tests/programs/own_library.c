// An application's own preloaded library. Like an allocator, it works only if it comes before the C library.

int getpgrp(void) {
    return -7;
}
