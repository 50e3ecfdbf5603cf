/* A fuzzer: one of gputap's parsers, with inputs to start from. libFuzzer runs it in libfuzzer.c,
 * and a seeded loop in seeded.c. */
#ifndef FUZZ_FUZZER_H
#define FUZZ_FUZZER_H

#include "base/buffer.h"
#include "base/vector.h"

struct fuzzer {
    const char *name;
    void (*make_seeds)(struct vector *seeds); /* struct buffer */
    /* Aborts on a fault. Returns whether the parser accepted the input. */
    bool (*run)(struct reader input);
};

extern const struct fuzzer gtap_fuzzer, json_fuzzer, pool_fuzzer, config_fuzzer;

#define FUZZERS &gtap_fuzzer, &json_fuzzer, &pool_fuzzer, &config_fuzzer

/* Without the warnings that bad input earns. */
bool run_quietly(const struct fuzzer *fuzzer, struct reader input);

/* An input is made of parts. They are parted by a mark and carry no length, so that a mutation may
 * change the size of one without spoiling the rest. */
#define PART_MARK "\n@@"

void part_begin(struct buffer *input);
struct reader part_take(struct reader *input);

/* Makes one change in place, and returns the new size. */
size_t mutate(uint8_t *bytes, size_t size, size_t capacity, uint64_t *random);

struct buffer *seed_add(struct vector *seeds);
void seeds_free(struct vector *seeds);

_Noreturn void fault(const char *what, const char *detail);

#define REQUIRE(condition, detail) ((condition) ? (void)0 : fault(#condition, detail))

#endif
