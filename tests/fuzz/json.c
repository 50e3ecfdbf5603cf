/* Fuzzes the import of JSON: PyTorch's, Chrome's, and gputap's own export. The first part is a
 * command, and each other is a file. */
#include "fuzz/commands.h"
#include "fuzz/samples.h"

static struct buffer *start_seed(struct vector *seeds, enum command command)
{
    struct buffer *seed = seed_add(seeds);
    buffer_put_uint(seed, command);
    part_begin(seed);
    return seed;
}

/* Empties the trace. */
static void add_export(struct buffer *seed, struct buffer *trace)
{
    const char *path = file_fill(0, trace->bytes, trace->size);
    REQUIRE(export_to_buffer(GT_FORMAT_CHROME, &path, 1, seed) == GT_OK, gt_last_error());
    buffer_free(trace);
}

static void make_seeds(struct vector *seeds)
{
    for (enum command command = 0; command < COMMANDS; command++) {
        sample_pytorch(start_seed(seeds, command), 0, 2);

        struct buffer *job = start_seed(seeds, command);
        sample_pytorch(job, 0, 2);
        part_begin(job);
        sample_pytorch(job, 1, 2);

        struct buffer trace = {0};
        sample_lanes(chunk_to_file, &trace);
        add_export(start_seed(seeds, command), &trace);
        sample_collectives(0, chunk_to_file, &trace);
        add_export(start_seed(seeds, command), &trace);
    }
}

static bool run(struct reader input)
{
    struct reader command = part_take(&input);
    const char *paths[MAX_FILES];
    size_t count = 0;
    do {
        struct reader file = part_take(&input);
        paths[count] = file_fill(count, file.next, file.left);
    } while (++count < MAX_FILES && input.left);
    return command_run(reader_uint(&command), paths, count);
}

const struct fuzzer json_fuzzer = {"json", make_seeds, run};
