/* Runs the set-up checks in parallel, each in a child, so that a crash fails only its own check. */
#include "cli/setup/checks.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/library.h"
#include "base/clock.h"
#include "base/io/text_table.h"
#include "base/phrase.h"
#include "report/report.h"

static const struct {
    const char *name;
    probe *run;
} probes[] = {
    {"files", probe_files}, {"cuda", probe_cuda}, {"cupti", probe_cupti},   {"hip", probe_hip},
    {"nccl", probe_nccl},   {"rccl", probe_rccl}, {"plugin", probe_plugin}, {"mpi", probe_mpi},
    {"clock", probe_clock}, {"ntp", probe_ntp},
};

static const char *const outcome_words[OUTCOMES] = {"ok", "absent", "warning", "failed"};

static const char BROKEN[] = "The library or its driver is broken, and a job would meet the same. "
                             "Look at LD_LIBRARY_PATH and dmesg, and reinstall it.";

/* A child writes its result here, in shared memory. */
struct answer {
    struct check check;
    bool is_complete; /* atomic */
};

void check_set(struct check *check, enum outcome outcome, const char *remedy, const char *detail,
               ...)
{
    FORMAT_INTO(check->detail, detail);

    check->outcome = outcome;
    snprintf(check->remedy, sizeof check->remedy, "%s", remedy ? remedy : "");
}

bool check_is_not_installed(const char *error, const char *stem)
{
    const char *name = strstr(error, stem);
    const char *reason = name ? strchr(name, ':') : NULL;
    static const char absent[] = ": cannot open shared object file: No such file";
    return reason && strncmp(reason, absent, strlen(absent)) == 0;
}

const char *check_find(void *library, const char *name, void *pointer)
{
    void *address = library_find(library, name, pointer);
    Dl_info from;
    return address && dladdr(address, &from) ? from.dli_fname : NULL;
}

/* The child keeps none of our streams: a library's output would spoil the JSON, and a child that is
 * stuck in a driver would hold a pipe open. */
static _Noreturn void run_in_child(probe *run, struct answer *answer)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    int nothing = open("/dev/null", O_RDWR);
    for (int stream = 0; nothing >= 0 && stream <= STDERR_FILENO; stream++)
        dup2(nothing, stream);
    setenv("GPUTAP_ENABLE", "0", true);

    run(&answer->check);
    __atomic_store_n(&answer->is_complete, true, __ATOMIC_RELEASE);
    _exit(EXIT_SUCCESS);
}

/* A child that times out is killed but not waited for, since inside a driver it may never end. */
static struct check await_child(pid_t child, const struct answer *answer, int64_t until_ns)
{
    int status = 0;
    pid_t ended = 0;
    while (child > 0 && (ended = waitpid(child, &status, WNOHANG)) == 0 &&
           clock_now_ns() < until_ns)
        clock_sleep_ns(2 * NS_PER_MS);
    if (child > 0 && ended == 0) {
        kill(-child, SIGKILL);
        kill(child, SIGKILL);
    }

    struct check check;
    if (__atomic_load_n(&answer->is_complete, __ATOMIC_ACQUIRE))
        check = answer->check;
    else if (child < 0)
        check_set(&check, CHECK_FAILED, "Raise the limit on processes, or free some memory.",
                  "No process could be started for the check.");
    else if (ended == 0)
        check_set(&check, CHECK_FAILED,
                  "If the machine is only slow, raise --timeout. Otherwise the driver or a file "
                  "system is stuck: look at dmesg.",
                  "The check did not answer in time.");
    else if (WIFSIGNALED(status))
        check_set(&check, CHECK_FAILED, BROKEN, "The check crashed: %s.",
                  strsignal(WTERMSIG(status)));
    else
        check_set(&check, CHECK_FAILED, BROKEN, "A library ended the check, with status %d.",
                  WEXITSTATUS(status));
    return check;
}

static void write_json(const struct check *checks, bool passed)
{
    struct json_writer *json = &(struct json_writer){.out = stdout};
    json_open(json, NULL, '{');
    json_int(json, "schema", 1);
    json_bool(json, "healthy", passed);
    json_open(json, "checks", '[');
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        json_open(json, NULL, '{');
        json_string(json, "name", probes[i].name);
        json_string(json, "status", outcome_words[checks[i].outcome]);
        json_string(json, "detail", checks[i].detail);
        json_string(json, "remedy", *checks[i].remedy ? checks[i].remedy : NULL);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void write_text(const struct check *checks)
{
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        printf("%s: %s\n", probes[i].name, outcome_words[checks[i].outcome]);
        text_paragraph(stdout, 4, checks[i].detail);
        if (*checks[i].remedy)
            text_paragraph(stdout, 4, checks[i].remedy);
    }
}

gt_status checks_run(int64_t timeout_ns, bool json, bool *passed)
{
    size_t size = COUNT_OF(probes) * sizeof(struct answer);
    struct answer *answers =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (answers == MAP_FAILED)
        return FAIL_NO_MEMORY();

    signal(SIGCHLD, SIG_DFL);
    pid_t children[COUNT_OF(probes)];
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        children[i] = fork();
        if (children[i] == 0)
            run_in_child(probes[i].run, &answers[i]);
    }

    struct check checks[COUNT_OF(probes)];
    int64_t until_ns = clock_now_ns() + timeout_ns;
    *passed = true;
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        checks[i] = await_child(children[i], &answers[i], until_ns);
        *passed &= checks[i].outcome != CHECK_FAILED;
    }
    munmap(answers, size);

    if (json)
        write_json(checks, *passed);
    else
        write_text(checks);
    return report_finish(stdout);
}
