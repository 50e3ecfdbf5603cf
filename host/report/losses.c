/* Writes the text report's last section: what the traces lack, and how their processes died. */
#include <time.h>

#include "base/clock.h"
#include "event/words.h"
#include "report/sections.h"

enum { RANKS_SHOWN = 8 };

/* A counter with a `part_of` gets a line of its own, and is taken off that counter's line. */
static const struct loss {
    enum trace_counter counter;
    enum trace_counter part_of;
    const char *meaning;
} losses[] = {
    {COUNTER_DROPPED, .meaning = "records dropped when there was no room (see GPUTAP_LANE_RECORDS "
                                 "and GPUTAP_WHEN_FULL)"},
    {COUNTER_DROPPED_FROM_RINGS, COUNTER_DROPPED,
     "records of host threads dropped (see GPUTAP_HOST_RING_BYTES and GPUTAP_WHEN_FULL)"},
    {COUNTER_INVALID, .meaning =
                          "invalid records: a stray store, or a span whose start is no "
                          "GT_NOW, precedes a jump of the clock, or may be 104 days earlier"},
    {COUNTER_NCCL_UNTIMED, COUNTER_INVALID,
     "collectives have no time: NCCL gave none, or it may have been another collective's"},
    {COUNTER_UNCLAIMED,
     .meaning = "writers found no free lane (see GPUTAP_LANES, and close lanes)"},
    {COUNTER_SAMPLED_OUT, .meaning = "spans are in the statistics but not on the timeline"},
    {COUNTER_PAUSED, .meaning = "records left out while tracing was disabled"},
    {COUNTER_SKIPPED_ITERATIONS,
     .meaning = "iterations skipped by GT_ONE_IN; figures are not scaled up"},
    {COUNTER_UNPAIRED, .meaning = "begins and ends without their other half"},
    {COUNTER_UNMATCHED_MESSAGES, .meaning = "sends and receives without their other end"},
    {COUNTER_WAITED_NS,
     .meaning = "that writers waited for room, which lengthens the spans open then"},
    {COUNTER_OVER_LIMIT, .meaning = "events missing from a table that was full"},
    {COUNTER_LOG_ENTRIES_SKIPPED, COUNTER_OVER_LIMIT,
     "log entries came too fast for the trace, which has the latest of each level"},
    {COUNTER_LATE_TAGGED_SPANS, COUNTER_OVER_LIMIT,
     "tagged spans came too late for their collective or transfer: end it once the kernel is done "
     "with it"},
    {COUNTER_DAMAGED_CHUNKS, .meaning = "damaged chunks of the trace"},
    {COUNTER_IGNORED_EVENTS,
     .meaning = "entries ignored: never timed, incomplete, or of a kind not read"},
    {COUNTER_NCCL_CAPTURED, COUNTER_IGNORED_EVENTS,
     "calls were captured in graphs: their replays, and later collectives, may be untimed or "
     "missing "
     "(NCCL_PROFILE_EVENT_MASK=70 traces kernels there, and slows them)"},
    {COUNTER_NCCL_UNREPORTED, COUNTER_IGNORED_EVENTS,
     "calls for which NCCL reported no collective, as for symmetric kernels before 2.31"},
    {COUNTER_RCCL_BYPASSES, COUNTER_IGNORED_EVENTS,
     "ranks of communicators may lack RCCL's smaller collectives (RCCL_DDA_ENABLE=0 shows them)"},
    {COUNTER_WIPED_CHUNKS, COUNTER_IGNORED_EVENTS,
     "chunks of a tap's pool could not be read, after stray stores or a jump of the clock: each "
     "may have lost up to 512 more records"},
    {COUNTER_OVERWRITTEN,
     .meaning = "old spans are in the statistics, but left the timeline at its size limit"},
};

struct section {
    FILE *out;
    bool has_begun;
};

/* Writes the heading before the first line. */
static FILE *next_line(struct section *section)
{
    fputs(section->has_begun ? "" : "\nLeft out\n", section->out);
    section->has_begun = true;
    return section->out;
}

bool report_counted_loss(const uint64_t *counters, size_t row, struct counted_loss *counted)
{
    if (row >= COUNT_OF(losses))
        return false;

    const struct loss *loss = &losses[row];
    uint64_t amount = counters[loss->counter];
    for (const struct loss *part = losses; part < losses + COUNT_OF(losses); part++)
        amount -= part->part_of == loss->counter ? MIN(amount, counters[part->counter]) : 0;
    *counted = (struct counted_loss){loss->counter, amount, loss->meaning};
    return true;
}

static void write_counts(const uint64_t *counters, struct section *section)
{
    struct counted_loss loss;
    for (size_t row = 0; report_counted_loss(counters, row, &loss); row++) {
        bool is_time = loss.counter == COUNTER_WAITED_NS;
        if (loss.amount)
            fprintf(next_line(section), "  %s %s\n",
                    (is_time ? text_of_ns((double)loss.amount) : text_of_count(loss.amount)).text,
                    loss.meaning);
    }
}

