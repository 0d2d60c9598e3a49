#define _GNU_SOURCE
#include "scrubjay_shim.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/keyctl.h>
#include <malloc.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <linux/fs.h>

#define EXT4_CHECKPOINT _IOW('f', 43, uint32_t)
#define EXT4_CHECKPOINT_ZERO_OUT 2
#define EXT4_CHECKPOINT_DRY_RUN 4

static scrubjay_time time_of(struct statx_timestamp time) { return (scrubjay_time){time.tv_sec, time.tv_nsec}; }

static bool mount_from_proc(int directory, const char *name, int *mount) {
    int fd = *name ? scrubjay_open_path(directory, name) : directory;
    char path[48], line[128];
    snprintf(path, sizeof path, "/proc/self/fdinfo/%d", fd);
    FILE *info = fopen(path, "re");
    bool found = false;
    while (info && !found && fgets(line, sizeof line, info)) found = sscanf(line, "mnt_id: %d", mount) == 1;
    if (info) fclose(info);
    if (*name && fd >= 0) close(fd);
    return found;
}

/* Before Linux 5.8 statx has no mount id. name_to_handle_at reports one even when the handle does not fit, but
 * container runtimes block it. Returns 0 if nothing tells. */
static uint64_t mount_of(int directory, const char *name, const struct statx *facts) {
    if (facts->stx_mask & STATX_MNT_ID) return facts->stx_mnt_id;
    struct file_handle handle = {0};
    int mount = 0;
    if (name_to_handle_at(directory, name, &handle, &mount, AT_EMPTY_PATH) == 0 || errno == EOVERFLOW) return mount;
    return mount_from_proc(directory, name, &mount) ? (uint64_t)mount : 0;
}

/* "." can never be renamed, but the kernel compares the mounts before it says so. */
int scrubjay_share_mount(int first, int second) { return renameat(first, ".", second, ".") == 0 || errno != EXDEV; }

int scrubjay_statx(int directory, const char *name, scrubjay_status *status) {
    struct statx facts;
    int flags = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT;
    if (statx(directory, name, flags, STATX_BASIC_STATS | STATX_MNT_ID, &facts) != 0) return -1;
    uint64_t device = makedev(facts.stx_dev_major, facts.stx_dev_minor), mount = mount_of(directory, name, &facts);
    *status = (scrubjay_status){
        .device = device,
        .inode = facts.stx_ino,
        .mount = mount ? mount : device | 1ULL << 63,
        .mount_is_device = !mount,
        .size = facts.stx_size,
        .allocated = facts.stx_blocks * 512,
        .mode = facts.stx_mode,
        .owner = facts.stx_uid,
        .group = facts.stx_gid,
        .links = facts.stx_nlink,
        .accessed = time_of(facts.stx_atime),
        .modified = time_of(facts.stx_mtime),
        .changed = time_of(facts.stx_ctime),
        .node = makedev(facts.stx_rdev_major, facts.stx_rdev_minor),
        .encrypted = (facts.stx_attributes & STATX_ATTR_ENCRYPTED) != 0,
        .immutable = (facts.stx_attributes & (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND)) != 0,
    };
    return 0;
}

int scrubjay_open(int directory, const char *name, int flags, unsigned mode) {
    flags |= O_CLOEXEC | O_NOCTTY;
    int fd = openat(directory, name, flags | O_NOATIME, mode);
    return fd < 0 && errno == EPERM ? openat(directory, name, flags, mode) : fd;
}

int scrubjay_open_path(int directory, const char *name) {
    return openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

int scrubjay_open_unnamed(int directory) { return openat(directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600); }

int scrubjay_create_memory_file(void) { return memfd_create("scrubjay", MFD_CLOEXEC | MFD_ALLOW_SEALING); }

int scrubjay_seal_memory_file(int fd) {
    return fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL);
}

int scrubjay_keep_across_exec(int fd) { return fcntl(fd, F_SETFD, 0); }

