/* Preloaded into the command, to make this machine answer as others do. $ODDITY names one of them. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))
#define LAST_ARGUMENT(after)             \
    va_list rest;                        \
    va_start(rest, after);               \
    void *last = va_arg(rest, void *);   \
    va_end(rest)

static bool has(const char *oddity) { return getenv("ODDITY") && strstr(getenv("ODDITY"), oddity); }

static int fail(int error) {
    errno = error;
    return -1;
}

int fcntl(int fd, int command, ...) {
    LAST_ARGUMENT(command);
    return command == F_SETLEASE && has("no-delegation") ? fail(EAGAIN) : REAL(fcntl)(fd, command, last);
}

int ioctl(int fd, unsigned long request, ...) {
    LAST_ARGUMENT(request);
    return request == _IOW('f', 43, unsigned) && has("no-checkpoint") ? fail(ENOTTY) : REAL(ioctl)(fd, request, last);
}

int statx(int fd, const char *name, int flags, unsigned mask, struct statx *facts) {
    int result = REAL(statx)(fd, name, flags, mask, facts);
    if (result == 0 && has("no-mount-id")) facts->stx_mask &= ~STATX_MNT_ID;
    return result;
}

int name_to_handle_at(int fd, const char *name, struct file_handle *handle, int *mount, int flags) {
    return has("no-mount-id") ? fail(EPERM) : REAL(name_to_handle_at)(fd, name, handle, mount, flags);
}

FILE *fopen(const char *path, const char *mode) {
    return REAL(fopen)(has("no-fdinfo") && strstr(path, "/fdinfo/") ? "" : path, mode);
}
