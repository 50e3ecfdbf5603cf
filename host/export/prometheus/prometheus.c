/* Adds up a snapshot's rows under a bounded number of label sets, and writes them as metrics. */
#include "export/prometheus/prometheus.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "event/words.h"
#include "report/report.h"

enum { VALUE_BYTES = 128, LABELS_BYTES = 5 * VALUE_BYTES, MAX_FIGURES = 8 };

enum { SPAN_COUNT, SPAN_SECONDS, SPAN_FAILURES, SPAN_BYTES, SPAN_P50, SPAN_P90, SPAN_P99 };
enum { COUNTER_COUNT, COUNTER_LAST };
enum { COLLECTIVE_COUNT, COLLECTIVE_BYTES, COLLECTIVE_TIMED, COLLECTIVE_SECONDS };

struct metric_series {
    char labels[LABELS_BYTES];
    size_t rows; /* of the snapshot, added into it */
    double figures[MAX_FIGURES];
};

static const size_t max_series[SERIES_GROUPS] = {200, 50, 50};

static const char OTHERS[] = "name=\"(other)\"";

/* Appends a label unless its value is NULL. A long value is cut, and a hash keeps it distinct. */
static void add_label(char *labels, const char *key, const char *value)
{
    if (!value)
        return;

    char safe[VALUE_BYTES];
    text_for_terminal(safe, sizeof safe - 16, value);
    size_t size = strlen(safe);
    if (size + 4 >= sizeof safe - 16)
        snprintf(safe + size, sizeof safe - size, "...%08" PRIx32,
                 (uint32_t)hash_bytes(value, strlen(value)));

    char *out = labels + strlen(labels);
    out += sprintf(out, "%s%s=\"", *labels ? "," : "", key);
    for (const char *next = safe; *next; next++) {
        if (*next == '"' || *next == '\\')
            *out++ = '\\';
        *out++ = *next;
    }
    *out = '"';
}

static bool add_row(struct prometheus_labels *known, enum series_group group, const char *name,
                    const char *kind, const char *within, const double *figures)
{
    char labels[LABELS_BYTES] = "";
    add_label(labels, "name", name ? name : "");
    add_label(labels, "kind", kind);
    add_label(labels, "group", within && *within ? within : NULL);

    struct table *table = &known->groups[group];
    if (table_count(table) >= max_series[group] && table_find(table, labels, sizeof labels) == NONE)
        strncpy(labels, OTHERS, sizeof labels);

    struct metric_series *series =
        table_row(table, table_intern(table, labels, sizeof labels, sizeof *series));
    if (!series)
        return false;

    series->rows += strcmp(labels, OTHERS) == 0 ? 2 : 1;
    for (int i = 0; i < MAX_FIGURES; i++)
        series->figures[i] += figures[i];
    return true;
}

#define FIGURES(...) ((const double[MAX_FIGURES]){__VA_ARGS__})

static bool gather_series(const gt_snapshot *snapshot, struct prometheus_labels *labels)
{
    for (int group = 0; group < SERIES_GROUPS; group++) {
        table_each (&labels->groups[group], struct metric_series, series) {
            series->rows = 0;
            memset(series->figures, 0, sizeof series->figures);
        }
    }

    bool added = true;
    const struct gt_statistics *span;
    for (size_t i = 0; (span = gt_snapshot_row(snapshot, GT_BY_SITE, i)); i++) {
        /* An accumulated row has no quantiles of single turns. */
        double second_ns = span->accumulated ? NAN : 1e9;
        added &= add_row(
            labels, OF_SPANS, span->name, span->kind, span->kernel ? span->kernel : span->category,
            FIGURES((double)span->count, (double)span->total_ns / 1e9, (double)span->failures,
                    (double)span->bytes, (double)span->p50_ns / second_ns,
                    (double)span->p90_ns / second_ns, (double)span->p99_ns / second_ns));
    }

    vector_each (&snapshot->counters, const struct gt_counter, row)
        added &= add_row(labels, OF_COUNTERS, row->name, row->kind, row->kernel,
                         FIGURES((double)row->count,
                                 strcmp(row->kind, "counter") == 0 ? (double)row->last : NAN));

    const struct gt_collective_statistics *row;
    for (size_t i = 0; (row = gt_snapshot_collective(snapshot, i)); i++)
        added &= add_row(labels, OF_COLLECTIVES, row->name, NULL, row->category,
                         FIGURES((double)row->count, (double)row->bytes, (double)row->timed,
                                 (double)row->total_ns / 1e9));
    return added;
}

