#define _GNU_SOURCE
#include "scrubjay_wipe.h"

#if !__has_include(<openssl/evp.h>)
#error "scrubjay needs the package libssl-dev; 'make libraries' installs all that it needs"
#endif

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { BUFFER_SIZE = 1 << 20 };

/* Produces a pattern's bytes. The stream is the same each time, so a pass can be compared afterwards. */
typedef struct {
    size_t size;
    uint8_t *expected, *scratch;
    EVP_CIPHER_CTX *cipher;
} source;

typedef int (*visitor)(source *from, int fd, int64_t offset, size_t length);

static int source_open(source *from, const scrubjay_wipe_batch *batch, const scrubjay_wipe_pattern *pattern) {
    *from = (source){.size = 1};
    for (size_t index = 0; index < batch->count; index++) {
        const scrubjay_wipe_target *target = &batch->targets[index];
        for (size_t range = 0; range < target->range_count; range++) {
            int64_t length = batch->ranges[target->first_range + range].length;
            if (length > (int64_t)from->size) from->size = length < BUFFER_SIZE ? (size_t)length : BUFFER_SIZE;
        }
    }
    from->expected = malloc(from->size);
    from->scratch = malloc(from->size);
    if (!from->expected || !from->scratch) return ENOMEM;
    memset(from->expected, pattern->byte, from->size);
    if (!pattern->random) return 0;
    from->cipher = EVP_CIPHER_CTX_new();
    return from->cipher && EVP_EncryptInit_ex(from->cipher, EVP_aes_256_ctr(), NULL, pattern->key, NULL) ? 0 : ENOMEM;
}

static void source_close(source *from) {
    /* After a failed comparison the scratch buffer holds the file's own bytes. */
    if (from->scratch) explicit_bzero(from->scratch, from->size);
    free(from->expected);
    free(from->scratch);
    EVP_CIPHER_CTX_free(from->cipher);
}

/* Gives each target a stream of its own, which does not depend on how far the ones before it got. */
static int source_restart(source *from, uint64_t target) {
    uint8_t counter[16] = {0};
    memcpy(counter, &target, sizeof target);
    return !from->cipher || EVP_EncryptInit_ex(from->cipher, NULL, NULL, NULL, counter) ? 0 : EIO;
}

static int source_advance(source *from, size_t length) {
    if (!from->cipher) return 0;
    int written = 0;
    memset(from->expected, 0, length);
    return EVP_EncryptUpdate(from->cipher, from->expected, &written, from->expected, (int)length) ? 0 : EIO;
}

static int write_piece(source *from, int fd, int64_t offset, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = pwrite(fd, from->expected + done, length - done, offset + (int64_t)done);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return count < 0 ? errno : EIO;
        done += (size_t)count;
    }
    /* Only a hint, so that the device works while the next piece is made. The sync reports any error. */
    if (length == BUFFER_SIZE) (void)sync_file_range(fd, offset, BUFFER_SIZE, SYNC_FILE_RANGE_WRITE);
    return 0;
}

static int compare_piece(source *from, int fd, int64_t offset, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t count = pread(fd, from->scratch + done, length - done, offset + (int64_t)done);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return count < 0 ? errno : EILSEQ;
        done += (size_t)count;
    }
    return memcmp(from->scratch, from->expected, length) == 0 ? 0 : EILSEQ;
}

static int visit_target(const scrubjay_wipe_batch *batch, size_t index, source *from, visitor visit) {
    const scrubjay_wipe_target *target = &batch->targets[index];
    int error = source_restart(from, index);
    for (size_t number = 0; number < target->range_count && !error; number++) {
        scrubjay_wipe_range range = batch->ranges[target->first_range + number];
        while (range.length > 0 && !error) {
            size_t length = range.length < BUFFER_SIZE ? (size_t)range.length : BUFFER_SIZE;
            error = source_advance(from, length);
            if (!error) error = visit(from, target->fd, range.offset, length);
            if (!error && batch->progress && !batch->progress(batch->context, (int64_t)length)) error = ECANCELED;
            range.offset += (int64_t)length;
            range.length -= (int64_t)length;
        }
    }
    return error;
}

static void visit_batch(const scrubjay_wipe_batch *batch, const scrubjay_wipe_pattern *pattern, visitor visit) {
    source from;
    int stop = source_open(&from, batch, pattern);
    for (size_t index = 0; index < batch->count; index++) {
        scrubjay_wipe_target *target = &batch->targets[index];
        if (target->error) continue;
        target->error = stop ? stop : visit_target(batch, index, &from, visit);
        if (target->error == ECANCELED) stop = ECANCELED;
    }
    source_close(&from);
}

/* A sync that fails is final: the kernel marks the pages clean, so a second one would succeed and mean nothing. */
static void sync_batch(const scrubjay_wipe_batch *batch) {
    bool synced = false;
    int shared_error = 0;
    for (size_t index = 0; index < batch->count && !batch->sync_together && batch->count > 1; index++) {
        if (!batch->targets[index].error) (void)sync_file_range(batch->targets[index].fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    }
    for (size_t index = 0; index < batch->count; index++) {
        scrubjay_wipe_target *target = &batch->targets[index];
        if (target->error) continue;
        if (!batch->sync_together) {
            if (fdatasync(target->fd) != 0) target->error = errno;
            continue;
        }
        if (!synced && syncfs(target->fd) != 0) shared_error = errno;
        synced = true;
        /* syncfs reports no write error before Linux 5.8; waiting on the file does. */
        target->error = sync_file_range(target->fd, 0, 0, SYNC_FILE_RANGE_WAIT_AFTER) != 0 ? errno : shared_error;
    }
}

static size_t count_failures(const scrubjay_wipe_batch *batch) {
    size_t failures = 0;
    for (size_t index = 0; index < batch->count; index++) failures += batch->targets[index].error != 0;
    return failures;
}

int scrubjay_wipe_choose_pattern(unsigned index, unsigned passes, scrubjay_wipe_pattern *pattern) {
    *pattern = (scrubjay_wipe_pattern){.random = index + 1 >= passes, .byte = index % 2 ? 0xAA : 0x55};
    for (size_t done = 0; pattern->random && done < sizeof pattern->key;) {
        ssize_t count = getrandom(pattern->key + done, sizeof pattern->key - done, 0);
        if (count < 0 && errno != EINTR) return errno;
        if (count > 0) done += (size_t)count;
    }
    return 0;
}

size_t scrubjay_wipe_pass(const scrubjay_wipe_batch *batch, const scrubjay_wipe_pattern *pattern) {
    visit_batch(batch, pattern, write_piece);
    sync_batch(batch);
    return count_failures(batch);
}

size_t scrubjay_wipe_verify(const scrubjay_wipe_batch *batch, const scrubjay_wipe_pattern *pattern) {
    for (size_t index = 0; index < batch->count; index++) {
        scrubjay_wipe_target *target = &batch->targets[index];
        if (!target->error) target->error = posix_fadvise(target->fd, 0, 0, POSIX_FADV_DONTNEED);
    }
    visit_batch(batch, pattern, compare_piece);
    return count_failures(batch);
}
