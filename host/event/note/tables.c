/* Describes the fields of each kind of note. The keys are stored in traces, so they never
 * change. */
#include "event/note/fields.h"
#include "event/note/note.h"
#include "event/words.h"

enum { MAX_PAIRS = 32, MAX_FRAMES = 32, MAX_RANKS = 1 << 16 };

/* Each table below describes the struct that STRUCT names. FIELD(type, member) has the member's
 * name as its JSON key, KEYED gives another key, and FIELD_WITH also sets more of note_field. */
#define MEMBER(member) (((STRUCT *)0)->member)
#define PLACE(kind, name, member) \
    .key = name, .type = FIELD_##kind, .offset = offsetof(STRUCT, member)
#define FIELD_WITH(kind, name, member, ...) \
    {PLACE(kind, name, member), .size = sizeof MEMBER(member), __VA_ARGS__}
#define KEYED(kind, name, member) FIELD_WITH(kind, name, member, )
#define FIELD(kind, member) KEYED(kind, #member, member)
#define REQUIRED(kind, member) FIELD_WITH(kind, #member, member, .is_required = true)
#define ONLY_IF(flag) .flag_end = offsetof(STRUCT, flag) + sizeof(bool)
#define WORDS(list) .words = (list), .max_items = COUNT_OF(list)
#define OBJECT(name, member, table) FIELD_WITH(OBJECT, name, member, .parts = table)
#define ITEMS(kind, name, member, count, max, ...)              \
    {PLACE(kind, name, member), .size = sizeof *MEMBER(member), \
     .count_offset = offsetof(STRUCT, count), .max_items = max, .parts = __VA_ARGS__}
#define TABLE(...) {__VA_ARGS__, {0}}
#define PARTS(...) ((const struct note_field[])TABLE(__VA_ARGS__))

static const char *const state_words[EPISODE_STATES] = {NULL, "degraded", "recovered", "reset"};
static const struct note_field text_fields[] = TABLE({.type = FIELD_TEXT});
static const struct note_field rank_fields[] = TABLE({.type = FIELD_UINT32});

#define STRUCT struct gt_pair
static const struct note_field pair_fields[] = TABLE(REQUIRED(TEXT, key), REQUIRED(TEXT, value));
#undef STRUCT

#define STRUCT struct gt_log_entry
const struct note_field log_fields[] = TABLE(
    FIELD(WHOLE, id), FIELD(WHOLE, time_ns), FIELD(WHOLE, unix_ns), FIELD(WHOLE, rank),
    FIELD_WITH(WORD, "level", level, WORDS(level_words), .is_required = true), FIELD(TEXT, source),
    REQUIRED(TEXT, message),
    ITEMS(MAP, "context", context, context_count, MAX_PAIRS, pair_fields, .omit_if_zero = true),
    FIELD_WITH(UINT, "duration_ns", duration_ns, .omit_if_zero = true),
    ITEMS(LIST, "stack", stack, stack_count, MAX_FRAMES, text_fields, .omit_if_zero = true));
#undef STRUCT

#define STRUCT struct alert_note
#define ALERT(kind, member) KEYED(kind, #member, alert.member)
const struct note_field alert_fields[] =
    TABLE(FIELD_WITH(WORD, "state", state, WORDS(state_words)), FIELD(WHOLE, episode),
          ALERT(WHOLE, time_ns), ALERT(TEXT, name), ALERT(TEXT, kind), ALERT(TEXT, kernel),
          ALERT(TEXT, metric), ALERT(MEASURED, expected), ALERT(MEASURED, actual),
          ALERT(MEASURED, factor), ALERT(MEASURED, confidence), ALERT(TEXT, cause),
          ALERT(TEXT, advice), FIELD(WHOLE, cost_ns));
#undef STRUCT

#define STRUCT struct gt_active
const struct note_field active_fields[] = TABLE(
    FIELD_WITH(UINT, "id", id, .omit_if_zero = true), FIELD(TEXT, kind), FIELD(TEXT, name),
    FIELD(TEXT, type), FIELD(TEXT, kernel), FIELD(WHOLE, lane), FIELD(WHOLE, start_ns),
    FIELD(WHOLE, age_ns), FIELD(WHOLE, quiet_ns), FIELD(WHOLE, expected_ns), FIELD(MEASURED, done),
    ITEMS(LIST, "ranks", ranks, rank_count, MAX_RANKS, rank_fields, .omit_if_zero = true),
    ITEMS(MAP, "metadata", metadata, metadata_count, MAX_PAIRS, pair_fields, .omit_if_zero = true),
    FIELD(BOOL, overdue), FIELD(BOOL, stalled));
#undef STRUCT

