/* Reads this process's rank, host and job from its environment, and expands them in paths. */
#include "runtime/identity.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/phrase.h"

/* The innermost launcher comes first: torchrun may run under mpirun, and either under srun. */
static const char *const rank_variables[] = {"RANK",     "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                             "PMI_RANK", "MV2_COMM_WORLD_RANK",  "SLURM_PROCID"};

static const char *const size_variables[] = {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                             "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"};

static const char *const job_variables[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID",
                                            "TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE"};

/* Other tools own these variables, so one that does not hold a number is skipped silently. */
static int64_t first_number(const char *const *variables, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *text = getenv(variables[i]);
        char *end;
        long number = text ? strtol(text, &end, 10) : -1;
        if (number >= 0 && number <= INT32_MAX && end != text && !*end)
            return number;
    }
    return 0;
}

int64_t identity_launcher_rank(void)
{
    return first_number(rank_variables, COUNT_OF(rank_variables));
}

int64_t identity_launcher_ranks(void)
{
    return first_number(size_variables, COUNT_OF(size_variables));
}

static const char *variable(const char *name)
{
    return text_or_empty(getenv(name));
}

/* Returns the innermost launcher's id for the job, or "". It must be the same on every host, which
 * torchrun's count of restarts and its master's address need not be. */
static struct phrase launcher_id(void)
{
    if (*variable("TORCHELASTIC_RUN_ID"))
        return phrase_of("torchrun %.100s %.8s", variable("TORCHELASTIC_RUN_ID"),
                         variable("MASTER_PORT"));
    if (*variable("PMIX_NAMESPACE") && identity_launcher_ranks() > 1)
        return phrase_of("pmix %.200s", variable("PMIX_NAMESPACE"));
    if (first_number((const char *[]){"SLURM_STEP_NUM_TASKS"}, 1) > 1)
        return phrase_of("slurm %.32s %.32s %.32s", variable("SLURM_JOB_ID"),
                         variable("SLURM_STEP_ID"), variable("SLURM_RESTART_COUNT"));
    return (struct phrase){""};
}

bool identity_may_replace(const char *pattern)
{
    for (const char *sign = pattern; (sign = strchr(sign, '%')); sign += 2)
        if (sign[1] != '%')
            return false;
    return !first_number((const char *[]){"TORCHELASTIC_RESTART_COUNT"}, 1) &&
           !first_number((const char *[]){"SLURM_RESTART_COUNT"}, 1);
}

void identity_fill(struct process *process, struct catalog *catalog, int64_t rank)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);

    process->rank = rank;
    process->pid = getpid();
    process->host = text_intern(&catalog->names, host);
    process->program = text_intern(&catalog->names, program_invocation_short_name);
    process->epoch_offset_ns = MAX(clock_read_ns(CLOCK_REALTIME) - clock_now_ns(), 0);

    struct phrase launcher = launcher_id();
    process->start = (struct process_start){
        .began_ns = clock_now_ns() + process->epoch_offset_ns,
        .ranks = (uint64_t)identity_launcher_ranks(),
        .launcher = *launcher.text ? text_intern(&catalog->names, launcher.text) : NULL,
    };

    for (size_t i = 0; i < COUNT_OF(job_variables) && !process->job; i++)
        process->job = text_intern(&catalog->names, getenv(job_variables[i]));
}

gt_status identity_expand(const struct process *process, const char *pattern, const char *label,
                          struct buffer *path)
{
    for (const char *next = pattern; *next; next++) {
        char part[HOST_NAME_MAX + 1] = {*next};
        if (*next == '%') {
            next++;
            if (*next == 'p' || *next == 'r')
                snprintf(part, sizeof part, "%" PRId64,
                         *next == 'p' ? process->pid : process->rank);
            else if (*next == 'h')
                snprintf(part, sizeof part, "%s", text_or_empty(process->host));
            else if (*next != '%')
                return FAIL(GT_ERROR_INVALID_ARGUMENT,
                            "%s is \"%s\": expected p, r, h or %% after each %%", label, pattern);
        }
        buffer_append(path, part, strlen(part));
    }

    buffer_terminate(path);
    return path->failed ? FAIL_NO_MEMORY() : GT_OK;
}
