/* Takes a roll call through MPI's name service. A collective would wait for ever for a rank that
 * lacks this library, and a message could end up in one of that rank's own receives.
 *
 * Rank 0 publishes that it is here. A rank that sees that in time answers, and is then bound to
 * wait for rank 0's verdict, which is "all" only if every rank has answered. So a rank that is
 * merely slow can turn the verdict to "some", but the ranks never disagree. */
#include "roll_call.h"

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    ABSENT_AFTER_MS = 3000,
    LONGEST_CALL_MS = 60000,
    VERDICT_TIMEOUT_MS = 2 * LONGEST_CALL_MS, /* in case the name service fails part way */
    NAME_BYTES = 320,
    VERDICT = -1 /* in place of a rank */
};

static const char HERE[] = "here";
static const char ALL[] = "all";
static const char SOME[] = "some";

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

/* Several jobs can share one name service. */
static const char *name_of(int rank, char name[NAME_BYTES])
{
    const char *job = getenv("PMIX_NAMESPACE");
    snprintf(name, NAME_BYTES, "gputap.%d.%.256s", rank, job ? job : "");
    return name;
}

static bool publish(int rank, const char *word)
{
    char name[NAME_BYTES];
    return PMPI_Publish_name(name_of(rank, name), MPI_INFO_NULL, word) == MPI_SUCCESS;
}

/* Waits for the name to be published, and returns whether it then holds `word`. The pauses grow, so
 * that many ranks do not swamp the service. */
static bool look_up(int rank, const char *word, int64_t timeout_ms)
{
    char name[NAME_BYTES];
    char found[MPI_MAX_PORT_NAME] = "";
    int64_t start_ms = now_ms();
    for (;;) {
        int error_class = MPI_SUCCESS;
        PMPI_Error_class(PMPI_Lookup_name(name_of(rank, name), MPI_INFO_NULL, found), &error_class);
        if (error_class == MPI_SUCCESS)
            return strcmp(found, word) == 0;

        int64_t waited_ms = now_ms() - start_ms;
        bool has_no_service = error_class != MPI_ERR_NAME && rank != VERDICT;
        if (has_no_service || waited_ms >= timeout_ms)
            return false;
        int64_t pause_ms = waited_ms < 1000 ? 1 + waited_ms / 4 : 250;
        nanosleep(&(struct timespec){.tv_nsec = pause_ms * 1000000}, NULL);
    }
}

static bool call_the_roll(int ranks)
{
    int64_t until_ms = now_ms() + LONGEST_CALL_MS;
    if (!publish(0, HERE))
        return false;

    bool are_all_here = true;
    for (int rank = 1; are_all_here && rank < ranks; rank++)
        are_all_here = look_up(rank, HERE, ABSENT_AFTER_MS) && now_ms() < until_ms;
    return publish(VERDICT, are_all_here ? ALL : SOME) && are_all_here;
}

static bool answer(int rank)
{
    return look_up(0, HERE, ABSENT_AFTER_MS) && publish(rank, HERE) &&
           look_up(VERDICT, ALL, VERDICT_TIMEOUT_MS);
}

static void withdraw(int rank)
{
    char name[NAME_BYTES];
    PMPI_Unpublish_name(name_of(rank, name), MPI_INFO_NULL, HERE);
    if (rank == 0)
        PMPI_Unpublish_name(name_of(VERDICT, name), MPI_INFO_NULL, ALL);
}

/* The name service's errors go to one of these communicators, depending on MPI's version. */
struct handlers {
    MPI_Errhandler world;
    MPI_Errhandler self;
};

static struct handlers have_errors_returned(void)
{
    struct handlers before;
    PMPI_Comm_get_errhandler(MPI_COMM_WORLD, &before.world);
    PMPI_Comm_get_errhandler(MPI_COMM_SELF, &before.self);
    PMPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    PMPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    return before;
}

static void restore(struct handlers *before)
{
    PMPI_Comm_set_errhandler(MPI_COMM_WORLD, before->world);
    PMPI_Comm_set_errhandler(MPI_COMM_SELF, before->self);
    PMPI_Errhandler_free(&before->world);
    PMPI_Errhandler_free(&before->self);
}

/* A spawned job takes no roll call, since it may see its parent's names. */
bool roll_call_finds_all(void)
{
    int rank, ranks;
    MPI_Comm parent;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
    PMPI_Comm_get_parent(&parent);
    if (ranks == 1 || parent != MPI_COMM_NULL)
        return ranks == 1;

    struct handlers before = have_errors_returned();
    bool are_all_here = rank == 0 ? call_the_roll(ranks) : answer(rank);
    restore(&before);
    return are_all_here;
}

void roll_call_end(void)
{
    int rank, ranks;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks == 1)
        return;

    struct handlers before = have_errors_returned();
    withdraw(rank);
    restore(&before);
}
