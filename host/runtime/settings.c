/* Loads the settings, which are rows of a table. One parser checks every value, as text. */
#include "runtime/settings.h"

#include <cjson/cJSON.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/pool.h"
#include "base/io/input.h"
#include "base/options.h"
#include "base/phrase.h"
#include "event/words.h"
#include "runtime/identity.h"
#include "runtime/sources.h"
#include "source/crew.h"

enum type { TEXT, FRACTION, NUMBER, POWER_OF_TWO, INDEX, SWITCH, CHOICE };

enum { LABEL_BYTES = 512, SHOWN_BYTES = 60, CONFIG_FILE_BYTES = 1 << 20 };

static const char *const when_full_words[] = {NULL, "drop", "wait"};

#define FIELD(name) #name, offsetof(struct gt_config, name)

static const struct setting {
    const char *key; /* the variable is GPUTAP_ and this in capitals */
    size_t offset;
    enum type type;
    const char *default_text; /* the default; NULL leaves the field zero */
    uint64_t min;
    uint64_t max;
    const char *const *words; /* a choice's words, indexed from `min` to `max` */
} table[] = {
    {FIELD(config), TEXT, NULL, 0, 0, NULL},
    {FIELD(enable), SWITCH, "on", 0, 0, NULL},
    {FIELD(trace), TEXT, NULL, 0, 0, NULL},
    {FIELD(trace_limit_bytes), NUMBER, "4G", 1 << 16, INT64_MAX, NULL},
    {FIELD(sample_rate), FRACTION, "1", 0, 0, NULL},
    {FIELD(sample_budget), NUMBER, NULL, 0, INT64_MAX, NULL},
    {FIELD(keep_outliers), SWITCH, "off", 0, 0, NULL},
    {FIELD(level), CHOICE, "info", GT_LEVEL_TRACE, GT_LEVEL_CRITICAL, level_words},
    {FIELD(categories), TEXT, NULL, 0, 0, NULL},
    {FIELD(backend), CHOICE, "auto", GT_BACKEND_DEFAULT, GT_BACKEND_HIP, backend_words},
    {FIELD(lanes), NUMBER, NULL, 1, POOL_MAX_LANES, NULL},
    {FIELD(lane_records), POWER_OF_TWO, NULL, POOL_MIN_LANE_RECORDS, POOL_MAX_LANE_RECORDS, NULL},
    {FIELD(host_ring_bytes), POWER_OF_TWO, "4M", 1 << 14, 1 << 30, NULL},
    {FIELD(when_full), CHOICE, "drop", GT_WHEN_FULL_DROP, GT_WHEN_FULL_WAIT, when_full_words},
    {FIELD(wait_timeout_ms), NUMBER, "1000", 1, 3600000, NULL},
    {FIELD(poll_threads), NUMBER, NULL, 1, CREW_MAX_THREADS, NULL},
    {FIELD(rank), INDEX, NULL, 0, INT32_MAX, NULL},
    {FIELD(monitor), SWITCH, "on", 0, 0, NULL},
    {FIELD(hang_timeout_ms), NUMBER, "30000", 10, INT32_MAX, NULL},
    {FIELD(state_interval_ms), NUMBER, "30000", 10, INT32_MAX, NULL},
    {FIELD(diagnostic_interval_ms), NUMBER, "60000", 10, INT32_MAX, NULL},
    {FIELD(heartbeat_timeout_ms), NUMBER, "60000", 2000, INT32_MAX, NULL},
    {FIELD(log_level), CHOICE, NULL, GT_LEVEL_TRACE, GT_LEVEL_CRITICAL, level_words},
    {FIELD(log_echo), CHOICE, NULL, GT_LOG_ECHO_NONE, GT_LOG_ECHO_JSON, log_echo_words},
    {FIELD(metrics), TEXT, NULL, 0, 0, NULL},
    {FIELD(metrics_interval_ms), NUMBER, "10000", 10, INT32_MAX, NULL},
    {FIELD(thresholds), TEXT, NULL, 0, 0, NULL},
    {FIELD(sources), TEXT, NULL, 0, 0, NULL},
    {FIELD(run), TEXT, NULL, 0, 0, NULL}, /* gtap/peek.c needs this to be last */
};

