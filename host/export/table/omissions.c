/* Lists what a job did that its table of events has no rows for, in the report's words. */
#include "export/table/table.h"

#include "event/words.h"
#include "report/report.h"

static bool add(gt_event_table *table, const char *cause, uint64_t count, const char *meaning)
{
    return !count ||
           vector_append(&table->omissions, (&(struct gt_omission){cause, count, meaning}));
}

static uint64_t count_unfinished(const struct catalog *catalog)
{
    uint64_t count = 0;
    for (uint32_t number = 0; number < table_count(&catalog->processes); number++)
        count += catalog_process(catalog, number)->unfinished;
    return count;
}

static uint64_t count_gaps(const gt_event_table *table)
{
    uint64_t count = 0;
    for (uint32_t site = 0; site < table->store.site_rows.count; site++)
        if (site_is_gap(catalog_site(&table->catalog, site)))
            count += *vector_at(&table->store.site_rows, uint64_t, site);
    return count;
}

bool event_table_find_omissions(gt_event_table *table)
{
    const uint64_t *counters = table->store.counters;
    struct counted_loss loss;
    for (size_t row = 0; report_counted_loss(counters, row, &loss); row++)
        if (loss.counter != COUNTER_WAITED_NS &&
            !add(table, counter_words[loss.counter], loss.amount, loss.meaning))
            return false;

    bool is_explained = counters[COUNTER_SAMPLED_OUT] || counters[COUNTER_OVERWRITTEN];
    return add(table, "summarized", is_explained ? 0 : table->store.summarized,
               "events of which the input has only statistics") &&
           add(table, "no_end", count_unfinished(&table->catalog),
               "of the traces had no end: still being written, cut off, or killed") &&
           add(table, GAP_CATEGORY, count_gaps(table),
               "gaps in which work on the GPU was not recorded");
}

void event_table_describe_omissions(const gt_event_table *table, struct buffer *text)
{
    vector_each (&table->omissions, const struct gt_omission, omission) {
        struct phrase line = phrase_of("%s%s %s", text->size ? "\n" : "",
                                       text_of_count(omission->count).text, omission->meaning);
        buffer_append(text, line.text, strlen(line.text));
    }
}
