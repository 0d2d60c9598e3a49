/* Linux calls that Swift cannot make: variadic ones, and those behind _GNU_SOURCE or kernel headers.
 * Each returns what the call returns, with errno set on failure. */
#ifndef SCRUBJAY_SHIM_H
#define SCRUBJAY_SHIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t seconds;
    uint32_t nanoseconds;
} scrubjay_time;

typedef struct {
    uint64_t device, inode, mount, size, allocated, node;
    uint32_t mode, owner, group, links;
    scrubjay_time accessed, modified, changed;
    bool immutable, encrypted;
    /* No call would name the mount, so `mount` stands for the device, and misses a bind mount. */
    bool mount_is_device;
} scrubjay_status;

typedef struct {
    uint64_t logical, physical, length;
    bool last, shared, in_inode, unplaced, unwritten;
} scrubjay_mapping;

/* Whether `part` stands anywhere in `text`. */
bool scrubjay_holds(const void *text, size_t length, const void *part, size_t part_length);

/* An empty name describes `directory` itself. A final link is never followed. */
int scrubjay_statx(int directory, const char *name, scrubjay_status *status);
/* 1 if two directories are on one mount, else 0. It needs neither /proc nor a recent kernel. */
int scrubjay_share_mount(int first, int second);
/* Opens without updating the access time where the caller is allowed to. */
int scrubjay_open(int directory, const char *name, int flags, unsigned mode);
int scrubjay_open_path(int directory, const char *name);
int scrubjay_open_unnamed(int directory);
int scrubjay_create_memory_file(void);
int scrubjay_seal_memory_file(int fd);
int scrubjay_duplicate_over(int fd, int target);
int scrubjay_rename_new(int directory, const char *from, int destination, const char *to);
int scrubjay_exchange(int directory, const char *first, const char *second);
long scrubjay_read_directory(int fd, void *buffer, size_t length);
int scrubjay_syncfs(int fd);
int scrubjay_start_writeback(int fd, int64_t offset, int64_t length);
int scrubjay_await_writeback(int fd);
int64_t scrubjay_seek_data(int fd, int64_t offset);
int64_t scrubjay_seek_hole(int fd, int64_t offset);
int scrubjay_fiemap(int fd, uint64_t start, bool flush, scrubjay_mapping *mappings, uint32_t capacity);
int scrubjay_get_flags(int fd, int *flags);
int scrubjay_set_flags(int fd, int flags);
int scrubjay_trim(int fd);
int scrubjay_allocate(int fd, int64_t offset, int64_t length);
int scrubjay_punch_hole(int fd, int64_t offset, int64_t length);
int scrubjay_share_extents(int fd, int source);
int scrubjay_ext4_enable_encryption(int fd);
int scrubjay_ext4_clear_journal(int fd, bool dry_run);
int scrubjay_file_system_type(int fd, int64_t *type);

int scrubjay_loop_add(int control, int number);
int scrubjay_loop_remove(int control, int number);
/* The device lets go of the file when nothing uses it any more. */
int scrubjay_loop_attach(int loop, int file);
int scrubjay_loop_file(int loop, uint64_t *device, uint64_t *inode);
/* These two return a mount that is attached nowhere. */
int scrubjay_mount_ext4(const char *device, bool forbids_programs);
int scrubjay_clone_mount(int directory, const char *name);
int scrubjay_attach_mount(int mount, int directory);
int scrubjay_unmount(const char *path, bool lazily);
int scrubjay_make_read_only(int top);

int scrubjay_take_lease(int fd);
int scrubjay_drop_lease(int fd);
/* 1 while the lease stands and nobody waits for it. */
int scrubjay_holds_lease(int fd);
/* Open-file-description locks. `type` is F_RDLCK, F_WRLCK or F_UNLCK. */
int scrubjay_lock_range(int fd, int type, int64_t start, int64_t length);
/* 1 when another holder's lock would block a write lock on the range. */
int scrubjay_range_is_locked(int fd, int64_t start, int64_t length);

long scrubjay_list_attributes(int fd, char *names, size_t length);
long scrubjay_get_attribute(int fd, const char *name, void *value, size_t length);
int scrubjay_set_attribute(int fd, const char *name, const void *value, size_t length);
int scrubjay_remove_attribute(int fd, const char *name);

/* fscrypt. A key's id has 16 bytes. `fd` is any file on the file system, except for the two calls on a policy. */
/* The policy's version, which is 1 or 2. Only 2 fills in `id`. */
int scrubjay_crypt_get_policy(int fd, uint8_t *id);
int scrubjay_crypt_set_policy(int fd, const uint8_t *id);
int scrubjay_crypt_add_key(int fd, const void *key, size_t length, uint8_t *id);
int scrubjay_crypt_remove_key(int fd, const uint8_t *id, bool all_users);
/* 1 if the key is absent, 2 if present, 3 if it was removed while files were in use. */
int scrubjay_crypt_key_state(int fd, const uint8_t *id, bool *is_claimed);

typedef struct {
    uint8_t id[16];
    /* The directory whose locks show the key's loans, the byte that stands for them, and the file that outlasts them. */
    int folder;
    int64_t slot;
    const char *kept_name;
    /* With an entry, the key goes when that expires, and the file system is found by its path. Without one, the key
       goes when the caller dies, and the file system is found by its descriptor. */
    const char *keyring_entry;
    const char *volume_path;
    int volume;
    /* Pairs of an address and a length. The guard gives these pages up, since its copy of them is not locked. */
    const uintptr_t *secrets;
    size_t secret_count;
} scrubjay_key_guard;

/* Returns a line to the guard, which takes its closing for the caller's death. */
int scrubjay_start_key_guard(const scrubjay_key_guard *guard);
/* Returns once the guard has ended, without having touched the key. */
void scrubjay_dismiss_key_guard(int line);

int scrubjay_keep_across_exec(int fd);
/* Starts a program from PATH with no blocked signal. It gets the descriptors as its 0, 1 and so on. Returns its pid. */
int scrubjay_start(char *const words[], char *const variables[], const int *descriptors, int count);
/* Makes this process the parent of its descendants whose own parents end. */
int scrubjay_adopt_orphans(void);
int scrubjay_pipe(int ends[2]);
char **scrubjay_environment(void);
long scrubjay_add_key(const char *description, const void *payload, size_t length, int32_t keyring);
long scrubjay_keyctl(int operation, long second, long third, long fourth);
long scrubjay_search_key(int32_t keyring, const char *description);
long scrubjay_random(void *buffer, size_t length);
int scrubjay_exclude_from_dumps(void *address, size_t length);
int scrubjay_forbid_dumps(void);
/* Has malloc give large blocks back at once, where it would otherwise keep them for each thread. */
void scrubjay_return_large_blocks(void);

/* Gives the free pages of all threads' heaps back to the kernel. */
void scrubjay_release_freed_memory(void);
/* The process's argument with this index, or NULL past the last. */
const char *scrubjay_argument(int index);

#endif
