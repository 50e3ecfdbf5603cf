/* Finds the traces of a run that has ended, and prints a summary and the command for a report. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/read_options.h"
#include "cli/run/run.h"
#include "gtap/output.h"
#include "report/report.h"

/* Larger traces get no summary, since reading them would keep the job waiting. */
enum { MAX_BYTES = 64 << 20 };

/* Turns a path pattern into a glob, which also matches the names taken when a path is in use. */
static void make_glob(const char *pattern, struct buffer *out)
{
    const char *end = pattern + strlen(pattern);
    end -= text_ends_with(pattern, ".gtap") ? strlen(".gtap") : 0;

    for (const char *next = pattern; next < end; next++) {
        bool varies = next[0] == '%' && next[1] != '%';
        next += next[0] == '%';
        buffer_append(out, "\\", !varies && strchr("*?[\\", *next));
        buffer_append(out, varies ? "*" : next, 1);
    }
    buffer_append(out, "*", 1);
    buffer_terminate(out);
}

static const char *relative_path(const char *path)
{
    char folder[PATH_MAX];
    size_t length = getcwd(folder, sizeof folder) ? strlen(folder) : 0;
    return length && !strncmp(path, folder, length) && path[length] == '/' ? path + length + 1
                                                                           : path;
}

/* Prints one argument of a command, quoted for the shell if need be. */
static void write_word(const char *word, size_t length)
{
    char copy[PATH_MAX];
    char visible[2 * PATH_MAX];
    snprintf(copy, sizeof copy, "%.*s", (int)length, word);
    text_for_terminal(visible, sizeof visible, copy);

    bool quoted = strpbrk(visible, " \t\"'$&();<>\\`|*?[#~!");
    fputs(quoted ? " '" : " ", stderr);
    for (const char *next = visible; *next; next++)
        fputs(*next == '\'' ? "'\\''" : (char[]){*next, '\0'}, stderr);
    fputs(quoted ? "'" : "", stderr);
}

/* Prints the `gputap report` command. It names a folder of ranks, whose latest run this is. */
static void write_command(const char *pattern, const struct vector *paths, bool other_ranks_running)
{
    const char *first = relative_path(*vector_at(paths, char *, 0));
    const char *slash = strrchr(first, '/');
    fputs("  gputap report", stderr);

    if (slash && text_ends_with(pattern, RUN_FILE_IN_FOLDER) &&
        strchr(pattern, '%') > strrchr(pattern, '/')) {
        write_word(first, (size_t)(slash - first));
    } else {
        vector_each (paths, char *, path)
            write_word(relative_path(*path), strlen(relative_path(*path)));
        fputs(other_ranks_running ? " ..." : "", stderr);
    }
    fputc('\n', stderr);
}

static void write_figures(const struct vector *paths)
{
    gt_snapshot *snapshot;
    struct job_request request = request_of(paths->items, (int)paths->count);
    thresholds_parse_variable(&request.thresholds);
    if (job_analyse(&request, &snapshot) != GT_OK) {
        cli_failed();
        return;
    }
    report_write_summary(snapshot, stderr);
    gt_snapshot_free(snapshot);
}

void run_summary(const char *pattern, const char *run, bool other_ranks_running)
{
    struct buffer wildcard = {0};
    glob_t found = {0};
    make_glob(pattern, &wildcard);
    glob(buffer_text(&wildcard), 0, NULL, &found);

    struct vector paths = {0};
    uint64_t bytes = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat about;
        bool is_ours = stat(found.gl_pathv[i], &about) == 0 && S_ISREG(about.st_mode) &&
                       gtap_path_is_of_run(found.gl_pathv[i], run);
        if (is_ours && vector_append(&paths, &found.gl_pathv[i]))
            bytes += (uint64_t)about.st_size;
    }

    if (paths.count == 0) {
        log_warning(
            "no trace was recorded: it takes a use of CUDA, HIP, NVTX, NCCL, MPI or gputap, and a "
            "path that can be written");
    } else {
        if (!other_ranks_running && bytes <= MAX_BYTES)
            write_figures(&paths);
        if (other_ranks_running)
            log_warning("rank 0 has ended. Once all have, see the report with:");
        else
            log_warning("recorded %s in %zu trace%s. See the report with:",
                        text_of_bytes((double)bytes).text, paths.count, plural(paths.count));
        write_command(pattern, &paths, other_ranks_running);
    }

    vector_free(&paths);
    globfree(&found);
    buffer_free(&wildcard);
}