/* Returns " at" and the last time at which the process is known to have run, or nothing. */
static struct phrase last_moment(const struct process *process)
{
    int64_t unix_ns = process->alive_ns + process->epoch_offset_ns;
    struct tm parts;
    char text[32];
    bool is_known = process->alive_ns && process->epoch_offset_ns && unix_ns > 0 &&
                    gmtime_r(&(time_t){unix_ns / NS_PER_S}, &parts) &&
                    strftime(text, sizeof text, "%F %T", &parts);
    return phrase_if(is_known, " at %s.%03d UTC", text, (int)(unix_ns / NS_PER_MS % 1000));
}

static void write_missing_ends(const gt_snapshot *snapshot, struct section *section)
{
    bool any_recorded = false;
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        const struct process *process = &rank->process;
        if (process->unfinished)
            report_paragraph(next_line(section), 2, "whatever followed the end of %s%s: %s",
                             process->file, last_moment(process).text,
                             process->is_growing
                                 ? "it is still being written"
                                 : "it is still being written, was cut off, or its process was "
                                   "killed");
        any_recorded |= process->unfinished && process->settings;
    }

    if (any_recorded)
        text_paragraph(section->out, 2,
                       "A trace with no end lacks up to 250 ms if its process runs or was killed, "
                       "and the rest of the run if its disk filled or the file was cut. Its open "
                       "spans are from before then, and may have ended since.");
}

static void write_timelines(const gt_snapshot *snapshot, struct section *section)
{
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        if (rank->profile.figures.timeline == TIMELINE_WHOLE)
            continue;

        text_paragraph(
            next_line(section), 2,
            rank->profile.figures.timeline == TIMELINE_SAMPLED
                ? "any GPU breakdown and critical path: they need every span on the timeline"
                : "any GPU breakdown and critical path: a timeline is too long for them, "
                  "so choose a part with --from and --to, or --steps");
        return;
    }
}

static void write_gpu_gaps(const gt_snapshot *snapshot, struct section *section)
{
    int64_t between_ns = 0;
    vector_each (&snapshot->ranks, const struct rank_row, rank)
        between_ns = MAX(between_ns, rank->process.import.between_cycles_ns);
    if (between_ns)
        fputs("  the time between profiling cycles, which is not counted as idle time\n",
              next_line(section));

    vector_each (&snapshot->tables[GT_BY_SITE], const struct statistics_row, site)
        if (report_is_gap(site))
            report_paragraph(
                next_line(section), 2,
                "work on the GPU during %s (%.100s), which is not counted as idle time",
                text_of_ns((double)site->row.total_ns).text, site->row.name);

    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        if (!rank->profile.figures.has_no_path ||
            gpu_clock_is_unusable(&rank->profile.figures.clock))
            continue;

        text_paragraph(next_line(section), 2,
                       "the critical path: choose a part with no gap, with --from and --to, or "
                       "--steps");
        return;
    }
}

static void write_faults(const gt_snapshot *snapshot, struct section *section)
{
    uint64_t launches = 0;
    uint64_t unmatched = 0;
    bool lacks_clock = false;
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        launches += rank->profile.figures.missing.launches;
        unmatched += rank->process.import.unmatched_collectives;
        lacks_clock |= gpu_clock_is_unusable(&rank->profile.figures.clock);
    }

    if (launches)
        fprintf(next_line(section), "  the GPU work of %s launch%s, which the trace lacks\n",
                text_of_count(launches).text, launches == 1 ? "" : "es");
    if (unmatched)
        fprintf(next_line(section),
                "  stragglers and waits in %s collective%s, whose sizes or times match no other "
                "rank's\n",
                text_of_count(unmatched).text, plural(unmatched));
    if (lacks_clock)
        fputs("  the critical path and the causes of idle time: the GPU's clock contradicts the "
              "host's\n",
              next_line(section));
}

static void write_signals(const gt_snapshot *snapshot, FILE *out)
{
    size_t count = 0;
    vector_each (&snapshot->ranks, const struct rank_row, rank)
        if (rank->process.signal && count++ < RANKS_SHOWN)
            fprintf(out, "%sProcess %lld was killed by %s. Its trace runs up to that moment.\n",
                    count == 1 ? "\n" : "", (long long)rank->process.pid,
                    signal_name(rank->process.signal).text);
    if (count > RANKS_SHOWN)
        fprintf(out, "More processes that a signal killed: %zu\n", count - RANKS_SHOWN);
}

void report_losses_text(const gt_snapshot *snapshot, FILE *out)
{
    struct section section = {out, false};
    write_signals(snapshot, out);
    write_counts(snapshot->trace_counters, &section);
    write_missing_ends(snapshot, &section);
    write_timelines(snapshot, &section);
    write_gpu_gaps(snapshot, &section);
    write_faults(snapshot, &section);
    if (!section.has_begun)
        fputs("\nNothing was lost or left out.\n", out);
}