int scrubjay_start(char *const words[], char *const variables[], const int *descriptors, int count) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    pid_t child = -1;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    /* Each goes to a high number first, so that none is overwritten before it has been moved. */
    int high = count;
    for (int index = 0; index < count; index++) {
        if (descriptors[index] >= high) high = descriptors[index] + 1;
    }
    int failure = 0;
    for (int index = 0; index < count && !failure; index++) {
        failure = posix_spawn_file_actions_adddup2(&actions, descriptors[index], high + index);
    }
    for (int index = 0; index < count && !failure; index++) {
        failure = posix_spawn_file_actions_adddup2(&actions, high + index, index);
        if (!failure) failure = posix_spawn_file_actions_addclose(&actions, high + index);
    }
    if (!failure) failure = posix_spawnp(&child, words[0], &actions, &attributes, words, variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    return failure ? -1 : child;
}

int scrubjay_adopt_orphans(void) { return prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); }

int scrubjay_pipe(int ends[2]) { return pipe2(ends, O_CLOEXEC); }

char **scrubjay_environment(void) { return environ; }

int scrubjay_duplicate_over(int fd, int target) { return dup3(fd, target, O_CLOEXEC); }

int scrubjay_rename_new(int directory, const char *from, int destination, const char *to) {
    return renameat2(directory, from, destination, to, RENAME_NOREPLACE);
}

int scrubjay_exchange(int directory, const char *first, const char *second) {
    return renameat2(directory, first, directory, second, RENAME_EXCHANGE);
}

long scrubjay_read_directory(int fd, void *buffer, size_t length) {
    return syscall(SYS_getdents64, fd, buffer, length);
}

int scrubjay_syncfs(int fd) { return syncfs(fd); }

int scrubjay_start_writeback(int fd, int64_t offset, int64_t length) {
    return sync_file_range(fd, offset, length, SYNC_FILE_RANGE_WRITE);
}

int scrubjay_await_writeback(int fd) { return sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WAIT_AFTER); }
int64_t scrubjay_seek_data(int fd, int64_t offset) { return lseek(fd, offset, SEEK_DATA); }
int64_t scrubjay_seek_hole(int fd, int64_t offset) { return lseek(fd, offset, SEEK_HOLE); }

int scrubjay_fiemap(int fd, uint64_t start, bool flush, scrubjay_mapping *mappings, uint32_t capacity) {
    struct fiemap *map = calloc(1, sizeof *map + capacity * sizeof(struct fiemap_extent));
    if (!map) return -1;
    map->fm_start = start;
    map->fm_length = FIEMAP_MAX_OFFSET - start;
    map->fm_flags = flush ? FIEMAP_FLAG_SYNC : 0;
    map->fm_extent_count = capacity;
    int count = ioctl(fd, FS_IOC_FIEMAP, map) == 0 ? (int)map->fm_mapped_extents : -1;
    int error = errno;
    for (int index = 0; index < count; index++) {
        const struct fiemap_extent *extent = &map->fm_extents[index];
        mappings[index] = (scrubjay_mapping){
            .logical = extent->fe_logical,
            .physical = extent->fe_physical,
            .length = extent->fe_length,
            .last = (extent->fe_flags & FIEMAP_EXTENT_LAST) != 0,
            .shared = (extent->fe_flags & FIEMAP_EXTENT_SHARED) != 0,
            .in_inode = (extent->fe_flags & FIEMAP_EXTENT_DATA_INLINE) != 0,
            .unplaced = (extent->fe_flags & FIEMAP_EXTENT_UNKNOWN) != 0,
            .unwritten = (extent->fe_flags & FIEMAP_EXTENT_UNWRITTEN) != 0,
        };
    }
    free(map);
    errno = error;
    return count;
}

int scrubjay_get_flags(int fd, int *flags) { return ioctl(fd, FS_IOC_GETFLAGS, flags); }
int scrubjay_set_flags(int fd, int flags) { return ioctl(fd, FS_IOC_SETFLAGS, &flags); }

