/* Writes what the GPUs waited for as text: late ranks, and the host during idle gaps. */
#include <inttypes.h>

#include "report/sections.h"

enum { GAP_ROWS = 5, SPAN_ROWS = 8 };

/* The headline mentions waiting that takes this share of the longest rank's time. */
static const double NOTABLE_SHARE = 0.01;

static void time_cell(struct text_table *table, int64_t ns)
{
    text_table_cell(table, ns ? text_of_ns((double)ns).text : NULL);
}

void report_late_ranks_headline(const gt_snapshot *snapshot, FILE *out)
{
    const struct rank_row *latest = snapshot->ranks.items;
    const struct rank_row *last_started = latest;
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        if (rank->arrivals.kept_waiting_ns > latest->arrivals.kept_waiting_ns)
            latest = rank;
        if (rank->arrivals.started_late_ns > last_started->arrivals.started_late_ns)
            last_started = rank;
    }

    double notable_ns = NOTABLE_SHARE * (double)snapshot->summary.wall_ns;
    if (latest && (double)latest->arrivals.kept_waiting_ns > notable_ns)
        report_paragraph(out, 0,
                         "Rank %" PRId64 " came last to %s of %s collective%s, and the others "
                         "waited %s for it.",
                         latest->process.rank, text_of_count(latest->arrivals.came_last).text,
                         text_of_count(latest->arrivals.collectives).text,
                         plural(latest->arrivals.collectives),
                         text_of_ns((double)latest->arrivals.kept_waiting_ns).text);
    if (last_started && (double)last_started->arrivals.started_late_ns > notable_ns)
        report_paragraph(out, 0,
                         "Rank %" PRId64 "'s trace starts late, and the others waited %s for that. "
                         "Leave the start out with --steps, or start the traces after a barrier.",
                         last_started->process.rank,
                         text_of_ns((double)last_started->arrivals.started_late_ns).text);
}

static int by_lateness(const void *left, const void *right)
{
    const struct rank_row *a = *(const struct rank_row *const *)left;
    const struct rank_row *b = *(const struct rank_row *const *)right;
    return a->arrivals.kept_waiting_ns != b->arrivals.kept_waiting_ns
               ? COMPARE(b->arrivals.kept_waiting_ns, a->arrivals.kept_waiting_ns)
               : COMPARE(a->process.rank, b->process.rank);
}

static void write_late_ranks(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct vector ranks = {0};
    vector_each (&snapshot->ranks, const struct rank_row, rank)
        if (rank->arrivals.came_last || rank->waited_for_ranks_ns)
            vector_append_sized(&ranks, (const void *)&rank, sizeof(void *));
    vector_sort(&ranks, void *, by_lateness);

    struct text_table table = {.title = "Late ranks", .alignments = "rrrrrr"};
    text_table_headings(&table, (const char *const[]){"rank", "collectives", "came last",
                                                      "the others waited", "for its trace to start",
                                                      "it waited"});
    for (size_t i = 0; i < ranks.count; i++) {
        const struct rank_row *rank = ((const struct rank_row **)ranks.items)[i];
        if (!text_table_wants_row(&table, top))
            continue;

        text_table_cellf(&table, "%" PRId64, rank->process.rank);
        text_table_cell(&table, text_of_count(rank->arrivals.collectives).text);
        text_table_cell(&table, text_of_count(rank->arrivals.came_last).text);
        time_cell(&table, rank->arrivals.kept_waiting_ns);
        time_cell(&table, rank->arrivals.started_late_ns);
        time_cell(&table, rank->waited_for_ranks_ns);
    }
    text_table_print(&table, out);
    vector_free(&ranks);
}

static void write_gaps(const gt_snapshot *snapshot, const struct rank_row *rank, size_t top,
                       FILE *out)
{
    static const char *const causes[IDLE_CAUSES] = {"the host", "work that was launched", "unknown",
                                                    "unrecorded work"};
    const struct profile *profile = &rank->profile;
    struct text_table table = {.title = "Longest idle gaps", .alignments = "rrrrllll"};
    text_table_headings(&table, (const char *const[]){"rank", "GPU", "after", "idle", "for",
                                                      "the host was in", "within", "next"});

    /* Short gaps are many and alike, so only their sums say anything. */
    report_each_row (&table, top, &profile->tables[PROFILE_GAPS], const struct gap_row, row) {
        if (row->duration_ns <= SHORT_GAP_NS)
            break;

        report_rank_cell(&table, snapshot, rank->process.rank);
        report_cell_if(&table, profile->tables[PROFILE_GPUS].count > 1, "%" PRIu32, row->ordinal);
        time_cell(&table, MAX(row->start_ns - profile->figures.first_ns, 0));
        time_cell(&table, row->duration_ns);
        text_table_cell(&table, causes[row->cause]);
        bool fills_some = row->host.ns >= row->duration_ns / 10;
        text_table_cell(&table, profile_text(profile, fills_some ? row->host.name : row->within));
        text_table_cell(&table, profile_text(profile, fills_some ? row->within : 0));
        text_table_cell(&table,
                        profile_text(profile, row->next_operator ? row->next_operator : row->next));
    }
    table.hidden_rows = 0;
    text_table_print(&table, out);
}

static void write_idle_spans(const gt_snapshot *snapshot, const struct rank_row *rank, size_t top,
                             FILE *out)
{
    const struct profile *profile = &rank->profile;
    struct text_table table = {.title = "The host's self time while the GPU waited for it",
                               .alignments = "rrrl"};
    text_table_headings(&table, (const char *const[]){"rank", "of idle", "time", "name"});

    report_each_row (&table, top, &profile->tables[PROFILE_IDLE_SPANS], const struct named_time,
                     row) {
        report_rank_cell(&table, snapshot, rank->process.rank);
        report_share_cell(&table, (double)row->ns / (double)MAX(profile->figures.gpu.idle_ns, 1));
        time_cell(&table, row->ns);
        text_table_cell(&table, profile_text(profile, row->name));
    }
    table.hidden_rows = 0;
    text_table_print(&table, out);
}

/* The tables of idle time are of the rank with the most, if it has enough to matter. */
void report_waiting_text(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    const struct rank_row *idlest = NULL;
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        const struct gt_gpu_time *gpu = &rank->profile.figures.gpu;
        if ((double)gpu->idle_ns > NOTABLE_SHARE * (double)gpu->span_ns &&
            (!idlest || gpu->idle_ns > idlest->profile.figures.gpu.idle_ns))
            idlest = rank;
    }

    if (idlest) {
        write_gaps(snapshot, idlest, top ? MIN(top, GAP_ROWS) : 0, out);
        write_idle_spans(snapshot, idlest, top ? MIN(top, SPAN_ROWS) : 0, out);
    }
    write_late_ranks(snapshot, top, out);
}
