/* Finds the names of a file's processes, and which of them use a GPU. */
#include "import/chrome/survey.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "import/chrome/names.h"

enum { MAX_PROCESSES = 1 << 16 };

struct surveyor {
    struct chrome_survey *survey;
    struct xla_names *xla;
    struct json_reader json;
    struct entry entry;
};

static void take_entry(struct surveyor *surveyor, struct entry *entry)
{
    struct table *processes = &surveyor->survey->processes;
    uint64_t key = chrome_process_key(entry);
    uint32_t known = table_count(processes);
    struct surveyed_process *process =
        table_row(processes,
                  table_intern_within(processes, &key, sizeof key, sizeof *process, MAX_PROCESSES));
    if (!process)
        return;
    if (table_count(processes) > known)
        process->label = chrome_label_in(entry->fields[FIELD_PID]);

    if (json_text_is(entry->fields[FIELD_PHASE], "M")) {
        xla_translate(surveyor->xla, entry, key, chrome_thread_key(entry));
        process->label = process->label.key ? process->label : chrome_label_in_metadata(entry);
        return;
    }

    enum entry_kind kind = chrome_kind_of(entry);
    process->kinds |= kind;
    process->launches = process->launches || (kind == OF_CALL && chrome_is_launch(entry));
}

static void read_entries(struct surveyor *surveyor)
{
    while (json_next_item(&surveyor->json))
        if (entry_read(&surveyor->entry, &surveyor->json))
            take_entry(surveyor, &surveyor->entry);
}

static void read_top_level(struct surveyor *surveyor)
{
    struct json_reader *json = &surveyor->json;
    if (json_enter(json, '[')) {
        read_entries(surveyor);
        return;
    }

    while (json_enter(json, '{')) {
        while (json_next_member(json)) {
            if (json_key_is(json, "traceEvents") && json_enter(json, '['))
                read_entries(surveyor);
            else
                json_skip(json, true);
        }
    }
}

/* If a rank's GPU was traced but not its launches, only its label shows which host is its own. */
static void find_front_ends(struct chrome_survey *survey)
{
    struct label_use {
        uint64_t key;
        bool has_gpu_work;
        bool launches;
    };

    struct table labels = {0};
    bool any_rank = false;
    table_each (&survey->processes, const struct surveyed_process, process) {
        struct label_use *use = table_put(&labels, &process->label.key, struct label_use);
        if (!use)
            continue;
        use->has_gpu_work |= (process->kinds & OF_GPU) != 0;
        use->launches |= process->launches;
        any_rank |= use->launches || (use->has_gpu_work && use->key);
    }

    table_each (&survey->processes, struct surveyed_process, process) {
        const struct label_use *use = table_get(&labels, &process->label.key);
        process->is_front_end = any_rank && use && (use->launches || !use->has_gpu_work) &&
                                (process->kinds & OF_HOST) && !(process->kinds & OF_GPU) &&
                                !process->launches;
    }
    table_free(&labels);
}

void chrome_survey_make(struct chrome_survey *survey, const char *path, struct xla_names *xla)
{
    struct stat about;
    struct input input;
    survey->was_tried = true;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || input_open(&input, path) != GT_OK)
        return;

    struct surveyor *surveyor = calloc(1, sizeof *surveyor);
    if (surveyor && input_start_text(&input) == GT_OK) {
        surveyor->survey = survey;
        surveyor->xla = xla;
        surveyor->json = (struct json_reader){.input = &input, .line = 1};
        read_top_level(surveyor);
        find_front_ends(survey);
        entry_free(&surveyor->entry);
        json_reader_free(&surveyor->json);
    }

    free(surveyor);
    input_close(&input);
}

void chrome_survey_free(struct chrome_survey *survey)
{
    table_free(&survey->processes);
    *survey = (struct chrome_survey){0};
}

const struct surveyed_process *chrome_survey_find(const struct chrome_survey *survey, uint64_t key)
{
    static const struct surveyed_process unknown;
    const struct surveyed_process *process = table_get(&survey->processes, &key);
    return process ? process : &unknown;
}
