/* Giving rows their label sets. */
#include "export/prometheus/series.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const size_t most_series[SERIES_GROUPS] = {200, 50, 50};

static const char OTHERS[] = "name=\"(other)\"";

/* A long value is cut, and ends with a hash so that it stays apart from others. */
void prometheus_add_label(char *labels, const char *key, const char *value)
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
    prometheus_add_label(labels, "name", name ? name : "");
    prometheus_add_label(labels, "kind", kind);
    prometheus_add_label(labels, "group", within && *within ? within : NULL);

    struct table *table = &known->groups[group];
    if (table_count(table) >= most_series[group] &&
        table_find(table, labels, sizeof labels) == NONE)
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

bool prometheus_gather(const gt_snapshot *snapshot, struct prometheus_labels *labels)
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
