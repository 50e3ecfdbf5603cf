/* Finds the traces in a folder, chooses those of one run, and says what else is there. */
#include "job/folder.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/clock.h"
#include "base/io/file_kind.h"
#include "base/phrase.h"
#include "base/text.h"
#include "gtap/format.h"
#include "job/related.h"
#include "job/runs.h"

/* JAX's traces lie in plugins/profile/TIME/ under the folder that it was given. */
enum { OTHER_RUNS_NAMED = 3, MAX_DEPTH = 4 };

struct listing {
    char folder[PATH_MAX];
    const char *choice;    /* what follows the @, or NULL */
    struct vector entries; /* struct trace_file; those that are not chosen are skipped */
    size_t own_entries;    /* the first so many are not in GTAP_EARLIER_FOLDER */
    struct runs runs;
    struct buffer *notice;
};

static bool is_folder(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

size_t folder_length_in(const char *input)
{
    struct stat about;
    if (stat(input, &about) == 0)
        return S_ISDIR(about.st_mode) && strlen(input) < PATH_MAX ? strlen(input) : 0;

    char folder[PATH_MAX];
    const char *sign = strrchr(input, '@');
    if (!sign || strchr(sign, '/') || sign - input >= PATH_MAX)
        return 0;
    snprintf(folder, sizeof folder, "%.*s", (int)(sign - input), input);
    return is_folder(folder) ? strlen(folder) : 0;
}

static int looks_like_trace(const struct dirent *entry)
{
    static const char *const endings[] = {".gtap", ".gtap.gz", ".json", ".json.gz",
                                          ".chrome_trace"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(entry->d_name, endings[i]))
            return entry->d_name[0] != '.';
    return false;
}

uint64_t folder_hash_of(const char *input)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", (int)folder_length_in(input), input);
    DIR *folder = opendir(path);
    if (!folder)
        return 0;

    uint64_t hash = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (looks_like_trace(entry))
            hash += hash_bytes(entry->d_name, strlen(entry->d_name)) * (2 * entry->d_ino + 1);
    closedir(folder);
    return hash;
}

static bool add_entry(struct listing *listing, const char *folder, const char *name)
{
    struct trace_file entry = {.folder_length = strlen(listing->folder)};
    if (asprintf(&entry.path, "%s%s", folder, name) < 0)
        return false;
    bool is_file = !is_folder(entry.path);
    if (is_file && vector_append(&listing->entries, &entry))
        return true;
    free(entry.path);
    return !is_file;
}

/* `inner` is "", or a folder within the folder that need not be there. */
static gt_status scan(struct listing *listing, const char *inner)
{
    char folder[3 * PATH_MAX + 2];
    snprintf(folder, sizeof folder, "%s%s%s", listing->folder,
             text_ends_with(listing->folder, "/") ? "" : "/", inner);

    struct dirent **found;
    int count = scandir(folder, &found, looks_like_trace, versionsort);
    if (count < 0)
        return *inner ? GT_OK : FAIL(GT_ERROR_SYSTEM, "%s: %s", listing->folder, strerror(errno));

    bool added = true;
    for (int i = 0; i < count; i++) {
        added = added && add_entry(listing, folder, found[i]->d_name);
        free(found[i]);
    }
    free((void *)found);
    return added ? GT_OK : FAIL_NO_MEMORY();
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && strcmp(entry->d_name, GTAP_EARLIER_FOLDER) != 0 &&
           (entry->d_type == DT_DIR || entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN);
}

/* Drops the entries from `first` on that are not other tools' traces. */
static void keep_imports(struct listing *listing, size_t first)
{
    struct trace_file *entries = listing->entries.items;
    size_t kept = first;
    for (size_t i = first; i < listing->entries.count; i++) {
        if (related_peek(&entries[i])->tool)
            entries[kept++] = entries[i];
        else
            free(entries[i].path);
    }
    listing->entries.count = kept;
}

/* Adds other tools' traces from the folders within `inner`, which is "" or ends with a slash. */
static gt_status scan_subfolders(struct listing *listing, const char *inner, int depth)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", listing->folder, inner);
    struct dirent **found;
    int count = depth < MAX_DEPTH ? scandir(path, &found, is_visible, versionsort) : -1;
    if (count < 0)
        return GT_OK;

    gt_status status = GT_OK;
    for (int i = 0; i < count; i++) {
        size_t first = listing->entries.count;
        snprintf(path, sizeof path, "%s%s/", inner, found[i]->d_name);
        status = status == GT_OK ? scan(listing, path) : status;
        keep_imports(listing, first);
        status = status == GT_OK ? scan_subfolders(listing, path, depth + 1) : status;
        free(found[i]);
    }
    free((void *)found);
    return status;
}

static bool has_subfolders(const struct listing *listing)
{
    struct dirent **found;
    int count = scandir(listing->folder, &found, is_visible, NULL);
    for (int i = 0; i < count; i++)
        free(found[i]);
    if (count >= 0)
        free((void *)found);
    return count > 0;
}

/* Whether the entries are at most a front end's trace and other JSON, such as a model's settings.
 */
static bool has_no_rank(struct listing *listing)
{
    vector_each (&listing->entries, struct trace_file, entry)
        if (!strstr(entry->path + entry->folder_length, ".json") ||
            file_kind_of(entry->path) != FILE_OTHER ||
            (related_peek(entry)->tool && !related_lacks_gpu_work(entry)))
            return false;
    return true;
}

static struct trace_file *entry_at(const struct listing *listing, size_t number)
{
    return vector_at(&listing->entries, struct trace_file, number);
}

