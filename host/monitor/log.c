/* The event log: a bounded list, whose entries also go to the trace and, if asked, to stderr. */
#include "monitor/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "event/words.h"
#include "monitor/json_line.h"
#include "monitor/rows.h"
#include "system/stack.h"

/* A loop that logs must not crowd the timeline out of the trace. */
static const int64_t TRACED_EVERY_NS = 10 * NS_PER_MS;
enum { TRACED_IN_A_BURST = 1000 };

struct kept_entry {
    struct gt_log_entry entry;
    struct arena arena;
    struct kept_entry *newer;
};

static struct {
    struct kept_entry *oldest;
    struct kept_entry *newest;
    size_t count;
    int64_t paid_until_ns[2]; /* errors have an allowance of their own */
} entries;

static uint64_t last_id;

static void free_entry(struct kept_entry *kept)
{
    arena_free(&kept->arena);
    free(kept);
}

static void drop_oldest(void)
{
    struct kept_entry *oldest = entries.oldest;
    entries.oldest = oldest->newer;
    entries.newest = entries.oldest ? entries.newest : NULL;
    entries.count--;
    free_entry(oldest);
}

void log_trim(struct core *core)
{
    for (; entries.oldest && entries.count > core->options.log_entries;
         core->counters.log_overwritten++)
        drop_oldest();
}

void log_clear(void)
{
    while (entries.oldest)
        drop_oldest();
    log_forget();
}

void log_forget(void)
{
    entries = (__typeof__(entries)){0};
}

static bool may_trace(const struct gt_log_entry *entry)
{
    int64_t *paid_until_ns = &entries.paid_until_ns[entry->level >= GT_LEVEL_ERROR];
    int64_t next_ns = MAX(*paid_until_ns, entry->time_ns) + TRACED_EVERY_NS;
    if (next_ns > entry->time_ns + TRACED_IN_A_BURST * TRACED_EVERY_NS)
        return false;

    *paid_until_ns = next_ns;
    return true;
}

/* In one write, so that the lines of threads and ranks do not mix. */
static void echo_text(const struct gt_log_entry *entry)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return;

    log_entry_text(out, "gputap: ", entry);
    fputc('\n', out);
    if (fclose(out) == 0)
        fwrite(text, 1, size, stderr);
    free(text);
}

static void publish(const struct gt_log_entry *entry, bool traced, gt_log_echo echo)
{
    if (echo == GT_LOG_ECHO_TEXT)
        echo_text(entry);

    struct json_line line;
    if ((!traced && echo != GT_LOG_ECHO_JSON) || !json_line_open(&line))
        return;

    log_entry_json(&line.json, entry);
    bool whole = json_line_close(&line);
    if (whole && traced)
        notes_post(NOTE_LOG, line.text, line.size);
    if (whole && echo == GT_LOG_ECHO_JSON) {
        line.text[line.size] = '\n';
        fwrite(line.text, 1, line.size + 1, stderr);
    }
    free(line.text);
}

/* The list gets a copy of its own, since another thread may drop that while this one publishes. */
static uint64_t keep(struct gt_log_entry *entry)
{
    struct kept_entry *kept = calloc(1, sizeof *kept);
    if (!kept)
        return 0;

    kept->entry = *entry;
    arena_own_entry(&kept->arena, &kept->entry);
    if (kept->arena.failed) {
        free_entry(kept);
        return 0;
    }

    struct core *core = core_lock();
    kept->entry.id = entry->id = ++last_id;
    kept->entry.time_ns = entry->time_ns = core_now_ns();
    kept->entry.rank = entry->rank = core->rank;
    *(entries.newest ? &entries.newest->newer : &entries.oldest) = kept;
    entries.newest = kept;
    entries.count++;
    log_trim(core);

    bool traced = may_trace(entry);
    gt_log_echo echo = core->options.log_echo;
    core->counters.logged[entry->level]++;
    core->counters.log_not_traced += !traced;
    core->changes++;
    core_unlock();

    publish(entry, traced, echo);
    return entry->id;
}

static gt_level level_or_default(gt_level level)
{
    return level > GT_LEVEL_DEFAULT && (unsigned)level < LEVELS ? level : GT_LEVEL_INFO;
}

/* Callers often log a failure and then look at errno. */
static uint64_t write_entry(const struct gt_log_options *options, const void *caller)
{
    int callers_errno = errno;
    struct arena arena = {0};
    const char *stack[STACK_MAX_FRAMES];
    struct gt_log_entry entry = {
        .unix_ns = clock_read_ns(CLOCK_REALTIME),
        .source = arena_text(&arena, options->source ? options->source : "user"),
        .message = arena_text(&arena, options->message ? options->message : ""),
        .context_count = options->context_count,
        .stack = stack,
        .stack_count = stack_name_frames(caller, options->stack_frames, &arena, stack),
        .duration_ns = options->duration_ns,
        .level = level_or_default(options->level),
    };
    entry.context = arena_pairs(&arena, options->context, &entry.context_count);

    uint64_t id = arena.failed ? 0 : keep(&entry);
    arena_free(&arena);
    errno = callers_errno;
    return id;
}

uint64_t gt_log_write(const struct gt_log_options *options)
{
    struct gt_log_options copy;
    if (options_copy(&copy, sizeof copy, options, "gt_log_options") != GT_OK) {
        SAY_ONCE("an entry is not logged: %s", gt_last_error());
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
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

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

    core_lock();
    size_t left = 0;
    for (const struct kept_entry *kept = entries.oldest; kept; kept = kept->newer)
        left += matches(&kept->entry, &copy);
    for (const struct kept_entry *kept = entries.oldest; kept; kept = kept->newer)
        if (matches(&kept->entry, &copy) && (!copy.newest || left-- <= copy.newest))
            rows_add(*rows, &kept->entry);
    core_unlock();
    return rows_finish(rows);
}

gt_status monitor_recent_errors(uint32_t newest, gt_rows **rows)
{
    struct gt_log_query query = {.size = sizeof query, .newest = newest, .level = GT_LEVEL_ERROR};
    return gt_log_read(&query, rows);
}