void prometheus_labels_free(struct prometheus_labels *labels)
{
    for (int group = 0; group < SERIES_GROUPS; group++)
        table_free(&labels->groups[group]);
}

/* A metric with no type belongs to the family above it. */
static const struct metric {
    enum series_group group;
    int figure;
    const char *name;
    const char *type;
    const char *help;
    const char *label;
    bool adds_up; /* otherwise a series of several rows omits it */
    bool even_if_zero;
} metrics[] = {
    {OF_SPANS, SPAN_P50, "span_seconds", "summary", "Durations of spans, since the start.",
     "quantile=\"0.5\"", false, true},
    {OF_SPANS, SPAN_P90, "span_seconds", NULL, NULL, "quantile=\"0.9\"", false, true},
    {OF_SPANS, SPAN_P99, "span_seconds", NULL, NULL, "quantile=\"0.99\"", false, true},
    {OF_SPANS, SPAN_SECONDS, "span_seconds_sum", NULL, NULL, NULL, true, true},
    {OF_SPANS, SPAN_COUNT, "span_seconds_count", NULL, NULL, NULL, true, true},
    {OF_SPANS, SPAN_FAILURES, "span_failures_total", "counter", "Spans that failed.", NULL, true,
     true},
    {OF_SPANS, SPAN_BYTES, "span_bytes_total", "counter", "Bytes that spans moved.", NULL, true,
     false},
    {OF_COUNTERS, COUNTER_COUNT, "events_total", "counter",
     "Marks, messages and readings of counters.", NULL, true, true},
    {OF_COUNTERS, COUNTER_LAST, "last_reading", "gauge", "The latest value of a counter.", NULL,
     false, true},
    {OF_COLLECTIVES, COLLECTIVE_COUNT, "collectives_total", "counter",
     "Collectives, sends and receives.", NULL, true, true},
    {OF_COLLECTIVES, COLLECTIVE_BYTES, "collective_bytes_total", "counter",
     "Their sizes, where known.", NULL, true, false},
    {OF_COLLECTIVES, COLLECTIVE_TIMED, "collectives_timed_total", "counter",
     "Those whose time was measured.", NULL, true, true},
    {OF_COLLECTIVES, COLLECTIVE_SECONDS, "collective_seconds_total", "counter",
     "The time of those.", NULL, true, false},
};

struct writer {
    FILE *out;
    char rank[32]; /* the label of the only rank, so that ranks' files can be merged */
};

static void write_family(const struct writer *writer, const char *name, const char *type,
                         const char *help)
{
    fprintf(writer->out, "# HELP gputap_%s %s\n# TYPE gputap_%s %s\n", name, help, name, type);
}

static void write_sample(const struct writer *writer, const char *name, const char *labels,
                         const char *more, double value)
{
    const char *const parts[] = {writer->rank, labels, more};
    char before = '{';
    fprintf(writer->out, "gputap_%s", name);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i] && *parts[i]) {
            fprintf(writer->out, "%c%s", before, parts[i]);
            before = ',';
        }
    }
    fprintf(writer->out, "%s %s\n", before == ',' ? "}" : "", text_of_double(value).text);
}

static void write_gauge(const struct writer *writer, const char *name, const char *help,
                        double value)
{
    write_family(writer, name, "gauge", help);
    write_sample(writer, name, NULL, NULL, value);
}

/* A summary's samples must be together for each label set, so a family is written by series. */
static void write_series(const struct writer *writer, const struct prometheus_labels *labels,
                         const struct metric *first)
{
    write_family(writer, first->name, first->type, first->help);
    table_each (&labels->groups[first->group], const struct metric_series, series) {
        for (const struct metric *metric = first;
             metric < metrics + COUNT_OF(metrics) && (metric == first || !metric->type); metric++) {
            double value = series->figures[metric->figure];
            if (series->rows && (metric->adds_up || series->rows == 1) && !isnan(value) &&
                (value != 0 || metric->even_if_zero))
                write_sample(writer, metric->name, series->labels, metric->label, value);
        }
    }
}

