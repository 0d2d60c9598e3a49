#define _GNU_SOURCE
#include "scrubjay_shim.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <linux/mount.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 6.18's linux/ext4.h. */
typedef struct {
    uint32_t set_flags;
    uint8_t before[76];
    uint32_t set_incompatible_features;
    uint8_t after[148];
} ext4_tuning;
#define EXT4_SET_TUNING _IOW('f', 46, ext4_tuning)
#define EXT4_TUNING_EDITS_FEATURES 0x4000
#define EXT4_FEATURE_ENCRYPT 0x10000

#define UNMOUNT_LAZILY 2

static int closing(int fd, long result) {
    int error = errno;
    close(fd);
    errno = error;
    return (int)result;
}

int scrubjay_loop_add(int control, int number) { return ioctl(control, LOOP_CTL_ADD, number); }
int scrubjay_loop_remove(int control, int number) { return ioctl(control, LOOP_CTL_REMOVE, number); }

int scrubjay_loop_attach(int loop, int file) {
    struct loop_config config = {.fd = (uint32_t)file, .block_size = 4096};
    config.info.lo_flags = LO_FLAGS_AUTOCLEAR | LO_FLAGS_DIRECT_IO;
    return ioctl(loop, LOOP_CONFIGURE, &config);
}

int scrubjay_loop_file(int loop, uint64_t *device, uint64_t *inode) {
    struct loop_info64 info;
    if (ioctl(loop, LOOP_GET_STATUS64, &info) != 0) return -1;
    *device = info.lo_device;
    *inode = info.lo_inode;
    return 0;
}

int scrubjay_mount_ext4(const char *device, bool forbids_programs) {
    int context = (int)syscall(SYS_fsopen, "ext4", FSOPEN_CLOEXEC);
    if (context < 0) return -1;
    /* The kernel would clear inode tables by punching holes into the image. They are zeros already. */
    if (syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, "source", device, 0) != 0 ||
        syscall(SYS_fsconfig, context, FSCONFIG_SET_FLAG, "noinit_itable", NULL, 0) != 0 ||
        syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0) {
        return closing(context, -1);
    }
    unsigned limits = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | (forbids_programs ? MOUNT_ATTR_NOEXEC : 0);
    return closing(context, syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, limits));
}

int scrubjay_clone_mount(int directory, const char *name) {
    unsigned flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW;
    return (int)syscall(SYS_open_tree, directory, name, flags);
}

int scrubjay_attach_mount(int mount, int directory) {
    return (int)syscall(SYS_move_mount, mount, "", directory, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

int scrubjay_unmount(const char *path, bool lazily) {
    return (int)syscall(SYS_umount2, path, lazily ? UNMOUNT_LAZILY : 0);
}

int scrubjay_make_read_only(int top) {
    int context = (int)syscall(SYS_fspick, top, "", FSPICK_CLOEXEC | FSPICK_EMPTY_PATH);
    if (context < 0) return -1;
    if (syscall(SYS_fsconfig, context, FSCONFIG_SET_FLAG, "ro", NULL, 0) != 0) return closing(context, -1);
    return closing(context, syscall(SYS_fsconfig, context, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0));
}

int scrubjay_ext4_enable_encryption(int fd) {
    _Static_assert(sizeof(ext4_tuning) == 232, "the size is a part of the request's number");
    ext4_tuning tuning = {.set_flags = EXT4_TUNING_EDITS_FEATURES, .set_incompatible_features = EXT4_FEATURE_ENCRYPT};
    return ioctl(fd, EXT4_SET_TUNING, &tuning);
}
