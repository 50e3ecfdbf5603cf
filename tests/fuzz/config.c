/* Fuzzes the settings. The first part is a configuration file, and each other a variable's name,
 * after GPUTAP_, with its value. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fuzz/commands.h"
#include "runtime/settings.h"

enum { MAX_VARIABLES = 32, DESCRIPTION_BYTES = 2048 };

static void append(struct buffer *seed, const char *text)
{
    buffer_append(seed, text, strlen(text));
}

/* Each setting that has a value, in a file and as a variable. */
static void make_seeds(struct vector *seeds)
{
    struct gt_config config = {.size = sizeof config,
                               .trace = "job-%r.gtap",
                               .sample_rate = 0.25,
                               .sample_budget = 1000,
                               .categories = "a,b",
                               .lanes = 8,
                               .lane_records = 1024,
                               .log_level = GT_LEVEL_DEBUG,
                               .thresholds = "memory_transfer=30%,gpu_busy=0.5",
                               .sources = "cuda,nvtx"};
    struct settings settings;
    char description[DESCRIPTION_BYTES];
    REQUIRE(settings_load(&settings, &config) == GT_OK, gt_last_error());
    settings_describe(&settings, description, sizeof description);
    settings_free(&settings);

    char *rest = description;
    for (char *key; (key = strsep(&rest, " "));) {
        char text[2 * DESCRIPTION_BYTES];
        const char *value = strchr(key, '=') + 1;
        snprintf(text, sizeof text, "{\"%.*s\": \"%s\", \"rank\": 3, \"monitor\": true}",
                 (int)(value - 1 - key), key, value);
        append(seed_add(seeds), text);

        snprintf(text, sizeof text, "{}" PART_MARK "%s", key);
        append(seed_add(seeds), text);
    }
}

static bool load(const char *path)
{
    struct settings settings;
    set_error("%s", "");
    if (settings_load(&settings, &(struct gt_config){sizeof(struct gt_config), .config = path})) {
        REQUIRE(*gt_last_error(), "a refusal has no message");
        return false;
    }

    char description[DESCRIPTION_BYTES];
    settings_describe(&settings, description, sizeof description);
    REQUIRE(settings.values.sample_rate >= 0 && settings.values.sample_rate <= 1, description);
    settings_free(&settings);
    return true;
}

static bool run(struct reader input)
{
    struct reader file = part_take(&input);
    char *variables[MAX_VARIABLES + 1] = {0};
    for (size_t count = 0; count < MAX_VARIABLES && input.left;) {
        /* GPUTAP_CONFIG would have the fuzzer open whatever path it came upon. */
        struct reader part = part_take(&input);
        if (part.left < strlen("config") || strncasecmp((const char *)part.next, "config", 6) != 0)
            REQUIRE(asprintf(&variables[count++], "GPUTAP_%.*s", (int)part.left, part.next) > 0,
                    "out of memory");
    }

    char **own_variables = environ;
    environ = variables;
    bool accepted = load(file_fill(0, file.next, file.left));
    environ = own_variables;

    for (char **variable = variables; *variable; variable++)
        free(*variable);
    return accepted;
}

const struct fuzzer config_fuzzer = {"config", make_seeds, run};