#define EACH_SETTING(row) \
    for (const struct setting *row = table; (row) < table + COUNT_OF(table); (row)++)

static const struct setting *find(const char *key, size_t length)
{
    EACH_SETTING (row)
        if (strlen(row->key) == length && !strncasecmp(row->key, key, length))
            return row;
    return NULL;
}

static struct phrase describe_expected(const struct setting *row)
{
    if (row->type == TEXT)
        return phrase_of("a string");
    if (row->type == FRACTION)
        return phrase_of("a number from 0 to 1, such as 0.25");
    if (row->type == SWITCH)
        return phrase_of("1 or 0 (or on, off, true, false, yes, no)");
    if (row->type != CHOICE)
        return phrase_of("%s from %" PRIu64 " to %" PRIu64,
                         row->type == POWER_OF_TWO ? "a power of two" : "a whole number", row->min,
                         row->max);

    struct phrase words = phrase_of("one of %s", row->words[row->min]);
    for (uint64_t i = row->min + 1; i <= row->max; i++)
        words = phrase_of("%s, %s", words.text, row->words[i]);
    return words;
}

static gt_status reject(const struct setting *row, const char *label, const char *text)
{
    return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s is \"%.100s\": expected %s", label, text,
                describe_expected(row).text);
}

static bool number_fits(const struct setting *row, uint64_t number)
{
    return number >= row->min && number <= row->max &&
           (row->type != POWER_OF_TWO || !(number & (number - 1)));
}

/* K, M and G are powers of 1024. */
static bool parse_number(const char *text, uint64_t *number)
{
    static const char suffixes[] = "KMG";

    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || errno)
        return false;

    const char *suffix = *end ? strchr(suffixes, toupper((unsigned char)*end)) : NULL;
    if (!suffix)
        return !*end;
    return !end[1] && !__builtin_mul_overflow(*number, 1U << 10 * (suffix - suffixes + 1), number);
}

static bool parse(const struct setting *row, const char *text, void *field)
{
    static const char *const switch_words[] = {"1", "0", "on", "off", "true", "false", "yes", "no"};
    uint64_t number;
    double fraction;

    switch (row->type) {
    case FRACTION:
        if (!text_to_double(text, &fraction) || fraction < 0 || fraction > 1)
            return false;
        *(double *)field = fraction;
        return true;
    case SWITCH:
        number = words_find(switch_words, COUNT_OF(switch_words), text);
        *(gt_switch *)field = number % 2 ? GT_OFF : GT_ON;
        return number < COUNT_OF(switch_words);
    case CHOICE:
        number = row->min + words_find(row->words + row->min, row->max + 1 - row->min, text);
        *(unsigned *)field = (unsigned)number;
        return number <= row->max;
    default:
        if (!parse_number(text, &number) || !number_fits(row, number))
            return false;
        *(uint64_t *)field = number;
        return true;
    }
}

static gt_status set(struct settings *settings, const struct setting *row, const char *label,
                     const char *text)
{
    void *field = (char *)&settings->values + row->offset;
    char **copy = vector_push(&settings->strings, char *);
    if (!copy || !(*copy = strdup(text)))
        return FAIL_NO_MEMORY();

    /* Env files leave spaces and carriage returns around values. */
    char *trimmed = *copy + strspn(*copy, " \t");
    for (size_t length = strlen(trimmed); length && strchr(" \t\r\n", trimmed[length - 1]);)
        trimmed[--length] = '\0';

    if (row->type == TEXT)
        *(const char **)field = *trimmed ? trimmed : NULL;
    else if (!parse(row, trimmed, field))
        return reject(row, label, text);
    return GT_OK;
}

