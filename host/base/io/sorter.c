/* An external merge sort. Records are sorted in memory and spilled to a file in runs, which are
 * then merged in one pass, each read through its own part of that memory. */
#include "base/io/sorter.h"

#include <errno.h>
#include <unistd.h>

struct run {
    uint64_t unread; /* a range of the file's records */
    uint64_t end;
    char *window; /* its part of the memory */
    char *next;
    char *window_end;
};

/* Sorts the records in memory, and appends them to the file as one run. */
static void spill(struct sorter *sorter)
{
    struct vector *in_memory = &sorter->in_memory;
    struct run *run = vector_push(&sorter->runs, struct run);
    vector_sort_sized(in_memory, sorter->record_size, sorter->compare);

    if (!run)
        sorter->error = ENOMEM;
    else if ((!sorter->file && !(sorter->file = scratch_file_open())) ||
             fwrite(in_memory->items, sorter->record_size, in_memory->count, sorter->file) !=
                 in_memory->count ||
             fflush(sorter->file) != 0)
        sorter->error = errno;
    else
        *run = (struct run){.unread = sorter->in_file, .end = sorter->in_file + in_memory->count};

    sorter->in_file += in_memory->count;
    in_memory->count = 0;
}

void sorter_add(struct sorter *sorter, const void *record)
{
    if (!sorter->error && sorter->in_memory.count * sorter->record_size >= sorter->memory_bytes)
        spill(sorter);
    if (!sorter->error && !vector_append_sized(&sorter->in_memory, record, sorter->record_size))
        sorter->error = ENOMEM;
}

/* Reads the run's next records into its window. Returns false at the run's end. */
static bool refill(struct sorter *sorter, struct run *run)
{
    size_t count =
        MIN(run->end - run->unread, (size_t)(run->window_end - run->window) / sorter->record_size);
    size_t size = count * sorter->record_size;
    ssize_t got =
        pread(fileno(sorter->file), run->window, size, (off_t)(run->unread * sorter->record_size));
    if (got != (ssize_t)size)
        sorter->error = got < 0 ? errno : EIO;

    run->unread += count;
    run->next = run->window;
    run->window_end = run->window + size;
    return count > 0;
}

static void sift_down(struct sorter *sorter, size_t at)
{
    struct run *runs = sorter->runs.items;
    for (size_t child; (child = 2 * at + 1) < sorter->runs.count; at = child) {
        child += child + 1 < sorter->runs.count &&
                 sorter->compare(runs[child + 1].next, runs[child].next) < 0;
        if (sorter->compare(runs[at].next, runs[child].next) <= 0)
            return;

        struct run above = runs[at];
        runs[at] = runs[child];
        runs[child] = above;
    }
}

static void start_merging(struct sorter *sorter)
{
    spill(sorter);
    size_t count = sorter->runs.count;
    if (sorter->error)
        return;

    size_t each = MAX(sorter->memory_bytes / sorter->record_size / count, 1);
    if (!vector_reach_sized(&sorter->in_memory, each * count - 1, sorter->record_size)) {
        sorter->error = ENOMEM;
        return;
    }

    for (size_t i = count; i-- > 0;) {
        struct run *run = vector_at(&sorter->runs, struct run, i);
        run->window = (char *)sorter->in_memory.items + i * each * sorter->record_size;
        run->window_end = run->window + each * sorter->record_size;
        refill(sorter, run);
        sift_down(sorter, i);
    }
}

static void advance(struct sorter *sorter)
{
    struct run *runs = sorter->runs.items;
    runs->next += sorter->record_size;
    if (runs->next == runs->window_end && !refill(sorter, runs))
        *runs = runs[--sorter->runs.count];
    sift_down(sorter, 0);
}

const void *sorter_next(struct sorter *sorter)
{
    if (sorter->error)
        return NULL;

    size_t index = sorter->given++;
    if (!sorter->file) {
        if (index == 0)
            vector_sort_sized(&sorter->in_memory, sorter->record_size, sorter->compare);
        return index < sorter->in_memory.count
                   ? (char *)sorter->in_memory.items + index * sorter->record_size
                   : NULL;
    }

    if (index == 0)
        start_merging(sorter);
    else if (sorter->runs.count)
        advance(sorter);
    return sorter->runs.count && !sorter->error ? vector_at(&sorter->runs, struct run, 0)->next
                                                : NULL;
}

gt_status sorter_status(const struct sorter *sorter)
{
    return scratch_file_status(sorter->error);
}

void sorter_free(struct sorter *sorter)
{
    if (sorter->file)
        fclose(sorter->file);
    sorter->file = NULL;
    vector_free(&sorter->in_memory);
    vector_free(&sorter->runs);
}
