/* Helpers that the writers of text and JSON share. */
#include "report/report.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/phrase.h"

void report_paragraph(FILE *out, int indent, const char *format, ...)
{
    char text[2048];
    FORMAT_INTO(text, format);
    text_paragraph(out, indent, text);
}

void report_share_cell(struct text_table *table, double share)
{
    text_table_cellf(table, share < 0.0995 && share > -0.0995 ? "%.1f%%" : "%.0f%%", 100 * share);
}

void report_rank_cell(struct text_table *table, const gt_snapshot *snapshot, int64_t rank)
{
    report_cell_if(table, snapshot->ranks.count > 1 && rank >= 0, "%" PRId64, rank);
}

void report_json_positive(struct json_writer *json, const char *key, double value)
{
    if (value > 0)
        json_double(json, key, value);
}

void report_json_nonzero(struct json_writer *json, const char *key, uint64_t value)
{
    if (value)
        json_uint(json, key, value);
}

void report_json_id(struct json_writer *json, const char *key, uint64_t id)
{
    json_string(json, key, phrase_of("%" PRIx64, id).text);
}

gt_status report_finish(FILE *out)
{
    if (fflush(out) != 0 || ferror(out))
        return FAIL(GT_ERROR_SYSTEM, "cannot write the output: %s", strerror(errno));
    return GT_OK;
}
