/* A process that takes a directory's key from the kernel when its owner cannot. It is C because it runs in a fork of
 * a process with threads, where nothing but system calls is safe. KeyLoans.swift describes the locks. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/fscrypt.h>
#include <linux/keyctl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "scrubjay_shim.h"

static void nap(long milliseconds) { nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL); }

static void close_between(long first, long last) {
    if (first > last || syscall(SYS_close_range, first, last, 0) == 0) return;
    struct rlimit limit = {.rlim_cur = 65536};
    getrlimit(RLIMIT_NOFILE, &limit);
    for (long fd = first; fd <= last && (rlim_t)fd < limit.rlim_cur; fd++) close((int)fd);
}

static void close_all_but(const int *kept, int count) {
    int highest = 0;
    for (int index = 0; index < count; index++) highest = kept[index] > highest ? kept[index] : highest;
    for (int fd = 0; fd < highest; fd++) {
        bool is_kept = false;
        for (int index = 0; index < count; index++) is_kept |= kept[index] == fd;
        if (!is_kept) close(fd);
    }
    close_between(highest + 1L, INT32_MAX);
}

/* Files that are in use keep the key, so the removal is repeated while they may be about to close. */
static void remove_key(int volume, const uint8_t *id) {
    for (int attempt = 0; attempt < 50; attempt++, nap(20)) {
        struct fscrypt_remove_key_arg request = {.key_spec.type = FSCRYPT_KEY_SPEC_TYPE_IDENTIFIER};
        memcpy(request.key_spec.u.identifier, id, FSCRYPT_KEY_IDENTIFIER_SIZE);
        if (syscall(SYS_ioctl, volume, FS_IOC_REMOVE_ENCRYPTION_KEY, &request) != 0) return;
        if (!(request.removal_status_flags & FSCRYPT_KEY_REMOVAL_STATUS_FLAG_FILES_BUSY)) return;
    }
}

static void end_loan_if_owner_dies(const scrubjay_key_guard *guard, int line) {
    char dismissal;
    if (recv(line, &dismissal, 1, 0) == 1) return;
    flock(guard->folder, LOCK_EX);
    scrubjay_lock_range(guard->folder, F_UNLCK, guard->slot, 1);
    if (scrubjay_range_is_locked(guard->folder, guard->slot, 1) == 1) return;
    if (syscall(SYS_unlinkat, guard->folder, guard->kept_name, 0) != 0) remove_key(guard->volume, guard->id);
}

/* An entry that is absent is being replaced, or was removed by a lock, which has closed the directory itself. */
static bool awaits_expiry(const scrubjay_key_guard *guard) {
    struct stat folder;
    for (int absences = 0; absences < 3 && fstat(guard->folder, &folder) == 0 && folder.st_nlink > 0; nap(250)) {
        bool is_there = scrubjay_search_key(KEY_SPEC_USER_KEYRING, guard->keyring_entry) >= 0;
        if (!is_there && errno == EKEYEXPIRED) return true;
        absences = is_there ? 0 : absences + 1;
    }
    return false;
}

static void close_at_expiry(const scrubjay_key_guard *guard, int line) {
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    signal(SIGTERM, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &ending, NULL);
    close(line);
    if (!awaits_expiry(guard)) return;
    flock(guard->folder, LOCK_EX);
    syscall(SYS_unlinkat, guard->folder, guard->kept_name, 0);
    if (scrubjay_range_is_locked(guard->folder, guard->slot, 1) == 1) return;
    remove_key((int)syscall(SYS_openat, AT_FDCWD, guard->volume_path, O_RDONLY | O_DIRECTORY), guard->id);
}

static void serve(const scrubjay_key_guard *guard, int line) {
    for (size_t index = 0; index < guard->secret_count; index++)
        munmap((void *)guard->secrets[2 * index], guard->secrets[2 * index + 1]);
    setsid();
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_NAME, "key-guard");
    if (chdir("/") != 0) return;
    /* While it holds standard error, whoever reads that to its end has waited for it too. */
    int kept[] = {line, guard->folder, guard->volume, STDERR_FILENO};
    close_all_but(kept, guard->keyring_entry ? 2 : 4);
    send(line, "", 1, MSG_NOSIGNAL);
    if (guard->keyring_entry) {
        close_at_expiry(guard, line);
    } else {
        end_loan_if_owner_dies(guard, line);
        close(guard->volume);
        close(guard->folder);
    }
}

int scrubjay_start_key_guard(const scrubjay_key_guard *guard) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return -1;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* Twice, without fork handlers or SIGCHLD, so that the caller is left with no child. */
    long child = syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0) {
        if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) serve(guard, ends[1]);
        _exit(0);
    }
    int failure = child < 0 ? errno : EAGAIN;
    close(ends[1]);
    char ready;
    bool has_started = child > 0 && waitpid((pid_t)child, NULL, __WALL) > 0 && recv(ends[0], &ready, 1, 0) == 1;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (has_started) return ends[0];
    close(ends[0]);
    errno = failure;
    return -1;
}

void scrubjay_dismiss_key_guard(int line) {
    char nothing;
    if (send(line, "", 1, MSG_NOSIGNAL) != 1) return;
    while (recv(line, &nothing, 1, 0) < 0 && errno == EINTR) continue;
}
