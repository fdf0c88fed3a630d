// All that the library takes from the C library of the process. build.sh puts this before each source file.
//
// The references are weak and have no version, so the loader never refuses a program for lack of one. List only what
// glibc 2.12 and musl 1.1 both have, or test for null before the call. That rules out stat() and strtol(), which some
// releases of glibc provide under other names.
#pragma once

__asm__(".weak environ, program_invocation_short_name");
__asm__(".weak memchr, memcmp, memcpy, memmem, memmove, memset");
__asm__(".weak strchr, strcmp, strcspn, strlen, strncmp, strrchr, strspn, strstr, snprintf, vsnprintf");
__asm__(".weak access, close, mmap, open, poll, pread, readlink, unlink, write");
__asm__(".weak execvpe, getpid, getppid, syscall");