/* Returns the field's value as text, which may be in `space`, or NULL if the field is zero. */
static const char *field_text(const struct setting *row, const struct gt_config *config,
                              struct short_text *space)
{
    const void *field = (const char *)config + row->offset;
    if (row->type == TEXT)
        return *(const char *const *)field;
    if (row->type == FRACTION) {
        double fraction = *(const double *)field;
        *space = text_of_double(fraction == GT_SAMPLE_NONE ? 0 : fraction);
        return fraction == 0 ? NULL : space->text;
    }

    bool is_word = row->type == SWITCH || row->type == CHOICE;
    uint64_t number = is_word ? *(const unsigned *)field : *(const uint64_t *)field;
    if (number == 0)
        return NULL;
    if (row->type == SWITCH && number <= GT_OFF)
        return number == GT_ON ? "on" : "off";
    if (row->type == CHOICE && number <= row->max)
        return row->words[number];

    snprintf(space->text, sizeof space->text, "%" PRIu64, number - (row->type == INDEX));
    return space->text;
}

static gt_status apply_struct(struct settings *settings, const struct gt_config *config)
{
    struct gt_config copy;
    gt_status status = options_copy(&copy, sizeof copy, config, "gt_config");

    EACH_SETTING (row) {
        struct short_text space;
        const char *text = field_text(row, &copy, &space);

        if (status == GT_OK && (text || row->default_text))
            status = set(settings, row, phrase_of("gt_config.%s", row->key).text,
                         text ? text : row->default_text);
    }
    return status;
}

static gt_status apply_member(struct settings *settings, const char *path, const cJSON *member)
{
    char label[LABEL_BYTES];
    snprintf(label, sizeof label, "%s: \"%s\"", path, member->string);

    const struct setting *row = find(member->string, strlen(member->string));
    if (!row || row == table)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s is not a setting that a file can have", label);
    if (cJSON_IsNull(member))
        return GT_OK;
    if (cJSON_IsString(member))
        return set(settings, row, label, member->valuestring);

    /* cJSON would print a large whole number with an exponent. */
    double number = member->valuedouble;
    if (cJSON_IsNumber(member) && row->type != TEXT && number >= 1e15 && number < 1e20)
        return set(settings, row, label, phrase_of("%.0f", number).text);

    char *printed = cJSON_PrintUnformatted(member);
    if (!printed)
        return FAIL_NO_MEMORY();
    gt_status status =
        row->type == TEXT ? reject(row, label, printed) : set(settings, row, label, printed);
    cJSON_free(printed);
    return status;
}

static gt_status apply_json(struct settings *settings, const char *path, const char *text)
{
    if (!text[strspn(text, " \t\r\n")])
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "%s is empty: expected a JSON object of settings",
                    path);

    const char *end = text;
    cJSON *root = cJSON_ParseWithOpts(text, &end, true);
    if (!cJSON_IsObject(root)) {
        size_t line = 1;
        const char *line_start = text;
        for (const char *next = text; !root && next < end; next++) {
            line += *next == '\n';
            line_start = *next == '\n' ? next + 1 : line_start;
        }
        line_start += strspn(line_start, " \t");
        cJSON_Delete(root);
        return FAIL(GT_ERROR_INVALID_ARGUMENT,
                    "%s: line %zu: expected a JSON object of settings, with no comments or "
                    "trailing commas, at '%.*s'",
                    path, line, (int)MIN(strcspn(line_start, "\r\n"), SHOWN_BYTES), line_start);
    }

    gt_status status = GT_OK;
    for (const cJSON *member = root->child; member && status == GT_OK; member = member->next)
        status = apply_member(settings, path, member);
    cJSON_Delete(root);
    return status;
}

