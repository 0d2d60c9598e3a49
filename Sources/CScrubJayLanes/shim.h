#include <stdbool.h>
#include <stdint.h>

typedef uint8_t scrubjay_lanes __attribute__((ext_vector_type(16)));

/* A bit for each byte that is in the range once `fold` is set in it. Swift compiles this comparison to a loop. */
static inline uint16_t scrubjay_within(scrubjay_lanes bytes, uint8_t lowest, uint8_t highest, uint8_t fold) {
    typedef bool bits __attribute__((ext_vector_type(16)));
    bits passed = __builtin_convertvector((bytes | fold) - lowest <= (uint8_t)(highest - lowest), bits);
    uint16_t packed;
    __builtin_memcpy(&packed, &passed, sizeof packed);
    return packed;
}
