/* The process group's health, with real processes for its ranks. This one is rank 0. */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/health.h"
#include "system/file.h"

struct rank {
    pid_t pid;
    int orders;
    int answers;
};

static gt_status begin_trace(const char *name, int rank, const char *run)
{
    return gt_init(CONFIG(.trace = in_folder(name), .rank = GT_INDEX((unsigned)rank), .run = run));
}

/* The last test's detached threads may still be ending, and ThreadSanitizer lets no child of a
 * process with threads start its own. */
static bool has_gputap_threads(void)
{
    glob_t threads;
    assert_int_equal(glob("/proc/self/task/*", 0, NULL, &threads), 0);
    struct buffer space = {0};
    bool any = false;
    for (size_t i = 0; i < threads.gl_pathc; i++)
        any |= strstr(system_file_text(&space, threads.gl_pathv[i], "comm"), "gputap-") != NULL;
    buffer_free(&space);
    globfree(&threads);
    return any;
}

/* Forked before this process has threads. Its first order starts its trace, and the next ends it.
 */
static struct rank fork_rank(const char *name, int rank, const char *run)
{
    for (int waits = 0; waits < 5000 && has_gputap_threads(); waits++)
        clock_sleep_ns(NS_PER_MS);

    int orders[2] = {0};
    int answers[2] = {0};
    assert_int_equal(pipe(orders), 0);
    assert_int_equal(pipe(answers), 0);
    pid_t pid = fork();
    assert_true(pid >= 0);
    if (pid == 0) {
        char byte;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(read(orders[0], &byte, 1) != 1 || begin_trace(name, rank, run) != GT_OK ||
              write(answers[1], &byte, 1) != 1 || read(orders[0], &byte, 1) != 1 ||
              gt_shutdown() != GT_OK);
    }

    close(orders[0]);
    close(answers[1]);
    return (struct rank){pid, orders[1], answers[0]};
}

static void start(struct rank rank)
{
    char byte = 0;
    assert_true(write(rank.orders, &byte, 1) == 1 && read(rank.answers, &byte, 1) == 1);
}

static void finish(struct rank rank)
{
    int status;
    assert_int_equal(write(rank.orders, "", 1), 1);
    assert_int_equal(waitpid(rank.pid, &status, 0), rank.pid);
    assert_int_equal(status, 0);
}

static void send_signal(struct rank rank, int signal)
{
    kill(rank.pid, signal);
    assert_int_equal(waitpid(rank.pid, NULL, WUNTRACED), rank.pid);
}

static void stamp(const char *name, int64_t seconds_from_now)
{
    struct timespec when =
        clock_timespec(clock_read_ns(CLOCK_REALTIME) + seconds_from_now * NS_PER_S);
    assert_int_equal(utimensat(AT_FDCWD, in_folder(name), (struct timespec[]){when, when}, 0), 0);
}

static const struct gt_group_state *group(void)
{
    return &gt_health_state(latest_health, 0)->group;
}

TEST(a_killed_rank_fails_and_a_finished_one_does_not)
{
    setenv("WORLD_SIZE", "4", true);
    struct rank ranks[] = {fork_rank("1.gtap", 1, NULL), fork_rank("2.gtap", 2, NULL),
                           fork_rank("3.gtap", 3, NULL)};
    assert_ok(begin_trace("0.gtap", 0, NULL));
    assert_contains(diagnose("process_group")->message, "3 of 4 have no trace");

    for (int i = 0; i < 3; i++)
        start(ranks[i]);
    assert_passes(diagnose("process_group"));
    assert_int_equal(group()->active, 4);

    finish(ranks[0]);
    assert_passes(diagnose("process_group"));
    assert_int_equal(group()->finished.count, 1);
    PRINT(gt_snapshot_write_text, look());
    assert_null(strstr(latest_text, "process_group"));

    send_signal(ranks[1], SIGKILL);
    assert_fails(diagnose("process_group"), GT_LEVEL_CRITICAL,
                 "1 of 4 ranks died or stopped: rank 2.");
    PRINT(gt_health_write_json, latest_health);
    assert_contains(latest_text, "\"size\": 4, \"active\": 2, \"finished\": 1, \"finished_ranks\": "
                                 "[1], \"failed\": 1, \"failed_ranks\": [2], \"missing\": 0");
    PRINT(gt_snapshot_write_text, look());
    assert_contains(latest_text, "Failing diagnostics\n  process_group (critical)\n     1 of 4");
    finish(ranks[2]);
}

