/* Describes what an import skipped, repaired or guessed, for warnings and for the reports. */
#include "report/sections.h"

#include <inttypes.h>

#include "report/report.h"

enum { LINE_BYTES = 1024 };

static const struct {
    const char *key;
    const char *meaning;
} repairs[IMPORT_REPAIRS] = {
    [SKIPPED_NOT_AN_EVENT] = {"not_an_event", "entries with no phase, skipped"},
    [SKIPPED_UNKNOWN_PHASE] = {"unknown_phase", "entries of a phase that is not read, skipped"},
    [SKIPPED_BAD_TIME] = {"bad_time", "entries with no time or a negative duration, skipped"},
    [SKIPPED_NEVER_TIMED] = {"never_timed", "GPU events that were never timed, skipped"},
    [SKIPPED_UNPAIRED_END] = {"unpaired_end", "ends with no begin, skipped"},
    [SKIPPED_EMPTY_COUNTER] = {"empty_counter", "counters with no number, skipped"},
    [SKIPPED_OVER_LIMIT] = {"too_many_open", "begins past the limit on open spans, skipped"},
    [SKIPPED_CUT_OFF] = {"cut_off", "entries cut off by the end of the file, skipped"},
    [REPAIRED_BARE_MARK] = {"bare_quote", "entries with a bare quote or backslash, repaired"},
    [REPAIRED_ODD_VALUE] = {"odd_value", "entries with inf, nan or nothing for a value, repaired"},
    [REPAIRED_ENCODING] = {"not_utf8", "names that are not UTF-8, repaired"},
    [REPAIRED_LONG_NAME] = {"long_name", "names over 16 KiB, cut"},
    [REPAIRED_FOLDED_NAME] = {"too_many_names", "events past the limit on names, put together"},
    [REPAIRED_FRACTION] = {"fraction", "counters' values with a fraction, rounded"},
};

static const struct {
    const char *key;
    const char *meaning; /* if it is worth a line */
} rank_sources[] = {
    [RANK_MISSING] = {"none", NULL},
    [RANK_IN_FILE] = {"file", NULL},
    [RANK_IN_NAME] = {"name", "files that state no rank, given the one in their name"},
    [RANK_BY_ORDER] = {"order", "files that state no rank, numbered in the order given"},
    [RANK_IN_LABEL] = {"label", NULL},
    [RANK_BY_PROCESS] =
        {"process",
         "processes of one file that state no rank, numbered by their GPUs or else in order"},
};

/* What gets one line, however many files have it: a kind of repair, or a source of ranks. */
struct cause {
    const char *meaning; /* NULL if it gets no line */
    uint64_t count;
    uint64_t files;
    const char *first_file;
    const char *latest_file;
};

enum { CAUSES = IMPORT_REPAIRS + COUNT_OF(rank_sources) };

static void add_cause(struct cause *cause, const char *meaning, uint64_t count, const char *file)
{
    bool is_new_file = count && (!cause->count || text_compare(file, cause->latest_file));
    *cause =
        (struct cause){meaning, cause->count + count, cause->files + is_new_file,
                       cause->count ? cause->first_file : file, count ? file : cause->latest_file};
}

static void add_causes(struct cause *causes, const struct process *process)
{
    const struct import *import = &process->import;
    for (int kind = 0; kind < IMPORT_REPAIRS; kind++)
        add_cause(&causes[kind], repairs[kind].meaning, import->repairs[kind], process->file);
    add_cause(&causes[IMPORT_REPAIRS + import->rank_source],
              rank_sources[import->rank_source].meaning, 1, process->file);
}

/* Fills `line`, of LINE_BYTES. Returns false if there is nothing to say. */
static bool describe(const struct cause *cause, char *line)
{
    if (!cause->count || !cause->meaning)
        return false;

    struct phrase others = phrase_if(cause->files > 1, " and %" PRIu64 " more", cause->files - 1);
    snprintf(line, LINE_BYTES, "%.800s%s: %s: %s", cause->first_file, others.text, cause->meaning,
             text_of_count(cause->count).text);
    return true;
}

void import_repairs_warn(const struct catalog *catalog)
{
    struct cause causes[CAUSES] = {0};
    for (uint32_t number = 0; number < table_count(&catalog->processes); number++)
        add_causes(causes, catalog_process(catalog, number));

    char line[LINE_BYTES];
    for (size_t i = 0; i < CAUSES; i++)
        if (describe(&causes[i], line))
            log_warning("%s", line);
}

void import_repairs_write_text(const struct vector *ranks, FILE *out)
{
    struct cause causes[CAUSES] = {0};
    vector_each (ranks, const struct rank_row, rank)
        add_causes(causes, &rank->process);

    char line[LINE_BYTES];
    const char *title = "\nImport\n";
    for (size_t i = 0; i < CAUSES; i++) {
        if (describe(&causes[i], line)) {
            fputs(title, out);
            title = "";
            text_paragraph(out, 2, line);
        }
    }
}

static void write_counts(const struct import *import, const char *key, int first, int end,
                         struct json_writer *json)
{
    json_open(json, key, '{');
    for (int kind = first; kind < end; kind++)
        report_json_nonzero(json, repairs[kind].key, import->repairs[kind]);
    json_close(json, '}');
}

void import_repairs_write_json(const struct import *import, struct json_writer *json)
{
    if (import->rank_source == NOT_IMPORTED)
        return;

    json_open(json, "import", '{');
    json_string(json, "rank_from", rank_sources[import->rank_source].key);
    if (import->cycles > 1)
        json_uint(json, "cycles", import->cycles);
    if (import->between_cycles_ns)
        json_int(json, "between_cycles_ns", import->between_cycles_ns);
    write_counts(import, "skipped", 0, FIRST_REPAIR, json);
    write_counts(import, "repaired", FIRST_REPAIR, IMPORT_REPAIRS, json);
    json_close(json, '}');
}
