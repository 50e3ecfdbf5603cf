/* Writes the text report's table of the bytes and FLOPs of kernels' stages. */
#include "base/io/text_table.h"
#include "report/sections.h"

struct rates {
    double amount;
    double in_lane;
    double in_device;
    double peak_share;
    struct short_text (*text_of)(double amount);
};

static void write_row(struct text_table *table, const struct gt_statistics *row, struct rates rates)
{
    text_table_cell(table, row->kernel);
    text_table_cell(table, row->name);
    text_table_cell(table, rates.text_of(rates.amount).text);
    report_cell_if(table, rates.in_lane > 0, "%s/s", rates.text_of(rates.in_lane).text);
    report_cell_if(table, rates.in_device > 0, "%s/s", rates.text_of(rates.in_device).text);
    report_cell_if(table, rates.peak_share > 0, "%.1f%%", 100 * rates.peak_share);
}

void report_rates_text(const gt_snapshot *snapshot, size_t top, FILE *out)
{
    struct text_table table = {.title = "Bytes and FLOPs", .alignments = "llrrrr"};
    text_table_headings(&table, (const char *const[]){"kernel", "name", "total", "a lane in it",
                                                      "whole device", "of peak"});

    bool has_peak = false;
    vector_each (&snapshot->tables[GT_BY_SITE], const struct statistics_row, entry) {
        const struct gt_statistics *row = &entry->row;
        const struct rates both[] = {
            {(double)row->bytes, row->bytes_per_second, row->device_bytes_per_second,
             row->peak_bytes_share, text_of_bytes},
            {row->flops, row->flops_per_second, row->device_flops_per_second, row->peak_flops_share,
             text_of_flops},
        };
        for (size_t i = 0; entry->origin == ORIGIN_DEVICE && i < COUNT_OF(both); i++) {
            if (both[i].amount > 0 && text_table_wants_row(&table, top)) {
                write_row(&table, row, both[i]);
                has_peak |= both[i].peak_share > 0;
            }
        }
    }

    text_table_print(&table, out);
    if (has_peak)
        fputs("  The peaks are those of the GPU's memory, and of its dense 16-bit matrix "
              "products.\n",
              out);
}