#define STRUCT struct region_statistics
#define ROW(kind, member) KEYED(kind, #member, row.member)
const struct note_field region_statistics_fields[] = TABLE(
    ROW(TEXT, name), ROW(TEXT, kind), ROW(TEXT, type), ROW(TEXT, kernel), ROW(WHOLE, count),
    ROW(WHOLE, failures), ROW(WHOLE, alerts), ROW(WHOLE, last_ns), ROW(WHOLE, samples),
    ROW(MEASURED, mean_ns), ROW(MEASURED, stddev_ns), ROW(WHOLE, min_ns), ROW(WHOLE, p50_ns),
    ROW(WHOLE, p99_ns), ROW(WHOLE, max_ns), ROW(MEASURED, gpu_share), ROW(MEASURED, transfer_share),
    ROW(MEASURED, throughput),
    FIELD_WITH(DOUBLE, "resident_change_bytes", row.resident_change_bytes,
               ONLY_IF(row.has_resident_change)),
    ROW(MEASURED, error_rate), ROW(TEXT, bottleneck), ROW(TEXT, advice), ROW(MEASURED, baseline_ns),
    ROW(MEASURED, baseline_throughput), ROW(MEASURED, confidence), ROW(TEXT, trend),
    FIELD_WITH(DOUBLE, "slope_ns", row.slope_ns, ONLY_IF(has_trend)), ROW(MEASURED, volatility),
    ROW(BOOL, degraded), FIELD(WHOLE, episode), FIELD(WHOLE, cost_ns));
#undef STRUCT

#define STRUCT struct monitor_counters
#define LOGGED(name, level) KEYED(WHOLE, name, logged[GT_LEVEL_##level])
static const struct note_field counter_fields[] =
    TABLE({.key = "logged",
           .type = FIELD_OBJECT,
           .parts = PARTS(LOGGED("trace", TRACE), LOGGED("debug", DEBUG), LOGGED("info", INFO),
                          LOGGED("warning", WARNING), LOGGED("error", ERROR),
                          LOGGED("critical", CRITICAL))},
          FIELD(WHOLE, log_overwritten), FIELD(WHOLE, log_not_traced), FIELD(WHOLE, begun),
          FIELD(WHOLE, completed), FIELD(WHOLE, failed), FIELD(WHOLE, active),
          FIELD(WHOLE, stalled), FIELD(WHOLE, untracked), FIELD(WHOLE, alerts));
#undef STRUCT

#define STRUCT struct regions_note
static const struct note_field regions_fields[] =
    TABLE(ITEMS(LIST, "active", active, active_count, MAX_ACTIVE_REGIONS, active_fields),
          ITEMS(LIST, "statistics", statistics, statistics_count, MAX_NOTED_STATISTICS,
                region_statistics_fields),
          OBJECT("counters", counters, counter_fields));
#undef STRUCT

#define STRUCT struct gt_group_state
#define RANKS(list) KEYED(WHOLE, #list, list.count), KEYED(RANKS, #list "_ranks", list)
static const struct note_field group_fields[] =
    TABLE(FIELD(WHOLE, rank), FIELD(WHOLE, size), FIELD(TEXT, backend), FIELD(WHOLE, active),
          RANKS(finished), RANKS(failed), RANKS(missing));
#undef STRUCT

#define STRUCT struct gt_communication_state
static const struct note_field communication_fields[] = TABLE(
    FIELD(WHOLE, pending), FIELD(WHOLE, completed), FIELD(WHOLE, failed),
    FIELD(WHOLE, last_success_age_ns), FIELD(WHOLE, latency_ns), FIELD(MEASURED, bytes_per_second));
#undef STRUCT

#define STRUCT struct gt_machine_state
static const struct note_field cpu_fields[] =
    TABLE(KEYED(MEASURED, "used_share", cpu_share), KEYED(MEASURED, "cores", cpu_cores),
          FIELD(MEASURED, process_cores));
static const struct note_field memory_fields[] = TABLE(
    KEYED(WHOLE, "used_bytes", memory_used_bytes), KEYED(WHOLE, "limit_bytes", memory_limit_bytes),
    KEYED(MEASURED, "used_share", memory_share), FIELD(WHOLE, resident_bytes),
    KEYED(MEASURED, "pressure_share", memory_pressure_share));
static const struct note_field network_fields[] =
    TABLE(FIELD(MEASURED, received_bytes_per_second), FIELD(MEASURED, sent_bytes_per_second));
static const struct note_field disk_fields[] =
    TABLE(FIELD(MEASURED, read_bytes_per_second), FIELD(MEASURED, written_bytes_per_second));
#undef STRUCT

#define STRUCT struct gt_gpu_state
static const struct note_field gpu_fields[] = TABLE(
    FIELD(CHARS, name), FIELD(CHARS, id), FIELD(MEASURED, used_share),
    FIELD(WHOLE, memory_used_bytes), FIELD(WHOLE, memory_total_bytes), FIELD(WHOLE, clock_mhz),
    FIELD(WHOLE, memory_clock_mhz), FIELD(WHOLE, temperature_celsius),
    FIELD(THROTTLING, throttled_by), FIELD(WHOLE, ecc_corrected), FIELD(WHOLE, ecc_uncorrected));
