/* Divides a file's entries among ranks: by the labels that a merging tool gave them, or else by
 * their pids, since PyTorch's profiler traces one process. */
#include "import/chrome/ranks.h"

#include "import/chrome/names.h"
#include "import/imports.h"

enum { MAX_RANKS = 1 << 12, MAX_PIDS = 1 << 16 };

struct pid_row {
    uint64_t key;
    struct rank_label label;
    struct chrome_rank *rank;
    unsigned kinds;
    bool is_host;
    bool is_shared; /* a GPU's, which each rank has in turn */
    int64_t latest_ns;
};

struct label_row {
    uint64_t key;
    struct chrome_rank *rank;
};

static struct chrome_rank *add_rank(struct chrome_ranks *ranks)
{
    if (ranks->current && !ranks->current->is_used)
        return ranks->current;

    uint32_t process =
        table_count(&ranks->all) < MAX_RANKS ? catalog_add_process(ranks->catalog) : NONE;
    struct chrome_rank *rank =
        process != NONE ? table_put(&ranks->all, &process, struct chrome_rank) : NULL;
    if (!rank)
        return NULL;

    rank->import.rank_source = RANK_MISSING;
    rank->gpu = -1;
    rank->collectives = (struct kineto_collectives){
        .catalog = ranks->catalog, .process = process, .sink = ranks->sink};
    return rank;
}

static void forget_pids(struct chrome_ranks *ranks)
{
    table_free(&ranks->pids);
    ranks->latest_pid = NULL;
    ranks->latest_host = NULL;
    ranks->seen_kinds = 0;
}

struct chrome_rank *chrome_ranks_start(struct chrome_ranks *ranks)
{
    struct chrome_rank *rank = add_rank(ranks);
    forget_pids(ranks);
    ranks->current = rank ? rank : ranks->current;
    return rank;
}

/* `rank` is the one to give the label to if none has it yet, or NULL for a new one. */
static struct chrome_rank *rank_labelled(struct chrome_ranks *ranks, struct rank_label label,
                                         struct chrome_rank *rank)
{
    const struct label_row *known = table_get(&ranks->labelled, &label.key);
    if (known)
        return known->rank;

    rank = rank ? rank : add_rank(ranks);
    struct label_row *row = rank ? table_put(&ranks->labelled, &label.key, struct label_row) : NULL;
    if (row) {
        row->rank = rank;
        rank->label = label;
        rank->is_used = true;
    }
    return rank;
}

void chrome_ranks_change(struct chrome_ranks *ranks, int64_t old_number, int64_t number)
{
    rank_labelled(ranks, chrome_label_numbered(old_number), ranks->current);
    struct chrome_rank *rank = rank_labelled(ranks, chrome_label_numbered(number), NULL);
    forget_pids(ranks);
    ranks->current = rank ? rank : ranks->current;
}

static struct pid_row *pid_of(struct chrome_ranks *ranks, const struct entry *entry)
{
    uint64_t key = chrome_process_key(entry);
    if (ranks->latest_pid && ranks->latest_pid->key == key)
        return ranks->latest_pid;

    uint32_t count = table_count(&ranks->pids);
    struct pid_row *pid = table_row(
        &ranks->pids, table_intern_within(&ranks->pids, &key, sizeof key, sizeof *pid, MAX_PIDS));
    if (table_count(&ranks->pids) > count)
        pid->label = chrome_label_in(entry->fields[FIELD_PID]);
    if (pid && !pid->label.key && !pid->rank)
        pid->label = chrome_survey_find(&ranks->survey, key)->label;
    return ranks->latest_pid = pid;
}

static void take_process_name(struct chrome_ranks *ranks, struct pid_row *pid,
                              const struct entry *entry)
{
    struct rank_label label = chrome_label_in_metadata(entry);
    if (!label.key || pid->label.key)
        return;

    if (!pid->rank)
        pid->label = label;
    else if (!pid->rank->label.key)
        rank_labelled(ranks, label, pid->rank);
}

/* A launcher starts a host's ranks in order, so the nth pid usually has the nth GPU. */
static struct chrome_rank *rank_for_new_gpu(const struct chrome_ranks *ranks, int64_t gpu)
{
    struct chrome_rank *lowest = NULL;
    int64_t first_pid = INT64_MAX;
    table_each (&ranks->all, struct chrome_rank, rank) {
        first_pid = MIN(first_pid, rank->host_pid);
        if (rank->gpu < 0 && (!lowest || rank->host_pid < lowest->host_pid))
            lowest = rank;
    }
    if (!lowest)
        return ranks->latest_host ? ranks->latest_host : ranks->current;

    table_each (&ranks->all, struct chrome_rank, rank)
        if (rank->gpu < 0 && rank->host_pid - first_pid == gpu)
            return rank;
    return lowest;
}

/* Where files were joined end to end, each rank's GPU may have the same pid. Its time then goes
 * back after a new rank's host has been seen. */
static struct chrome_rank *rank_of_gpu(struct chrome_ranks *ranks, struct pid_row *pid,
                                       const struct entry *entry)
{
    int64_t time_ns = pid->latest_ns;
    json_text_scaled(entry->fields[FIELD_START], 3, &time_ns);
    struct chrome_rank *host = ranks->latest_host;
    pid->is_shared |= pid->rank && host && host->gpu < 0 && time_ns < pid->latest_ns;
    pid->latest_ns = time_ns;
    if (pid->rank && !pid->is_shared && pid->rank->gpu >= 0)
        return pid->rank;

    int64_t gpu = chrome_gpu_of(entry);
    pid->rank = pid->is_shared && host ? host : rank_for_new_gpu(ranks, gpu);
    pid->rank->gpu = pid->rank->gpu < 0 ? gpu : pid->rank->gpu;
    return pid->rank;
}

