#define _GNU_SOURCE
#include "scrubjay_shim.h"

#include <errno.h>
#include <linux/fscrypt.h>
#include <string.h>
#include <sys/ioctl.h>

static struct fscrypt_key_specifier specifier(const uint8_t *id) {
    struct fscrypt_key_specifier result = {.type = FSCRYPT_KEY_SPEC_TYPE_IDENTIFIER};
    if (id) memcpy(result.u.identifier, id, FSCRYPT_KEY_IDENTIFIER_SIZE);
    return result;
}

int scrubjay_crypt_get_policy(int fd, uint8_t *id) {
    struct fscrypt_get_policy_ex_arg request = {.policy_size = sizeof request.policy};
    if (ioctl(fd, FS_IOC_GET_ENCRYPTION_POLICY_EX, &request) != 0) return -1;
    if (request.policy.version != FSCRYPT_POLICY_V2) return 1;
    memcpy(id, request.policy.v2.master_key_identifier, FSCRYPT_KEY_IDENTIFIER_SIZE);
    return 2;
}

int scrubjay_crypt_set_policy(int fd, const uint8_t *id) {
    struct fscrypt_policy_v2 policy = {
        .version = FSCRYPT_POLICY_V2,
        .contents_encryption_mode = FSCRYPT_MODE_AES_256_XTS,
        .filenames_encryption_mode = FSCRYPT_MODE_AES_256_CTS,
        .flags = FSCRYPT_POLICY_FLAGS_PAD_32,
    };
    memcpy(policy.master_key_identifier, id, FSCRYPT_KEY_IDENTIFIER_SIZE);
    return ioctl(fd, FS_IOC_SET_ENCRYPTION_POLICY, &policy);
}

int scrubjay_crypt_add_key(int fd, const void *key, size_t length, uint8_t *id) {
    union {
        struct fscrypt_add_key_arg head;
        uint8_t room[sizeof(struct fscrypt_add_key_arg) + FSCRYPT_MAX_KEY_SIZE];
    } request = {.room = {0}};
    if (length > FSCRYPT_MAX_KEY_SIZE) return errno = EINVAL, -1;
    request.head.key_spec = specifier(NULL);
    request.head.raw_size = (uint32_t)length;
    memcpy(request.room + sizeof request.head, key, length);
    int result = ioctl(fd, FS_IOC_ADD_ENCRYPTION_KEY, &request);
    memcpy(id, request.head.key_spec.u.identifier, FSCRYPT_KEY_IDENTIFIER_SIZE);
    explicit_bzero(&request, sizeof request);
    return result;
}

int scrubjay_crypt_remove_key(int fd, const uint8_t *id, bool all_users) {
    struct fscrypt_remove_key_arg request = {.key_spec = specifier(id)};
    return ioctl(fd, all_users ? FS_IOC_REMOVE_ENCRYPTION_KEY_ALL_USERS : FS_IOC_REMOVE_ENCRYPTION_KEY, &request);
}

int scrubjay_crypt_key_state(int fd, const uint8_t *id, bool *is_claimed) {
    struct fscrypt_get_key_status_arg request = {.key_spec = specifier(id)};
    if (ioctl(fd, FS_IOC_GET_ENCRYPTION_KEY_STATUS, &request) != 0) return -1;
    *is_claimed = (request.status_flags & FSCRYPT_KEY_STATUS_FLAG_ADDED_BY_SELF) != 0;
    return (int)request.status;
}
