/* Fuzzes .gtap files. The first part is a command. Each other is an item, its type first, and is
 * given a true length, compression and checksums, or is one of the two steps below. */
#include "fuzz/commands.h"
#include "fuzz/samples.h"

enum {
    END_CHUNK = 126, /* the rest of the part goes into the file as it is */
    END_FILE = 127
};

static void add_step(struct buffer *seed, uint64_t type)
{
    part_begin(seed);
    buffer_put_uint(seed, type);
}

static void chunk_to_parts(void *seed, struct buffer *chunk)
{
    for (struct reader items = {chunk->bytes, chunk->size, false}; items.left;) {
        add_step(seed, reader_uint(&items));
        struct reader item = reader_blob(&items);
        buffer_append(seed, item.next, item.left);
    }
    add_step(seed, END_CHUNK);
    buffer_free(chunk);
}

static struct buffer *start_seed(struct vector *seeds, enum command command)
{
    struct buffer *seed = seed_add(seeds);
    buffer_put_uint(seed, command);
    return seed;
}

static void make_seeds(struct vector *seeds)
{
    static void (*const of_rank[])(int, gtap_chunk_receiver *, void *) = {sample_collectives,
                                                                          sample_import};
    for (enum command command = 0; command < COMMANDS; command++) {
        sample_lanes(chunk_to_parts, start_seed(seeds, command));
        for (size_t i = 0; i < COUNT_OF(of_rank); i++) {
            of_rank[i](0, chunk_to_parts, start_seed(seeds, command));

            struct buffer *job = start_seed(seeds, command);
            of_rank[i](0, chunk_to_parts, job);
            add_step(job, END_FILE);
            of_rank[i](1, chunk_to_parts, job);
        }
    }
}

static const char *make_file(struct reader *input, size_t number)
{
    struct buffer file = {0};
    struct buffer chunk = {0};
    while (input->left) {
        struct reader part = part_take(input);
        uint64_t type = reader_uint(&part);
        if (type == END_FILE)
            break;

        if (type == END_CHUNK) {
            chunk_to_file(&file, &chunk);
            buffer_append(&file, part.next, part.left);
        } else {
            buffer_put_uint(&chunk, type);
            buffer_put_blob(&chunk, part.next, part.left);
        }
    }
    if (chunk.size)
        chunk_to_file(&file, &chunk);

    const char *path = file_fill(number, file.bytes, file.size);
    buffer_free(&file);
    return path;
}

static bool run(struct reader input)
{
    struct reader command = part_take(&input);
    const char *paths[MAX_FILES];
    size_t count = 0;
    do
        paths[count] = make_file(&input, count);
    while (++count < MAX_FILES && input.left);
    return command_run(reader_uint(&command), paths, count);
}

const struct fuzzer gtap_fuzzer = {"gtap", make_seeds, run};
