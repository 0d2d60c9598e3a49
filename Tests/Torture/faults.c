/* Preloaded into the command by the torture tests, and never part of it. It numbers the calls that change the disk,
 * from 1, records them, and does something to one of them.
 *
 *   FAULT_TRACE        file that receives the records
 *   FAULT_AT           number of the call
 *   FAULT_KIND         see `kinds`
 *   FAULT_READS        if 1, the calls that open, examine and read files are numbered too
 *   FAULT_MUTE_FROM    syncs from this number on do nothing, and report success
 *   FAULT_MUTE_UNTIL   the first number to which that no longer applies
 */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

enum { TRACE_DESCRIPTOR = 900 };

typedef enum { NONE, KILL, PAUSE, FAIL_IO, FAIL_SPACE, FAIL_ALL, SHORT, TORN } fault;
static const char *const kinds[] = {"none", "kill", "pause", "eio", "enospc", "dead", "short", "torn"};

typedef struct {
    const char *name; /* for a change, that of the system call as strace prints it */
    int fd;           /* the file, or the directory that holds `entry` */
    const char *entry;
    bool is_read, is_write, is_sync;
    off_t offset;
    size_t length; /* of a write; the flags of sync_file_range */

    /* Filled in by `begin`. */
    bool is_counted, is_hit;
    long result;
    struct stat facts;
    char path[PATH_MAX + NAME_MAX + 2];
    char *old;
    size_t old_length;
} call;

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static long count, chosen, counts_reads, mute_from, mute_until;
static fault kind;

static long setting(const char *name) { return getenv(name) ? atol(getenv(name)) : 0; }

__attribute__((constructor)) static void set_up(void) {
    chosen = setting("FAULT_AT");
    counts_reads = setting("FAULT_READS");
    mute_from = setting("FAULT_MUTE_FROM");
    mute_until = setting("FAULT_MUTE_UNTIL");
    for (fault each = NONE; each <= TORN; each++) {
        if (getenv("FAULT_KIND") && strcmp(getenv("FAULT_KIND"), kinds[each]) == 0) kind = each;
    }
    int fd = getenv("FAULT_TRACE") ? open(getenv("FAULT_TRACE"), O_WRONLY | O_APPEND) : -1;
    if (fd < 0 || dup3(fd, TRACE_DESCRIPTOR, O_CLOEXEC) < 0) abort();
    close(fd);
}

/* Notes where the call leads and, for a write, the bytes that it replaces. */
static void describe(call *it) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", it->fd);
    ssize_t length = readlink(link, it->path, PATH_MAX);
    if (length < 0) length = 0;
    if (it->entry) snprintf(it->path + length, sizeof it->path - (size_t)length, "/%s", it->entry);
    if (!it->is_write) return;
    if (it->offset < 0) it->offset = lseek(it->fd, 0, SEEK_CUR);
    if (!(it->old = malloc(it->length + 1))) abort();
    ssize_t got = REAL(pread)(it->fd, it->old, it->length, it->offset);
    it->old_length = got < 0 ? 0 : (size_t)got;
}

/* Returns whether to make the real call. Counted calls run one at a time, so a kill falls between two of them. */
static bool begin(call *it) {
    if (it->is_read && !counts_reads) return true;
    bool is_special = fstat(it->fd, &it->facts) == 0 && !S_ISREG(it->facts.st_mode) && !S_ISDIR(it->facts.st_mode);
    if (is_special || it->fd == STDOUT_FILENO || it->fd == STDERR_FILENO) return true;
    pthread_mutex_lock(&turn);
    it->is_counted = true;
    it->is_hit = ++count == chosen || (kind == FAIL_ALL && count > chosen);
    if (it->is_hit && kind == KILL) raise(SIGKILL);
    if (it->is_hit && kind == PAUSE) raise(SIGSTOP);
    describe(it);
    if (it->is_hit && (kind == FAIL_IO || kind == FAIL_SPACE || kind == FAIL_ALL)) {
        it->result = -1;
        errno = kind == FAIL_SPACE ? ENOSPC : EIO;
        return false;
    }
    if (it->is_hit && it->is_write && (kind == SHORT || kind == TORN)) it->length -= it->length / 2;
    return !it->is_sync || count < mute_from || count >= mute_until;
}

/* A record is a line of numbers, then the path and the replaced bytes. */
static long end(call *it) {
    if (!it->is_counted) return it->result;
    int error = errno;
    char line[200];
    int length = snprintf(line, sizeof line, "%s %d %llu %llu %lld %zu %zu %zu\n", it->name, it->result < 0 ? error : 0,
                          (unsigned long long)it->facts.st_dev, (unsigned long long)it->facts.st_ino,
                          (long long)it->offset, it->length, strlen(it->path), it->old_length);
    struct iovec parts[] = {{line, (size_t)length}, {it->path, strlen(it->path)}, {it->old, it->old_length}};
    if (writev(TRACE_DESCRIPTOR, parts, 3) < 0) abort();
    if (it->is_hit && kind == TORN) raise(SIGKILL);
    free(it->old);
    pthread_mutex_unlock(&turn);
    errno = error;
    return it->result;
}