static void say(struct listing *listing, const char *text)
{
    buffer_append(listing->notice, text, strlen(text));
}

/* Takes out the files that would be counted twice: copies, and exports that lie beside their
 * originals. A file of no known run is read with any run, so that its reader can complain. */
static void drop_all_but_originals(struct listing *listing)
{
    bool has_originals = false;
    vector_each (&listing->runs.all, const struct run, run)
        has_originals |= run->origin > RUN_EXPORTED;

    struct table processes = {0};
    size_t kept = 0;
    vector_each (&listing->runs.all, struct run, run) {
        size_t number = *vector_at(&run->files, size_t, 0);
        bool is_copy = run->process && table_get(&processes, &run->process);
        bool is_export = run->origin == RUN_EXPORTED && has_originals;
        if (is_copy || is_export) {
            say(listing, entry_at(listing, number)->path);
            say(listing, is_copy ? " is a copy of another trace there, and is left out\n"
                                 : " is an export, and is left out\n");
        }

        table_put(&processes, &run->process, const char *);
        entry_at(listing, number)->is_skipped =
            run->origin != RUN_UNKNOWN || number >= listing->own_entries;
        if (is_copy || is_export || run->origin == RUN_UNKNOWN)
            run_free(run);
        else
            *vector_at(&listing->runs.all, struct run, kept++) = *run;
    }
    listing->runs.all.count = kept;
    table_free(&processes);
}

static struct phrase describe(const struct run *run)
{
    char when[32] = "";
    struct tm parts;
    if (localtime_r(&(time_t){run->began_ns / NS_PER_S}, &parts))
        strftime(when, sizeof when, "%Y-%m-%d %H:%M:%S", &parts);
    return phrase_of("%zu trace%s from %s", run->files.count, plural(run->files.count), when);
}

static void tell_of_other_runs(struct listing *listing)
{
    const struct run *runs = listing->runs.all.items;
    size_t count = listing->runs.all.count;
    say(listing, listing->folder);
    say(listing, phrase_of(" holds %zu runs. This is the latest (%s). For another, name ", count,
                           describe(&runs[count - 1]).text)
                     .text);

    for (size_t number = count - 1; number > 0 && count - number <= OTHER_RUNS_NAMED; number--) {
        say(listing, listing->folder);
        say(listing, phrase_of("@%zu (%s), ", number, describe(&runs[number - 1]).text).text);
    }
    say(listing, count - 1 > OTHER_RUNS_NAMED ? "and so on, or " : "or ");
    say(listing, listing->folder);
    say(listing, "@all\n");
}

static gt_status choose(struct listing *listing)
{
    size_t count = listing->runs.all.count;
    uint64_t wanted = count;
    bool wants_all = !text_compare(listing->choice, "all");
    if (listing->choice && !wants_all &&
        !(text_to_whole(listing->choice, &wanted) && wanted >= 1 && wanted <= count))
        return FAIL(GT_ERROR_INVALID_ARGUMENT,
                    "%s holds %zu run%s, numbered from 1: after the @, expected such a number or "
                    "\"all\", but there is \"%s\"",
                    listing->folder, count, plural(count), listing->choice);

    for (size_t number = 0; wanted < count && number < listing->own_entries; number++)
        entry_at(listing, number)->is_skipped = true;
    for (size_t i = 0; i < count; i++)
        vector_each (&vector_at(&listing->runs.all, struct run, i)->files, const size_t, number)
            entry_at(listing, *number)->is_skipped = !wants_all && i + 1 != wanted;

    if (!listing->choice && count > 1)
        tell_of_other_runs(listing);
    return GT_OK;
}

static gt_status find_runs(struct listing *listing)
{
    gt_status status = scan(listing, "");
    if (status == GT_OK && has_subfolders(listing) && has_no_rank(listing))
        status = scan_subfolders(listing, "", 0);
    listing->own_entries = listing->entries.count;
    if (status == GT_OK && (listing->own_entries || listing->choice))
        status = scan(listing, GTAP_EARLIER_FOLDER "/");

    /* A lone file need not be looked into. */
    if (status == GT_OK && listing->entries.count == 1 && !listing->choice)
        return GT_OK;

    vector_each (&listing->entries, struct trace_file, entry)
        related_peek(entry);
    related_leave_out(&listing->entries, true, listing->notice);
    for (size_t number = 0; status == GT_OK && number < listing->entries.count; number++)
        if (!entry_at(listing, number)->is_skipped &&
            !runs_add_file(&listing->runs, entry_at(listing, number), number))
            status = FAIL_NO_MEMORY();
    if (status != GT_OK)
        return status;

    drop_all_but_originals(listing);
    return runs_join(&listing->runs);
}

gt_status folder_list(const char *input, struct vector *files, struct buffer *notice)
{
    size_t length = folder_length_in(input);
    struct listing listing = {.choice = input[length] ? input + length + 1 : NULL,
                              .notice = notice};
    snprintf(listing.folder, sizeof listing.folder, "%.*s", (int)length, input);

    gt_status status = find_runs(&listing);
    if (status == GT_OK)
        status = choose(&listing);

    vector_each (&listing.entries, struct trace_file, entry) {
        bool is_wanted = status == GT_OK && !entry->is_skipped;
        if (is_wanted && vector_append(files, entry))
            continue;
        status = is_wanted ? FAIL_NO_MEMORY() : status;
        free(entry->path);
    }
    vector_free(&listing.entries);
    runs_free(&listing.runs);
    return status;
}