int scrubjay_trim(int fd) {
    struct fstrim_range range = {.start = 0, .len = UINT64_MAX, .minlen = 0};
    return ioctl(fd, FITRIM, &range);
}

int scrubjay_allocate(int fd, int64_t offset, int64_t length) { return fallocate(fd, 0, offset, length); }

int scrubjay_punch_hole(int fd, int64_t offset, int64_t length) {
    return fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, length);
}

int scrubjay_share_extents(int fd, int source) { return ioctl(fd, FICLONE, source); }

int scrubjay_ext4_clear_journal(int fd, bool dry_run) {
    uint32_t flags = EXT4_CHECKPOINT_ZERO_OUT | (dry_run ? EXT4_CHECKPOINT_DRY_RUN : 0);
    return ioctl(fd, EXT4_CHECKPOINT, &flags);
}

int scrubjay_file_system_type(int fd, int64_t *type) {
    struct statfs facts;
    if (fstatfs(fd, &facts) != 0) return -1;
    *type = (uint32_t)facts.f_type;
    return 0;
}

/* A broken lease raises SIGIO, which kills by default. SIGURG is ignored by default. */
int scrubjay_take_lease(int fd) { return fcntl(fd, F_SETSIG, SIGURG) == 0 ? fcntl(fd, F_SETLEASE, F_WRLCK) : -1; }
int scrubjay_drop_lease(int fd) { return fcntl(fd, F_SETLEASE, F_UNLCK); }
int scrubjay_holds_lease(int fd) { return fcntl(fd, F_GETLEASE) == F_WRLCK; }

int scrubjay_lock_range(int fd, int type, int64_t start, int64_t length) {
    struct flock lock = {.l_type = (short)type, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
    return fcntl(fd, F_OFD_SETLK, &lock);
}

int scrubjay_range_is_locked(int fd, int64_t start, int64_t length) {
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 ? lock.l_type != F_UNLCK : -1;
}

long scrubjay_list_attributes(int fd, char *names, size_t length) { return flistxattr(fd, names, length); }

long scrubjay_get_attribute(int fd, const char *name, void *value, size_t length) {
    return fgetxattr(fd, name, value, length);
}

int scrubjay_set_attribute(int fd, const char *name, const void *value, size_t length) {
    return fsetxattr(fd, name, value, length, 0);
}

int scrubjay_remove_attribute(int fd, const char *name) { return fremovexattr(fd, name); }

long scrubjay_add_key(const char *description, const void *payload, size_t length, int32_t keyring) {
    return syscall(SYS_add_key, "user", description, payload, length, keyring);
}

long scrubjay_keyctl(int operation, long second, long third, long fourth) {
    return syscall(SYS_keyctl, operation, second, third, fourth, 0L);
}

long scrubjay_search_key(int32_t keyring, const char *description) {
    return syscall(SYS_keyctl, KEYCTL_SEARCH, (long)keyring, "user", description, 0L);
}

long scrubjay_random(void *buffer, size_t length) { return getrandom(buffer, length, 0); }
int scrubjay_exclude_from_dumps(void *address, size_t length) { return madvise(address, length, MADV_DONTDUMP); }
int scrubjay_forbid_dumps(void) { return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0); }

void scrubjay_return_large_blocks(void) {
    mallopt(M_MMAP_THRESHOLD, 1500000);
    mallopt(M_TRIM_THRESHOLD, 3000000);
}

static int argument_count;
static char **arguments;

/* glibc hands a constructor the arguments of main. */
__attribute__((constructor)) static void keep_arguments(int count, char **values) {
    argument_count = count;
    arguments = values;
}

const char *scrubjay_argument(int index) { return index < argument_count ? arguments[index] : NULL; }

bool scrubjay_holds(const void *text, size_t length, const void *part, size_t part_length) {
    return length > 0 && memmem(text, length, part, part_length) != NULL;
}

void scrubjay_release_freed_memory(void) { malloc_trim(0); }