/* A stopped process keeps its lock. */
TEST(a_silent_rank_fails_at_the_timeout)
{
    struct rank ranks[] = {fork_rank("0.gtap", 0, NULL), fork_rank("1.gtap", 1, NULL)};
    for (int i = 0; i < 2; i++) {
        start(ranks[i]);
        send_signal(ranks[i], SIGSTOP);
    }

    char own[PATH_MAX];
    snprintf(own, sizeof own, "%s", in_folder("0.gtap"));
    struct heartbeats heartbeats = {own, 0, 60 * NS_PER_S};
    struct gt_group_state seen = {.size = 2};
    stamp("1.gtap", 0);
    stamp("0.gtap", 50);
    heartbeats_check(&heartbeats, &seen);
    assert_int_equal(seen.active, 2);

    stamp("0.gtap", 61);
    heartbeats_check(&heartbeats, &seen);
    assert_int_equal(seen.failed.count, 1);
    assert_int_equal(seen.failed.ranks[0], 1);
    for (int i = 0; i < 2; i++)
        send_signal(ranks[i], SIGKILL);
}

TEST(other_runs_and_other_files_do_not_mislead)
{
    setenv("WORLD_SIZE", "4", true);
    struct rank earlier = fork_rank("earlier.gtap", 1, NULL);
    struct rank other_run = fork_rank("other.gtap", 2, "other");
    struct rank first_try = fork_rank("3.gtap", 3, NULL);
    struct rank second_try = fork_rank("3-again.gtap", 3, NULL);
    start(earlier);
    send_signal(earlier, SIGKILL);
    stamp("earlier.gtap", -1);

    assert_ok(begin_trace("0.gtap", 0, NULL));
    start(other_run);
    send_signal(other_run, SIGKILL);
    start(first_try);
    send_signal(first_try, SIGKILL);
    start(second_try);
    put("empty.gtap", "");
    put("text.gtap", "This is no trace, though it is long enough to have a header and a chunk.");
    assert_int_equal(mkfifo(in_folder("pipe.gtap"), 0600), 0);

    assert_passes(diagnose("process_group"));
    assert_int_equal(group()->active, 2);
    assert_int_equal(group()->missing.count, 2);
    finish(second_try);
}

/* This runs last, since a trace under `gputap run` lasts as long as its process. */
TEST(ranks_that_each_have_their_own_gputap_run_are_one_job)
{
    setenv("WORLD_SIZE", "2", true);
    struct rank other = fork_rank("1.gtap", 1, "second");
    assert_ok(begin_trace("0.gtap", 0, "first"));
    start(other);

    assert_passes(diagnose("process_group"));
    assert_int_equal(group()->active, 2);
    finish(other);
}

TEST(few_ranks_of_a_large_group_watch_unasked)
{
    int watchers = 0;
    for (int rank = 0; rank < 1024; rank++)
        watchers += heartbeats_is_watcher(rank, 1024);
    assert_int_equal(watchers, 4);

    setenv("WORLD_SIZE", "1024", true);
    assert_ok(begin_trace("5.gtap", 5, NULL));
    tick_at(clock_now_ns() + NS_PER_S);
    tick_at(clock_now_ns() + 60 * NS_PER_S);
    assert_false(gt_health_find(health(0), "process_group")->measured);
    assert_near(datum(diagnose("process_group"), "missing"), 1023, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HEALTH_TEST(a_killed_rank_fails_and_a_finished_one_does_not),
        HEALTH_TEST(a_silent_rank_fails_at_the_timeout),
        HEALTH_TEST(other_runs_and_other_files_do_not_mislead),
        HEALTH_TEST(few_ranks_of_a_large_group_watch_unasked),
        HEALTH_TEST(ranks_that_each_have_their_own_gputap_run_are_one_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
