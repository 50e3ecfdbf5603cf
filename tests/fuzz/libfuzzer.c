/* libFuzzer's entry points. Usage: fuzz --NAME [CORPUS | INPUT...] [-FLAG=VALUE]...
 * A CORPUS is a folder, and is given the fuzzer's seeds. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "fuzz/fuzzer.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);

static const struct fuzzer *chosen;

static void write_seeds(const char *folder)
{
    struct vector seeds = {0};
    chosen->make_seeds(&seeds);
    for (size_t i = 0; i < seeds.count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/seed-%zu", folder, i);
        FILE *file = fopen(path, "w");
        if (!file)
            break;

        const struct buffer *seed = vector_at(&seeds, struct buffer, i);
        fwrite(seed->bytes, 1, seed->size, file);
        fclose(file);
    }
    seeds_free(&seeds);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    static const struct fuzzer *const fuzzers[] = {FUZZERS};
    for (size_t i = 0; i < COUNT_OF(fuzzers) && *argc > 2; i++)
        if (!strncmp((*argv)[1], "--", 2) && !strcmp((*argv)[1] + 2, fuzzers[i]->name))
            chosen = fuzzers[i];

    REQUIRE(chosen, "--gtap, --json, --pool or --config, and then a folder or files");
    write_seeds((*argv)[2]);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    run_quietly(chosen, (struct reader){bytes, size, false});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    uint64_t random = seed;
    return seed % 2 ? mutate(bytes, size, capacity, &random)
                    : LLVMFuzzerMutate(bytes, size, capacity);
}
