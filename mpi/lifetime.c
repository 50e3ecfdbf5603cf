/* Starts the trace in MPI_Init, and ends it in MPI_Finalize. */
#include <gputap/gputap.h>
#include <mpi.h>

#include "clocks.h"
#include "communicator.h"
#include "roll_call.h"

static bool tracing;
static bool is_alone; /* atomic */

/* This is a copy of MPI_COMM_WORLD, so that the program cannot receive our messages. */
static MPI_Comm private_world = MPI_COMM_NULL;

/* The library that `gputap run` preloads calls this before it forwards a call. The rank then takes
 * no part in the roll call, and the clocks are aligned afterwards from the job's collectives. */
void gt_private_mpi_work_alone(void);
void gt_private_mpi_work_alone(void)
{
    __atomic_store_n(&is_alone, true, __ATOMIC_RELAXED);
}

/* MPI_Finalize starts by deleting MPI_COMM_SELF's attributes, the oldest last. So this runs after
 * the program's own such callbacks, for which another rank may be waiting. */
static int at_finalize(MPI_Comm self, int key, void *value, void *context)
{
    (void)self, (void)key, (void)value, (void)context;

    communicators_stop();
    if (private_world != MPI_COMM_NULL) {
        clocks_align(private_world);
        PMPI_Comm_free(&private_world);
    }
    return MPI_SUCCESS;
}

/* Ranks may have different settings, so what they exchange must not depend on any setting. */
static void start_aligning(void)
{
    if (PMPI_Comm_dup(MPI_COMM_WORLD, &private_world) != MPI_SUCCESS)
        return;
    PMPI_Comm_set_errhandler(private_world, MPI_ERRORS_RETURN);
    clocks_align(private_world);
    roll_call_end();
}

static void watch_finalize(void)
{
    int key;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    PMPI_Comm_free_keyval(&key);
}

static int started(int result)
{
    if (result != MPI_SUCCESS)
        return result;

    /* This comes first, since opening a trace can take a rank long enough to seem absent. */
    bool aligns = !__atomic_load_n(&is_alone, __ATOMIC_RELAXED) && roll_call_finds_all();

    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    struct gt_config config = {
        .size = sizeof config, .trace = "gputap-mpi/rank-%r.gtap", .rank = GT_INDEX(rank)};
    tracing = gt_init(&config) == GT_OK;

    if (aligns)
        start_aligning();
    watch_finalize();
    communicators_start();
    return result;
}

int MPI_Init(int *argc, char ***argv)
{
    return started(PMPI_Init(argc, argv));
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return started(PMPI_Init_thread(argc, argv, required, provided));
}

int MPI_Finalize(void)
{
    int result = PMPI_Finalize();
    if (tracing)
        gt_shutdown();
    tracing = false;
    return result;
}
