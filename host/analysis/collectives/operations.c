/* Adds up collectives and transfers by rank, by size and by channel. */
#include "analysis/collectives/operations.h"

#include "base/compare.h"

enum { MAX_SIGNATURES = 1 << 16, MIN_CHANNELS = 4 };

static void measured_merge(struct measured *into, struct measured from)
{
    into->total_ns += from.total_ns;
    into->any |= from.any;
}

void totals_merge(struct totals *into, const struct totals *from)
{
    into->count += from->count;
    into->timed += from->timed;
    into->bytes += from->bytes;
    into->total_ns += from->total_ns;
    into->unsized_ns += from->unsized_ns;
    into->timed_bytes += from->timed_bytes;
    into->bus_bytes += from->bus_bytes;
    into->lacks_bus_bytes |= from->lacks_bus_bytes;
    into->network_steps += from->network_steps;
    measured_merge(&into->queued, from->queued);
    measured_merge(&into->launch, from->launch);
    for (enum wait wait = 0; wait < WAITS; wait++)
        measured_merge(&into->waits[wait], from->waits[wait]);
}

static struct measured measured_of(int64_t ns)
{
    return (struct measured){(double)MAX(ns, 0), ns >= 0};
}

static struct totals totals_of(const struct operation *operation, const struct function *function,
                               uint32_t ranks)
{
    bool timed = operation->timing != TIMING_NONE;
    struct totals totals = {
        .count = 1,
        .timed = timed,
        .bytes = operation_whole_bytes(operation, function, ranks),
        .total_ns = timed ? (uint64_t)operation_counted_ns(operation) : 0,
        .lacks_bus_bytes = timed && function->bus_shares && !ranks,
        .network_steps = operation->network_steps,
        .queued = measured_of(operation->queued_ns),
        .launch = measured_of(operation->launch_ns),
    };
    for (enum wait wait = 0; wait < WAITS; wait++)
        totals.waits[wait] = measured_of(operation->waits_ns[wait]);

    totals.unsized_ns = operation->bytes || operation->datatype ? 0 : totals.total_ns;

    double others = ranks ? (ranks - 1.0) / ranks : 0;
    totals.timed_bytes = timed ? (double)totals.bytes : 0;
    totals.bus_bytes = totals.timed_bytes * (function->bus_whole + function->bus_shares * others);
    return totals;
}

static struct operations *operations_of(struct sink *sink)
{
    return CONTAINER_OF(sink, struct operations, sink);
}

/* Finds or adds a row. If the table is full, it counts the loss and returns NULL. */
static void *row_of(struct operations *operations, struct table *table, const void *key,
                    size_t key_size, size_t row_size)
{
    void *row =
        table_row(table, table_intern_within(table, key, key_size, row_size, OPERATIONS_MAX_ROWS));
    if (!row)
        sink_add_count(operations->sink.next, COUNTER_OVER_LIMIT, 1);
    return row;
}

static struct collective_sequence *sequence_of(struct operations *operations,
                                               const struct operation *operation)
{
    const struct site *site = catalog_site(operations->catalog, operation->site);
    const struct function *function = function_named(site->name);
    struct sequence_key key = {site->name, site->group, operation->member,
                               function->counterpart ? operation->peer : -1};
    if (table_count(&operations->sequences) >= OPERATIONS_MAX_PEERS &&
        table_find(&operations->sequences, &key, sizeof key) == NONE)
        key.peer = -1;

    struct collective_sequence *calls =
        row_of(operations, &operations->sequences, &key, sizeof key, sizeof *calls);
    if (calls)
        calls->function = function;
    return calls;
}

static bool is_numbered(const struct collective_sequence *calls, const struct operation *operation)
{
    return operation->sequence && (!calls->function->counterpart || calls->key.peer >= 0);
}

/* Once the table of signatures is full, a new one is NONE, which is never seen as a mismatch. */
static struct history_entry entry_of(struct operations *operations,
                                     const struct collective_sequence *calls,
                                     const struct operation *operation)
{
    struct signature key = {operation->datatype, operation->count,
                            calls->function->counterpart ? -1 : operation->peer};

    /* A batch of collectives waits only once for a late rank, so its first one stands for it. */
    bool timed = operation->timing != TIMING_NONE &&
                 (operation->batch_place <= 1 || calls->function->counterpart);
    return (struct history_entry){
        .sequence = operation->sequence,
        .end_ns = operation->start_ns + operation->duration_ns,
        .duration_ns = timed ? (float)operation->duration_ns : -1,
        .signature = table_intern_within(&operations->signatures, &key, sizeof key, sizeof key,
                                         MAX_SIGNATURES),
    };
}