#undef STRUCT

#define STRUCT struct gt_aged_text
static const struct note_field aged_name_fields[] =
    TABLE(KEYED(CHARS, "name", text), FIELD(WHOLE, age_ns));
static const struct note_field aged_message_fields[] =
    TABLE(KEYED(CHARS, "message", text), FIELD(WHOLE, age_ns));
#undef STRUCT

#define STRUCT struct state_note
static const struct note_field state_fields[] =
    TABLE(FIELD(WHOLE, time_ns), KEYED(WHOLE, "interval_ns", machine.interval_ns),
          OBJECT("process_group", group, group_fields),
          OBJECT("communication", communication, communication_fields),
          OBJECT("cpu", machine, cpu_fields), OBJECT("memory", machine, memory_fields),
          OBJECT("network", machine, network_fields), OBJECT("disk", machine, disk_fields),
          ITEMS(LIST, "gpus", gpus, gpu_count, GT_STATE_GPUS, gpu_fields),
          FIELD(BOOL, persistent_kernel), KEYED(WHOLE, "active_operation_count", active_count),
          ITEMS(LIST, "active_operations", oldest_active, oldest_active_count, GT_STATE_OPERATIONS,
                aged_name_fields),
          ITEMS(LIST, "recent_errors", errors, error_count, GT_STATE_ERRORS, aged_message_fields));
#undef STRUCT

#define STRUCT struct gt_datum
static const struct note_field datum_fields[] = TABLE(FIELD(CHARS, key), FIELD(DOUBLE, value));
#undef STRUCT

#define STRUCT struct diagnostic_note
static const struct note_field diagnostic_fields[] = TABLE(
    REQUIRED(TEXT, name), FIELD(WHOLE, time_ns), REQUIRED(BOOL, passed), FIELD(BOOL, measured),
    FIELD_WITH(WORD, "severity", severity, WORDS(level_words)), FIELD(TEXT, message),
    FIELD(TEXT, remedy), ITEMS(MAP, "data", data, data_count, GT_DIAGNOSTIC_DATA, datum_fields));
#undef STRUCT

#define STRUCT struct dumped_span
static const struct note_field span_fields[] =
    TABLE(FIELD(TEXT, name), KEYED(TEXT, "class", site_class), FIELD(WHOLE, age_ns),
          FIELD_WITH(UINT, "value", value, ONLY_IF(has_value)));
#undef STRUCT

#define STRUCT struct dumped_event
static const struct note_field lane_event_fields[] =
    TABLE(FIELD(TEXT, name), FIELD(TEXT, kind), FIELD(WHOLE, turns), FIELD(WHOLE, ago_ns),
          FIELD(WHOLE, duration_ns), FIELD_WITH(INT, "value", value, ONLY_IF(has_value)));
#undef STRUCT

#define STRUCT struct dumped_track
static const struct note_field track_fields[] = TABLE(
    KEYED(TEXT, "track", name), FIELD(TEXT, kernel), FIELD(WHOLE, lane),
    KEYED(BOOL, "stuck", is_stuck), ITEMS(LIST, "open", open, open_count, SIZE_MAX, span_fields),
    ITEMS(LIST, "last", last, last_count, SIZE_MAX, lane_event_fields, ONLY_IF(has_last)));
#undef STRUCT

#define STRUCT struct dumped_collective
static const struct note_field collective_fields[] =
    TABLE(FIELD(TEXT, name), FIELD(CHARS, communicator), FIELD(WHOLE, sequence), FIELD(WHOLE, peer),
          FIELD(BOOL, started), FIELD(WHOLE, age_ns));
#undef STRUCT

#define STRUCT struct dump_note
static const struct note_field dump_fields[] = TABLE(
    FIELD(TEXT, reason), ITEMS(LIST, "tracks", tracks, track_count, DUMP_MAX_TRACKS, track_fields),
    FIELD(WHOLE, tracks_left_out),
    ITEMS(LIST, "collectives", collectives, collective_count, DUMP_MAX_COLLECTIVES,
          collective_fields));
#undef STRUCT

const struct note_type note_types[NOTE_KINDS] = {
    [NOTE_LOG] = {"log", log_fields, sizeof(struct gt_log_entry), 1000},
    [NOTE_ALERT] = {"alerts", alert_fields, sizeof(struct alert_note), 100},
    [NOTE_REGIONS] = {"operations", regions_fields, sizeof(struct regions_note), 1},
    [NOTE_STATE] = {"states", state_fields, sizeof(struct state_note), 20},
    [NOTE_DIAGNOSTIC] = {"diagnostics", diagnostic_fields, sizeof(struct diagnostic_note),
                         KEPT_DIAGNOSTICS},
    [NOTE_DUMP] = {"dumps", dump_fields, sizeof(struct dump_note), 4},
};