/* Another process is another rank only in a trace with calls of a GPU's API. A front end that was
 * read before the survey showed it to be one is taken into the first rank. */
static void take_host_entry(struct chrome_ranks *ranks, struct pid_row *pid, enum entry_kind kind)
{
    const struct surveyed_process *own = chrome_survey_find(&ranks->survey, pid->key);
    const struct surveyed_process *latest =
        chrome_survey_find(&ranks->survey, ranks->latest_host ? ranks->latest_host->host_key : 0);
    bool is_first = !ranks->seen_kinds || latest->is_front_end;
    bool is_other =
        !is_first && ((ranks->seen_kinds & OF_CALL) || (own->launches && latest->launches) ||
                      (kind == OF_CALL && (pid->kinds & ranks->seen_kinds)));
    pid->kinds |= kind;
    if (is_first || is_other || kind == OF_CALL) {
        pid->rank = is_other ? add_rank(ranks) : ranks->current;
        pid->is_host = pid->rank;
    }
}

static struct chrome_rank *rank_by_pid(struct chrome_ranks *ranks, struct pid_row *pid,
                                       const struct entry *entry)
{
    if (pid->is_host && pid->rank->host_key == pid->key && (ranks->seen_kinds & OF_CALL))
        return ranks->latest_host = pid->rank;

    enum entry_kind kind = chrome_kind_of(entry);
    if (!pid->is_host && (kind & OF_HOST))
        take_host_entry(ranks, pid, kind);
    if (pid->is_host) {
        ranks->seen_kinds |= kind & OF_HOST;
        pid->rank->host_key = pid->key;
        pid->rank->host_pid = CLAMP(json_integer_or(entry->fields[FIELD_PID], 0), 0, INT32_MAX);
        return ranks->latest_host = pid->rank;
    }
    if (kind == OF_GPU)
        return rank_of_gpu(ranks, pid, entry);
    return pid->is_shared ? ranks->latest_host : pid->rank;
}

void chrome_ranks_select(struct chrome_ranks *ranks, const struct entry *entry)
{
    struct pid_row *pid = pid_of(ranks, entry);
    if (!pid)
        return;
    if (*entry->fields[FIELD_PHASE].bytes == 'M') {
        take_process_name(ranks, pid, entry);
        return;
    }

    /* A tool that puts the rank among the arguments does so in every entry. */
    struct rank_label label = ranks->arguments != ARGUMENTS_LACK_RANKS
                                  ? chrome_label_in_arguments(entry)
                                  : chrome_label_numbered(-1);
    if (ranks->arguments == ARGUMENTS_UNSEEN)
        ranks->arguments = label.key ? ARGUMENTS_HAVE_RANKS : ARGUMENTS_LACK_RANKS;
    label = pid->label.key ? pid->label : label;

    struct chrome_rank *rank =
        label.key ? rank_labelled(ranks, label, NULL) : rank_by_pid(ranks, pid, entry);
    if (label.key)
        pid->rank = rank;
    if (rank) {
        rank->is_used = true;
        ranks->current = rank;
    }
}

static int64_t number_in_label(const struct chrome_rank *rank)
{
    return rank->label.key ? rank->label.number : -1;
}

static int64_t number_of_gpu(const struct chrome_rank *rank)
{
    return rank->gpu;
}

static bool tells_apart(const struct chrome_ranks *ranks, int64_t (*of)(const struct chrome_rank *))
{
    struct table seen = {0};
    table_each (&ranks->all, const struct chrome_rank, rank) {
        int64_t number = of(rank);
        if (number >= 0)
            table_put(&seen, &number, int64_t);
    }

    bool does = table_count(&seen) == table_count(&ranks->all);
    table_free(&seen);
    return does;
}

void chrome_ranks_number(struct chrome_ranks *ranks, int64_t stated, const char *path)
{
    bool is_alone = table_count(&ranks->all) == 1;
    bool by_label = tells_apart(ranks, number_in_label);
    bool by_gpu = tells_apart(ranks, number_of_gpu);

    table_each (&ranks->all, struct chrome_rank, rank) {
        int64_t number = by_label ? rank->label.number : by_gpu ? rank->gpu : rank_number;
        enum rank_source source = by_label ? RANK_IN_LABEL : RANK_BY_PROCESS;
        if (is_alone && (stated >= 0 || !by_label)) {
            number = stated >= 0 ? stated : imports_rank_in_name(path);
            source = stated >= 0 ? RANK_IN_FILE : number >= 0 ? RANK_IN_NAME : RANK_MISSING;
        }

        rank->import.rank_source = source;
        catalog_process(ranks->catalog, rank->process)->rank = MAX(number, 0);
    }
}

void chrome_ranks_free(struct chrome_ranks *ranks)
{
    table_each (&ranks->all, struct chrome_rank, rank) {
        kineto_collectives_free(&rank->collectives);
        kineto_kernels_free(&rank->kernels);
    }
    table_free(&ranks->all);
    table_free(&ranks->labelled);
    chrome_survey_free(&ranks->survey);
    table_free(&ranks->pids);
}