/* Fills the scratch vector with each channel's duration, in ascending order. */
static void sort_channels(struct operations *operations, const struct operation *operation)
{
    for (size_t i = 0; i < operation->part_count; i++)
        if (operation->parts[i].site == NONE)
            vector_append_sized(&operations->scratch, &operation->parts[i].total_ns,
                                sizeof(int64_t));
    vector_sort(&operations->scratch, int64_t, compare_int64);
}

/* Compares one channel with the median of the others. NCCL gives its first and last channel less to
 * do, so the two quickest of the others are left out of that median. */
static void compare_channel(const struct vector *sorted, int64_t ns,
                            struct paired_difference *difference)
{
    if (sorted->count < MIN_CHANNELS)
        return;

    const int64_t *times_ns = sorted->items;
    size_t middle = sorted->count / 2;
    int64_t others_ns = times_ns[ns <= times_ns[middle] ? middle + 1 : middle];
    paired_difference_add(difference, (double)(ns - others_ns), (double)others_ns);
}

static void add_parts(struct operations *operations, const struct operation *operation)
{
    const char *name = catalog_site(operations->catalog, operation->site)->name;

    /* Channels are not compared for a send or receive, since it shares them with other peers'. */
    operations->scratch.count = 0;
    if (!function_named(name)->counterpart)
        sort_channels(operations, operation);

    for (size_t i = 0; i < operation->part_count; i++) {
        const struct part *part = &operation->parts[i];
        struct part_key key = {name, operation->process, operation->member, part->channel,
                               part->site};
        struct part_row *row =
            row_of(operations, &operations->parts, &key, sizeof key, sizeof *row);
        if (!row)
            continue;

        row->count += part->count;
        row->total_ns += (uint64_t)part->total_ns;
        if (part->site == NONE)
            compare_channel(&operations->scratch, part->total_ns, &row->difference);
    }
}

static void merge_part(struct operations *operations, const struct part_row *part)
{
    struct part_row *row =
        row_of(operations, &operations->parts, &part->key, sizeof part->key, sizeof *row);
    if (!row)
        return;

    row->count += part->count;
    row->total_ns += part->total_ns;
    paired_difference_merge(&row->difference, &part->difference);
    row->bytes += part->bytes;
    row->transfer_ns += part->transfer_ns;
    row->worst_ns = MAX(row->worst_ns, part->worst_ns);
}

/* However many channels and sites waited for a transfer, only the longest stall counts. */
static void add_stall(struct operations *operations, const struct operation *transfer)
{
    const struct part *longest = &(struct part){0};
    for (size_t i = 0; i < transfer->part_count; i++)
        if (transfer->parts[i].site != NONE && transfer->parts[i].stall_ns > longest->stall_ns)
            longest = &transfer->parts[i];

    struct part_key key = {catalog_site(operations->catalog, transfer->site)->name,
                           transfer->process, NONE, NONE, longest->site};
    uint64_t stall_ns = (uint64_t)longest->stall_ns;
    if (stall_ns)
        merge_part(operations, &(struct part_row){key, .count = 1, .total_ns = stall_ns,
                                                  .bytes = transfer->bytes,
                                                  .transfer_ns = (uint64_t)transfer->duration_ns,
                                                  .worst_ns = stall_ns});
}

static void take_operation(struct sink *sink, const struct operation *operation)
{
    struct operations *operations = operations_of(sink);
    add_parts(operations, operation);
    if (operation->member == NONE) {
        add_stall(operations, operation);
        return;
    }

    struct collective_sequence *calls = sequence_of(operations, operation);
    if (!calls)
        return;

    const struct member *member = catalog_member(operations->catalog, operation->member);
    struct totals totals = totals_of(operation, calls->function, member->size);
    totals_merge(&calls->totals, &totals);
    calls->has_unnumbered |= !is_numbered(calls, operation);
    if (is_numbered(calls, operation))
        history_add(&calls->history, entry_of(operations, calls, operation),
                    operations->history_length);

    struct size_key key = {calls->key.name, calls->key.category, power_of_two_from(totals.bytes)};
    struct size_row *row = row_of(operations, &operations->sizes, &key, sizeof key, sizeof *row);
    if (row) {
        row->of_kernels = member->numbering != NUMBERING_RECORDED;
        totals_merge(&row->totals, &totals);
    }
}

static void add_sequence_sums(struct operations *operations, const struct operation_sums *sums)
{
    struct sequence_key key = {sums->name, sums->category, sums->member, (int32_t)sums->peer};
    struct collective_sequence *calls =
        row_of(operations, &operations->sequences, &key, sizeof key, sizeof *calls);
    if (!calls)
        return;

    calls->function = function_named(sums->name);
    calls->history.highest = MAX(calls->history.highest, sums->highest);
    calls->has_unnumbered |= sums->has_unnumbered;
    totals_merge(&calls->totals, &sums->totals);
}

