/* Writes the text report's tables of collectives, channels and stalls. */
#include <inttypes.h>

#include "base/io/text_table.h"
#include "report/sections.h"

static void mean_cell(struct text_table *table, int64_t total_ns, uint64_t count)
{
    bool known = total_ns >= 0 && count > 0;
    text_table_cell(table, known ? text_of_ns((double)total_ns / (double)count).text : NULL);
}

static void rate_cell(struct text_table *table, double bytes_per_second)
{
    report_cell_if(table, bytes_per_second > 0, "%s/s", text_of_bytes(bytes_per_second).text);
}

static void key_cell(const gt_snapshot *snapshot, struct text_table *table,
                     const struct vector *rows, const struct collective_row *row)
{
    if (rows == &snapshot->collectives_by_size)
        text_table_cellf(table, "up to %s", text_of_bytes((double)row->up_to_bytes).text);
    else if (rows == &snapshot->collectives_by_rank)
        text_table_cellf(table, "rank %" PRId64 " in %" PRIx64 "%s", row->rank, row->communicator,
                         phrase_if(row->peer >= 0, ", peer %" PRId64, row->peer).text);
    else
        text_table_cell(table, row->figures.category);
}

static void write_collectives(const gt_snapshot *snapshot, const char *title,
                              const struct vector *rows, size_t top, FILE *out)
{
    struct text_table table = {.title = title, .alignments = "llrrrrrrrrrr"};
    text_table_headings(&table, (const char *const[]){"name", "", "count", "bytes", "total", "mean",
                                                      "queued", "algorithm", "bus", "GPU wait",
                                                      "peer wait", "net wait"});

    report_each_row (&table, top, rows, const struct collective_row, entry) {
        const struct gt_collective_statistics *row = &entry->figures;
        text_table_cell(&table, row->name);
        key_cell(snapshot, &table, rows, entry);
        text_table_cell(&table, text_of_count(row->count).text);
        text_table_cell(&table, row->bytes ? text_of_bytes((double)row->bytes).text : NULL);
        text_table_cell(&table, row->timed ? text_of_ns((double)row->total_ns).text : NULL);
        mean_cell(&table, (int64_t)row->total_ns, row->timed);
        mean_cell(&table, row->queued_ns, row->timed);
        rate_cell(&table, row->algorithm_bytes_per_second);
        rate_cell(&table, row->bus_bytes_per_second);
        uint64_t waits = row->network_steps ? row->network_steps : row->count;
        mean_cell(&table, row->wait_gpu_ns, waits);
        mean_cell(&table, row->wait_peer_ns, waits);
        mean_cell(&table, row->wait_network_ns, waits);
    }
    text_table_print(&table, out);
}

static void write_channels(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct text_table table = {.title = "By channel", .alignments = "llrrlrrr"};
    text_table_headings(&table, (const char *const[]){"operation", "communicator", "rank",
                                                      "channel", "site", "count", "total", "mean"});

    report_each_row (&table, top, &snapshot->channels, const struct channel_row, row) {
        text_table_cell(&table, row->operation);
        report_cell_if(&table, row->has_communicator, "%" PRIx64, row->communicator);
        text_table_cellf(&table, "%" PRId64, row->rank);
        text_table_cellf(&table, "%" PRIu32, row->channel);
        text_table_cell(&table, row->site);
        text_table_cell(&table, text_of_count(row->count).text);
        mean_cell(&table, (int64_t)row->total_ns, 1);
        mean_cell(&table, (int64_t)row->total_ns, row->count);
    }
    text_table_print(&table, out);
}

static void write_stalls(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct text_table table = {.title = "Stalls for copies", .alignments = "lllrrrrr"};
    text_table_headings(&table, (const char *const[]){"copy", "kernel", "waits in", "rank", "count",
                                                      "bytes", "stalled", "worst"});

    report_each_row (&table, top, &snapshot->stalls, const struct stall_row, row) {
        text_table_cell(&table, row->transfer);
        text_table_cell(&table, row->kernel);
        text_table_cell(&table, row->site);
        report_rank_cell(&table, snapshot, row->rank);
        text_table_cell(&table, text_of_count(row->count).text);
        text_table_cell(&table, text_of_bytes((double)row->bytes).text);
        mean_cell(&table, (int64_t)row->stall_ns, 1);
        mean_cell(&table, (int64_t)row->worst_ns, 1);
    }
    text_table_print(&table, out);
}

void report_operations_text(const gt_snapshot *snapshot, struct report_options options, FILE *out)
{
    write_collectives(snapshot, "Collectives", &snapshot->collectives, options.top, out);
    if (options.tables >> REPORT_BY_SIZE & 1)
        write_collectives(snapshot, "By size", &snapshot->collectives_by_size, options.top, out);
    if (options.tables >> REPORT_BY_RANK & 1)
        write_collectives(snapshot, "By rank", &snapshot->collectives_by_rank, options.top, out);
    if (options.tables >> REPORT_BY_CHANNEL & 1)
        write_channels(snapshot, options.top, out);
    write_stalls(snapshot, options.top, out);
}
