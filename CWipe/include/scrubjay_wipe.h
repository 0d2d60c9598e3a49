/* Overwrites byte ranges of open files in place. The caller opens, names and closes the files. */
#ifndef SCRUBJAY_WIPE_H
#define SCRUBJAY_WIPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t offset, length;
} scrubjay_wipe_range;

/* One file of a batch. It covers ranges[first_range ..< first_range + range_count] of the batch.
 * A target whose `error` is not 0 is left out of every later pass, so one failure does not stop the others. */
typedef struct {
    int fd;
    size_t first_range, range_count;
    int error;
} scrubjay_wipe_target;

typedef struct {
    scrubjay_wipe_target *targets;
    size_t count;
    const scrubjay_wipe_range *ranges;
    /* All targets are on one local file system, and are many enough that one syncfs beats a sync for each. */
    bool sync_together;
    /* Optional. Told of each write; returning false stops the pass with ECANCELED. */
    bool (*progress)(void *context, int64_t bytes);
    void *context;
} scrubjay_wipe_batch;

/* A repeated byte, or the AES-256-CTR stream of `key`. */
typedef struct {
    bool random;
    uint8_t byte;
    uint8_t key[32];
} scrubjay_wipe_pattern;

/* The pattern of pass `index` out of `passes`: 0x55 and 0xAA in turn, then a fresh random stream last.
 * Three passes are 0x55, 0xAA, random. Returns 0 or an errno value. */
int scrubjay_wipe_choose_pattern(unsigned index, unsigned passes, scrubjay_wipe_pattern *pattern)
    __attribute__((warn_unused_result, nonnull));

/* Writes one pass across the batch and waits until the device has it.
 * Returns the number of targets that have failed; each holds its errno value. */
size_t scrubjay_wipe_pass(const scrubjay_wipe_batch *batch, const scrubjay_wipe_pattern *pattern)
    __attribute__((warn_unused_result, nonnull));

/* Drops the cached pages of a finished pass and compares what the device returns. A difference is EILSEQ.
 * Returns the number of targets that have failed. */
size_t scrubjay_wipe_verify(const scrubjay_wipe_batch *batch, const scrubjay_wipe_pattern *pattern)
    __attribute__((warn_unused_result, nonnull));

#endif