/* The body of a wrapper: `arguments` go to the real function, the rest initialises the `call`. */
#define WATCH(function, arguments, ...)                   \
    call it = {__VA_ARGS__};                              \
    if (begin(&it)) it.result = REAL(function) arguments; \
    return end(&it)

ssize_t write(int fd, const void *bytes, size_t length) {
    WATCH(write, (fd, bytes, it.length), .name = "write", .fd = fd, .is_write = true, .offset = -1, .length = length);
}

ssize_t pwrite(int fd, const void *bytes, size_t length, off_t offset) {
    WATCH(pwrite, (fd, bytes, it.length, offset), .name = "pwrite64", .fd = fd, .is_write = true, .offset = offset,
          .length = length);
}

int ftruncate(int fd, off_t size) { WATCH(ftruncate, (fd, size), .name = "ftruncate", .fd = fd, .offset = size); }
int fsync(int fd) { WATCH(fsync, (fd), .name = "fsync", .fd = fd, .is_sync = true); }
int fdatasync(int fd) { WATCH(fdatasync, (fd), .name = "fdatasync", .fd = fd, .is_sync = true); }
int syncfs(int fd) { WATCH(syncfs, (fd), .name = "syncfs", .fd = fd, .is_sync = true); }

int sync_file_range(int fd, off64_t offset, off64_t length, unsigned flags) {
    WATCH(sync_file_range, (fd, offset, length, flags), .name = "sync_file_range", .fd = fd, .is_sync = true,
          .length = flags);
}

/* Dropping a file's cache starts its write-back, which would hide a missing sync from a power cut. */
int posix_fadvise(int fd, off_t offset, off_t length, int advice) {
    return advice == POSIX_FADV_DONTNEED ? 0 : REAL(posix_fadvise)(fd, offset, length, advice);
}

/* The real cost is half a second for each try of a passcode, and says nothing about faults. */
int EVP_PBE_scrypt(const char *passcode, size_t length, const unsigned char *salt, size_t salt_length, uint64_t cost,
                   uint64_t r, uint64_t p, uint64_t memory, unsigned char *key, size_t key_length) {
    return REAL(EVP_PBE_scrypt)(passcode, length, salt, salt_length, cost > 16 ? 16 : cost, r, p, memory, key,
                                key_length);
}

int openat(int fd, const char *entry, int flags, ...) {
    bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    va_list rest;
    va_start(rest, flags);
    mode_t mode = creates ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    bool is_read = !creates && !(flags & O_TRUNC);
    WATCH(openat, (fd, entry, flags, mode), .name = is_read ? "open" : "openat", .fd = fd, .entry = entry,
          .is_read = is_read);
}

ssize_t read(int fd, void *bytes, size_t length) {
    WATCH(read, (fd, bytes, length), .name = "read", .fd = fd, .is_read = true);
}

ssize_t pread(int fd, void *bytes, size_t length, off_t offset) {
    WATCH(pread, (fd, bytes, length, offset), .name = "read", .fd = fd, .is_read = true);
}

int statx(int fd, const char *entry, int flags, unsigned mask, struct statx *facts) {
    WATCH(statx, (fd, entry, flags, mask, facts), .name = "statx", .fd = fd, .entry = entry, .is_read = true);
}

int mkdirat(int fd, const char *entry, mode_t mode) {
    WATCH(mkdirat, (fd, entry, mode), .name = "mkdirat", .fd = fd, .entry = entry);
}

int unlinkat(int fd, const char *entry, int flags) {
    WATCH(unlinkat, (fd, entry, flags), .name = "unlinkat", .fd = fd, .entry = entry);
}

int linkat(int fd, const char *entry, int to, const char *name, int flags) {
    WATCH(linkat, (fd, entry, to, name, flags), .name = "linkat", .fd = fd, .entry = entry);
}

int renameat(int fd, const char *entry, int to, const char *name) {
    WATCH(renameat, (fd, entry, to, name), .name = "renameat", .fd = fd, .entry = entry);
}

int renameat2(int fd, const char *entry, int to, const char *name, unsigned flags) {
    WATCH(renameat2, (fd, entry, to, name, flags), .name = "renameat2", .fd = fd, .entry = entry);
}

int chmod(const char *path, mode_t mode) { WATCH(chmod, (path, mode), .name = "chmod", .fd = -1, .entry = path); }
int fchmod(int fd, mode_t mode) { WATCH(fchmod, (fd, mode), .name = "fchmod", .fd = fd); }
int fchown(int fd, uid_t user, gid_t group) { WATCH(fchown, (fd, user, group), .name = "fchown", .fd = fd); }
int futimens(int fd, const struct timespec times[2]) { WATCH(futimens, (fd, times), .name = "utimensat", .fd = fd); }
int fremovexattr(int fd, const char *name) { WATCH(fremovexattr, (fd, name), .name = "fremovexattr", .fd = fd); }

int fsetxattr(int fd, const char *name, const void *value, size_t length, int flags) {
    WATCH(fsetxattr, (fd, name, value, length, flags), .name = "fsetxattr", .fd = fd);
}