static void take_sums(struct sink *sink, const struct operation_sums *sums)
{
    struct operations *operations = operations_of(sink);
    if (sums->kind == SUMS_OF_PART) {
        struct part_row part = sums->part;
        part.key = (struct part_key){sums->name, sums->process, sums->member, part.key.channel,
                                     sums->site};
        merge_part(operations, &part);
    } else if (sums->kind == SUMS_OF_SIZE) {
        struct size_key key = {sums->name, sums->category, sums->up_to_bytes};
        struct size_row *row =
            row_of(operations, &operations->sizes, &key, sizeof key, sizeof *row);
        if (row)
            totals_merge(&row->totals, &sums->totals);
    } else {
        add_sequence_sums(operations, sums);
    }
}

void operations_pass_sums(const struct operations *operations, struct sink *sink)
{
    table_each (&operations->sequences, const struct collective_sequence, calls)
        sink_sums(sink, &(struct operation_sums){SUMS_OF_SEQUENCE, calls->key.name,
                                                 calls->key.category, .member = calls->key.member,
                                                 .site = NONE, .peer = (uint32_t)calls->key.peer,
                                                 .totals = calls->totals,
                                                 .highest = calls->history.highest,
                                                 .has_unnumbered = calls->has_unnumbered});
    table_each (&operations->sizes, const struct size_row, row)
        sink_sums(sink,
                  &(struct operation_sums){SUMS_OF_SIZE, row->key.name, row->key.category,
                                           .member = NONE, .site = NONE, .totals = row->totals,
                                           .up_to_bytes = row->key.up_to_bytes});
    table_each (&operations->parts, const struct part_row, row)
        sink_sums(sink,
                  &(struct operation_sums){SUMS_OF_PART, row->key.name, .member = row->key.member,
                                           .site = row->key.site, .part = *row});
}

static void forget_open(struct operations *operations, uint32_t process)
{
    size_t kept = 0;
    vector_each (&operations->with_open, struct collective_sequence *, calls) {
        if (catalog_member(operations->catalog, (*calls)->key.member)->key.process == process)
            (*calls)->open.count = 0;
        else
            *vector_at(&operations->with_open, struct collective_sequence *, kept++) = *calls;
    }
    operations->with_open.count = kept;
}

static void add_open(struct operations *operations, struct collective_sequence *calls,
                     const struct operation *operation)
{
    struct history_entry entry = entry_of(operations, calls, operation);
    if (calls->open.count ||
        vector_append_sized(&operations->with_open, (const void *)&calls, sizeof(void *)))
        vector_append(&calls->open, &entry);
}

static void take_open(struct sink *sink, uint32_t process, const struct vector *open)
{
    struct operations *operations = operations_of(sink);
    forget_open(operations, process);

    vector_each (open, const struct operation, operation) {
        struct collective_sequence *calls = sequence_of(operations, operation);
        if (calls && is_numbered(calls, operation))
            add_open(operations, calls, operation);
        else if (calls)
            calls->has_unnumbered = true;
    }
}

void operations_init(struct operations *operations, const struct catalog *catalog,
                     size_t history_length)
{
    *operations = (struct operations){
        .sink = {.operation = take_operation, .sums = take_sums, .open_operations = take_open},
        .catalog = catalog,
        .history_length = history_length,
    };
}

void operations_clear(struct operations *operations)
{
    table_each (&operations->sequences, struct collective_sequence, calls) {
        uint64_t highest = calls->history.highest;
        history_free(&calls->history);
        calls->history.highest = highest;
        calls->totals = (struct totals){0};
    }
    table_free(&operations->sizes);
    table_free(&operations->parts);
}

void operations_forget(struct operations *operations, uint32_t process)
{
    take_open(&operations->sink, process, &(struct vector){0});
    table_each (&operations->sequences, struct collective_sequence, calls) {
        if (catalog_member(operations->catalog, calls->key.member)->key.process == process) {
            history_free(&calls->history);
            calls->totals = (struct totals){0};
        }
    }
    table_each (&operations->parts, struct part_row, part)
        if (part->key.process == process)
            *part = (struct part_row){.key = part->key};
}

void operations_free(struct operations *operations)
{
    operations_clear(operations);
    table_each (&operations->sequences, struct collective_sequence, calls) {
        vector_free(&calls->open);
        vector_free(&calls->shifts);
    }
    table_free(&operations->sequences);
    table_free(&operations->signatures);
    vector_free(&operations->with_open);
    vector_free(&operations->scratch);
}