static gt_status apply_file(struct settings *settings, const char *path)
{
    struct input input;
    if (input_open(&input, path) != GT_OK)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "cannot read the configuration file %s",
                    gt_last_error());

    if (input_start_text(&input) != GT_OK) {
        input_close(&input);
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "the configuration file %s", gt_last_error());
    }

    size_t size = input_have(&input, CONFIG_FILE_BYTES);
    char *text = strndup((const char *)input.next, size);

    gt_status status = input.status;
    if (status == GT_OK && size >= CONFIG_FILE_BYTES)
        status =
            FAIL(GT_ERROR_INVALID_ARGUMENT, "%s: a configuration file must be under 1 MiB", path);
    if (status == GT_OK)
        status = text ? apply_json(settings, path, text) : FAIL_NO_MEMORY();

    free(text);
    input_close(&input);
    return status;
}

/* Applies the GPUTAP_ variables, or only one of them. An empty variable counts as unset. */
static gt_status apply_variables(struct settings *settings, const struct setting *only)
{
    static const char prefix[] = "GPUTAP_";

    gt_status status = GT_OK;
    for (char **entry = environ; entry && *entry && status == GT_OK; entry++) {
        const char *value = strchr(*entry, '=');
        if (!value || !value[1] || strncmp(*entry, prefix, strlen(prefix)) != 0)
            continue;

        char name[LABEL_BYTES];
        snprintf(name, sizeof name, "%.*s", (int)(value - *entry), *entry);
        const struct setting *row = find(name + strlen(prefix), strlen(name) - strlen(prefix));
        if (row && (!only || row == only))
            status = set(settings, row, name, value + 1);
        else if (!row && !only)
            log_warning("%s is not a setting, and is ignored", name);
    }
    return status;
}

gt_status settings_load(struct settings *settings, const struct gt_config *config)
{
    *settings = (struct settings){.values.rank = (uint64_t)identity_launcher_rank(),
                                  .thresholds = DEFAULT_THRESHOLDS};

    /* GPUTAP_ENABLE=0 must work whatever else is wrong. */
    gt_status status = apply_variables(settings, find("enable", strlen("enable")));
    if (status == GT_OK && settings->values.enable == GT_OFF)
        return GT_OK;

    if (status == GT_OK)
        status = apply_struct(settings, config);
    if (status == GT_OK)
        status = apply_variables(settings, find("config", strlen("config")));
    if (status == GT_OK && settings->values.config)
        status = apply_file(settings, settings->values.config);
    if (status == GT_OK)
        status = apply_variables(settings, NULL);
    if (status == GT_OK)
        status =
            sources_parse(settings->values.sources, "sources (GPUTAP_SOURCES)", &settings->sources);
    if (status == GT_OK)
        status = thresholds_parse(&settings->thresholds, settings->values.thresholds,
                                  "thresholds (GPUTAP_THRESHOLDS)");

    if (status != GT_OK)
        settings_free(settings);
    return status;
}

void settings_free(struct settings *settings)
{
    vector_each (&settings->strings, char *, string)
        free(*string);
    vector_free(&settings->strings);
}

void settings_describe(const struct settings *settings, char *out, size_t out_size)
{
    struct gt_config config = settings->values;
    config.rank = GT_INDEX(config.rank);
    config.sample_rate = config.sample_rate == 0 ? GT_SAMPLE_NONE : config.sample_rate;

    size_t used = 0;
    EACH_SETTING (row) {
        struct short_text space;
        const char *text = field_text(row, &config, &space);
        if (text && used < out_size)
            used += (size_t)snprintf(out + used, out_size - used, "%s%s=%s", used ? " " : "",
                                     row->key, text);
    }
}

gt_status settings_check_number(const char *key, const char *label, uint64_t number)
{
    const struct setting *row = find(key, strlen(key));
    if (number == 0 || number_fits(row, number))
        return GT_OK;

    return reject(row, label, phrase_of("%" PRIu64, number).text);
}