static void write_losses(const struct writer *writer, const gt_snapshot *snapshot)
{
    write_family(writer, "records_total", "counter", "Records that reached the host.");
    write_sample(writer, "records_total", NULL, NULL, (double)snapshot->loss.delivered);
    write_family(writer, "writer_wait_seconds_total", "counter", "Waiting for room to write.");
    write_sample(writer, "writer_wait_seconds_total", NULL, NULL,
                 (double)snapshot->loss.waited_ns / 1e9);

    write_family(writer, "loss_total", "counter", "What was lost or left out, by cause.");
    for (enum trace_counter counter = 0; counter < LOSS_COUNTERS; counter++) {
        char labels[LABELS_BYTES] = "";
        add_label(labels, "cause", counter_words[counter]);
        if (counter != COUNTER_DELIVERED && counter != COUNTER_WAITED_NS)
            write_sample(writer, "loss_total", labels, NULL,
                         (double)snapshot->trace_counters[counter]);
    }
}

/* Findings' ids and severities are a small fixed set, so these series need no limit. */
static void write_findings(const struct writer *writer, const gt_snapshot *snapshot)
{
    write_family(writer, "findings", "gauge", "Findings of the analysis.");
    vector_each (&snapshot->findings, const struct gt_finding, finding) {
        size_t same = 0;
        bool is_first = true;
        vector_each (&snapshot->findings, const struct gt_finding, other) {
            bool alike =
                !strcmp(other->id, finding->id) && !strcmp(other->severity, finding->severity);
            same += alike;
            is_first &= !alike || other >= finding;
        }

        char labels[LABELS_BYTES] = "";
        add_label(labels, "id", finding->id);
        add_label(labels, "severity", finding->severity);
        if (is_first)
            write_sample(writer, "findings", labels, NULL, (double)same);
    }
}

static void write_monitor(const struct writer *writer, const gt_snapshot *snapshot)
{
    size_t alerts = 0;
    size_t failing = 0;
    bool diagnosed = false;
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        struct vector episodes = notes_episodes(&rank->notes);
        vector_each (&episodes, const struct episode, episode)
            alerts += !episode->ended;
        vector_free(&episodes);

        const struct note *failures[KEPT_DIAGNOSTICS];
        failing += notes_failures(&rank->notes, failures);
        diagnosed |= notes_latest(&rank->notes, NOTE_DIAGNOSTIC) != NULL;
    }

    write_gauge(writer, "alerts", "Slowdowns that have not ended.", (double)alerts);
    if (diagnosed)
        write_gauge(writer, "failing_diagnostics", "Diagnostics whose latest result is a failure.",
                    (double)failing);
}

static void write_state(const struct writer *writer, const gt_snapshot *snapshot)
{
    const struct gt_instance *oldest = gt_snapshot_open(snapshot, 0);
    write_gauge(writer, "open_spans", "Spans that have begun and not ended.",
                (double)snapshot->open.count);
    if (oldest)
        write_gauge(writer, "oldest_open_span_seconds", "The age of the oldest of those.",
                    (double)oldest->duration_ns / 1e9);

    size_t unfinished = 0;
    double alive_ns = 0;
    vector_each (&snapshot->ranks, const struct rank_row, rank) {
        const struct process *process = &rank->process;
        unfinished += !process_has_finished(process);
        if (process->alive_ns && process->epoch_offset_ns)
            alive_ns = fmax(alive_ns, (double)process->alive_ns + (double)process->epoch_offset_ns);
    }
    write_gauge(writer, "ranks", "Traced processes.", (double)snapshot->ranks.count);
    write_gauge(writer, "ranks_unfinished", "Those that run, or were killed.", (double)unfinished);
    if (alive_ns > 0)
        write_gauge(writer, "last_alive_timestamp_seconds", "When one was last known to run.",
                    alive_ns / 1e9);
}

gt_status prometheus_write(const gt_snapshot *snapshot, struct prometheus_labels *labels, FILE *out)
{
    if (!gather_series(snapshot, labels))
        return FAIL_NO_MEMORY();

    struct writer writer = {.out = out};
    if (snapshot->ranks.count == 1)
        snprintf(writer.rank, sizeof writer.rank, "rank=\"%" PRId64 "\"",
                 vector_at(&snapshot->ranks, struct rank_row, 0)->process.rank);

    for (const struct metric *metric = metrics; metric < metrics + COUNT_OF(metrics); metric++)
        if (metric->type)
            write_series(&writer, labels, metric);
    write_losses(&writer, snapshot);
    write_findings(&writer, snapshot);
    write_monitor(&writer, snapshot);
    write_state(&writer, snapshot);
    return report_finish(out);
}
