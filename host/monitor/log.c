/* The event log keeps its latest entries. It also sends them to the trace and, if asked, to
 * stderr. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/phrase.h"
#include "event/note/fields.h"
#include "event/words.h"
#include "monitor/rows.h"
#include "system/stack.h"

/* A loop that logs must not crowd the timeline out of the trace. Past its allowance, a level's
 * entries are a flood, of which the trace gets the latest few at each tick. */
static const int64_t TRACED_EVERY_NS = 10 * NS_PER_MS;
enum { TRACED_IN_A_BURST = 1000 };

static uint64_t last_id;

/* Each entry moves the budget's time ahead, and it may run only one burst ahead of now. */
static bool is_within_allowance(struct core *core, const struct gt_log_entry *entry)
{
    int64_t *budget_ns = &core->log_budget_ns[entry->level];
    int64_t next_ns = MAX(*budget_ns, entry->time_ns) + TRACED_EVERY_NS;
    if (next_ns > entry->time_ns + TRACED_IN_A_BURST * TRACED_EVERY_NS)
        return false;

    *budget_ns = next_ns;
    return true;
}

/* The entry goes out in one write, so that the lines of threads and ranks do not mix. */
static void echo(const struct note *note, gt_log_echo format)
{
    char *text = NULL;
    size_t size;
    FILE *out = format == GT_LOG_ECHO_NONE ? NULL : open_memstream(&text, &size);
    if (!out)
        return;

    if (format == GT_LOG_ECHO_JSON)
        note_write_json(note, out);
    else
        log_entry_text(out, "gputap: ", note->log);
    fputc('\n', out);
    if (fclose(out) == 0)
        fwrite(text, 1, size, stderr);
    free(text);
}

/* The log gets its own copy, since another thread may drop that while this one echoes it. */
static uint64_t keep(struct gt_log_entry *entry)
{
    const struct note note = {.kind = NOTE_LOG, .log = entry};
    struct core *core = core_lock();
    entry->id = ++last_id;
    entry->time_ns = core_now_ns();
    entry->rank = core->rank;
    bool is_full = core->log.count == core->options.log_entries;
    if (!note_window_add(&core->log, core->options.log_entries, &note)) {
        core_unlock();
        return 0;
    }

    unsigned flood = is_within_allowance(core, entry) ? 0 : entry->level;
    gt_log_echo format = core->options.log_echo;
    core->counters.logged[entry->level]++;
    core->counters.log_overwritten += is_full;
    core->changes++;
    core_unlock();

    echo(&note, format);
    if (notes_post_in_flood(&note, flood)) {
        core_lock()->counters.log_not_traced++;
        core_unlock();
    }
    return entry->id;
}

static gt_level level_or_default(gt_level level)
{
    return level > GT_LEVEL_DEFAULT && (unsigned)level < LEVELS ? level : GT_LEVEL_INFO;
}

/* errno is preserved, since callers often log a failure and then look at errno. */
static uint64_t write_entry(const struct gt_log_options *options, const void *caller)
{
    int callers_errno = errno;
    struct arena arena = {0};
    const char *stack[STACK_MAX_FRAMES];
    struct gt_log_entry entry = {
        .unix_ns = clock_read_ns(CLOCK_REALTIME),
        .source = options->source ? options->source : "user",
        .message = options->message,
        .context = options->context,
        .context_count = options->context_count,
        .stack = stack,
        .stack_count = stack_name_frames(caller, options->stack_frames, &arena, stack),
        .duration_ns = options->duration_ns,
        .level = level_or_default(options->level),
    };
    fields_own(log_fields, &entry, &arena, TEXT_MAX_BYTES);

    uint64_t id = arena.failed ? 0 : keep(&entry);
    arena_free(&arena);
    errno = callers_errno;
    return id;
}

uint64_t gt_log_write(const struct gt_log_options *options)
{
    struct gt_log_options copy;
    if (options_copy(&copy, sizeof copy, options, "gt_log_options") != GT_OK) {
        LOG_WARNING_ONCE("an entry is not logged: %s", gt_last_error());
        return 0;
    }
    if (!core_logs(level_or_default(copy.level)))
        return 0;
    return write_entry(&copy, __builtin_return_address(0));
}

uint64_t gt_log(gt_level level, uint32_t stack_frames, const char *source, const char *format, ...)
{
    if (!format || !core_logs(level_or_default(level)))
        return 0;

    char message[TEXT_MAX_BYTES] = "";
    FORMAT_INTO(message, format);

    struct gt_log_options options = {
        .source = source, .message = message, .level = level, .stack_frames = stack_frames};
    return write_entry(&options, __builtin_return_address(0));
}

static bool matches(const struct gt_log_entry *entry, const struct gt_log_query *query)
{
    return entry->level >= query->level && entry->id > query->after_id &&
           (!query->source || strcmp(query->source, entry->source) == 0);
}

gt_status gt_log_read(const struct gt_log_query *query, gt_rows **rows)
{
    struct gt_log_query copy;
    gt_status status = rows_begin(ROWS_LOG, rows);
    if (status != GT_OK)
        return status;

    status = options_copy(&copy, sizeof copy, query, "gt_log_query");
    if (status != GT_OK) {
        gt_rows_free(*rows);
        *rows = NULL;
        return status;
    }

    const struct core *core = core_lock();
    size_t left = 0;
    rolling_window_each (&core->log, const struct note, note)
        left += matches(note->log, &copy);
    rolling_window_each (&core->log, const struct note, note)
        if (matches(note->log, &copy) && (!copy.newest || left-- <= copy.newest))
            rows_add(*rows, note->log);
    core_unlock();
    return rows_finish(rows);
}
