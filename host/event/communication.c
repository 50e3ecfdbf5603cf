/* The names of communication kernels and operators, and how a name is compared with them. */
#include "event/communication.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "event/operation.h"
#include "event/words.h"

enum { STEM_BYTES = 512, PATTERN_BYTES = 256 };

/* A name has the function of the first row whose `scope` is in its namespaces or its own name, and
 * whose `own` is in its own name. With no function, the row is of work that is local to one GPU. */
struct known_name {
    const char *scope;
    const char *own;
    const char *function;
};

/* Inductor names a fused kernel after the operators around it, collectives included. A kernel that
 * fuses a collective with a matrix product overlaps the two itself, so it counts as compute. */
static const struct known_name local_kernels[] = {
    {"atnative", "", NULL},
    {"", "tritonpoi", NULL},
    {"", "tritonred", NULL},
    {"", "tritonper", NULL},
    {"", "tritontem", NULL},
    {"", "tritonfor", NULL},
    {"", "gemm", NULL},
    {"", "matmul", NULL},
    {"", "blockallreduce", NULL},
    {"", "warpallreduce", NULL},
    {"", "lamportinitialize", NULL},
    {"", "moea2aprepare", NULL},
    {"", "moea2asanitize", NULL},
    {"", "lowprecisionpreprocess", NULL},
    {"", "lowprecisionhierpreprocess", NULL},
    {"", "localdeviceload", NULL},
};

static const struct known_name kernels[] = {
    /* DeepEP. Its notifying kernels are where ranks wait for one another. */
    {"", "dispatchlayout", NULL},
    {"deepep", "epilogue", NULL},
    {"deepep", "maskbuffer", NULL},
    {"deepep", "notify", "Barrier"},
    {"deepep", "barrier", "Barrier"},
    {"deepep", "cleanlowlatency", "Barrier"},
    {"deepep", "dispatch", "Dispatch"},
    {"deepep", "combine", "Combine"},
    {"deepep", "pp", "SendRecv"},
    {"deepep", "engramfetch", "SendRecv"},
    {"internode", "notify", "Barrier"},
    {"internode", "dispatch", "Dispatch"},
    {"internode", "combine", "Combine"},
    {"intranode", "notify", "Barrier"},
    {"intranode", "dispatch", "Dispatch"},
    {"intranode", "combine", "Combine"},

    /* The expert parallelism of MoRI, TensorRT-LLM and FlashInfer. */
    {"", "epdispatch", "Dispatch"},
    {"", "epcombine", "Combine"},
    {"", "a2adispatch", "Dispatch"},
    {"", "a2acombine", "Combine"},
    {"", "a2alamportdispatch", "Dispatch"},
    {"", "a2akernel", "AllToAll"},
    {"", "storepublish", "SendRecv"},
    {"", "combinepublish", "SendRecv"},
    {"", "waitcombine", "SendRecv"},

    /* Most libraries name a kernel after its function. */
    {"", "allreduce", "AllReduce"},
    {"", "oneshotallreduce", "AllReduce"},
    {"", "twoshotallreduce", "AllReduce"},
    {"", "reducescatter", "ReduceScatter"},
    {"", "allgather", "AllGather"},
    {"", "alltoall", "AllToAll"},

    /* vLLM, SGLang, AITER and FlashInfer. */
    {"", "crossdevicereduce", "AllReduce"},
    {"", "minimaxreducerms", "AllReduce"},
    {"", "fp8blockscale2shot", "AllReduce"},
    {"aiter", "argfx", "AllReduce"},
    {"aiter", "arllgfx", "AllReduce"},
    {"aiter", "aggfx", "AllGather"},
    {"aiter", "rsgfx", "ReduceScatter"},
    {"pcieipc", "", "AllReduce"},

    /* PyTorch's symmetric memory. */
    {"", "multimemoneshotreduce", "Reduce"},
    {"symmetricmemory", "barrier", "Barrier"},
    {"symmetricmemory", "signal", "SendRecv"},
    {"", "lsaput", "SendRecv"},
    {"", "lsaget", "SendRecv"},
    {"nvshmemextension", "exchangesplit", "Barrier"},
    {"nvshmemextension", "tilereduce", "Reduce"},

    /* NVSHMEM, and the libraries that follow it. */
    {"", "rdxnonstream", "AllReduce"},
    {"", "fcollectonstream", "AllGather"},
    {"", "broadcastonstream", "Broadcast"},
    {"", "barrieronstream", "Barrier"},
    {"", "synconstream", "Barrier"},
    {"", "shmembarrier", "Barrier"},
    {"", "nvshmemiinit", NULL},
    {"", "nvshmemiteam", NULL},
    {"", "nvshmemireduce", "AllReduce"},
    {"", "nvshmem", "SendRecv"},
    {"", "rocshmem", "SendRecv"},

    /* MSCCL and MSCCL++, and the user buffers of Transformer Engine and TensorRT-LLM. */
    {"mscclpp", "executionkernel", SOME_COLLECTIVE},
    {"", "mscclkernel", SOME_COLLECTIVE},
    {"", "kuserbuffers", "SendRecv"},
    {"", "userbuffers", SOME_COLLECTIVE},
};

/* An operator that also copies or computes does not show what its kernels are. */
static const struct known_name operators[] = {
    {"", "copy", NULL},
    {"", "gemm", NULL},
    {"", "matmul", NULL},
    {"", "linear", NULL},
    {"", "triton", NULL},
    {"", "allreduce", "AllReduce"},
    {"", "reducescatter", "ReduceScatter"},
    {"", "allgather", "AllGather"},
    {"", "alltoall", "AllToAll"},
    {"c10d", "broadcast", "Broadcast"},
    {"c10d", "barrier", "Barrier"},
    {"c10d", "send", "SendRecv"},
    {"c10d", "recv", "SendRecv"},
    {"symmmem", "barrier", "Barrier"},
    {"symmmem", "nvshmembroadcast", "Broadcast"},
    {"symmmem", "nvshmem", "SendRecv"},
    {"deepep", "dispatch", "Dispatch"},
    {"deepep", "combine", "Combine"},
};

/* A name without its template arguments and parameters, which mention all sorts of things. */
struct stem {
    char text[STEM_BYTES];
    size_t own; /* where the part after the last "::" starts */
};

/* A mangled name starts with its namespaces and its own name, each after its length. */
static void copy_mangled(const char *name, char *out)
{
    size_t used = 0;
    for (name += strspn(name, "_ZNL"); isdigit((unsigned char)*name) && used < STEM_BYTES;) {
        char *part;
        size_t length = strtoul(name, &part, 10);
        length = strnlen(part, MIN(length, STEM_BYTES));
        used += (size_t)snprintf(out + used, STEM_BYTES - used, "::%.*s", (int)length, part);
        name = part + length + (part[length] == 'L');
    }
}

static void copy_outside_brackets(const char *name, char *out)
{
    size_t used = 0;
    for (size_t depth = 0; *name && used + 1 < STEM_BYTES; name++) {
        if (strchr("<([", *name))
            depth++;
        else if (strchr(">)]", *name))
            depth -= depth > 0;
        else if (!depth)
            out[used++] = *name;
    }
}

static struct stem stem_of(const char *name)
{
    struct stem stem = {0};
    (strncmp(name, "_Z", 2) ? copy_outside_brackets : copy_mangled)(name, stem.text);
    for (const char *found = stem.text; (found = strstr(found, "::")); found += 2)
        stem.own = (size_t)(found + 2 - stem.text);
    return stem;
}

static bool starts_with_words(const char *text, const char *words)
{
    for (; *words && *text; text++)
        if (!strchr("_-:", *text) && tolower((unsigned char)*text) != *words++)
            return false;
    return !*words;
}

/* "allreduce" is in all_reduce and oneShotAllReduce, but not in small_reduce. */
static bool has_words(const char *text, const char *words)
{
    for (unsigned char before = 0; *words && *text; before = (unsigned char)*text++) {
        unsigned char first = (unsigned char)*text;
        if ((first | 0x20) != *words)
            continue;

        bool starts_word = !isalpha(before) || (islower(before) && isupper(first));
        if (starts_word && starts_with_words(text, words))
            return true;
    }
    return !*words;
}

static const struct known_name *find(const struct known_name *rows, size_t count,
                                     const struct stem *stem)
{
    for (const struct known_name *row = rows; row < rows + count; row++)
        if (has_words(stem->text + stem->own, row->own) && has_words(stem->text, row->scope))
            return row;
    return NULL;
}

enum user_verdict communication_by_user(const char *patterns, const char *name)
{
    enum user_verdict verdict = USER_SAYS_NOTHING;
    for (const char *next = text_or_empty(patterns); *(next += strspn(next, ", "));) {
        bool excludes = *next == '-';
        size_t length = strcspn(next += excludes, ",");
        size_t trimmed = length;
        while (trimmed && next[trimmed - 1] == ' ')
            trimmed--;

        char pattern[PATTERN_BYTES + 3];
        snprintf(pattern, sizeof pattern, "*%.*s*", (int)MIN(trimmed, PATTERN_BYTES), next);
        if (trimmed && !fnmatch(pattern, name, FNM_CASEFOLD))
            verdict = excludes ? USER_SAYS_COMPUTE : USER_SAYS_COMMUNICATION;
        next += length;
    }
    return verdict;
}

bool kernel_is_nccl(const char *name)
{
    return has_words(name, "nccl") || has_words(name, "rccl");
}

bool kernel_is_local(const char *name)
{
    struct stem stem = stem_of(name);
    const struct known_name *row = find(kernels, COUNT_OF(kernels), &stem);
    return (row && !row->function) || find(local_kernels, COUNT_OF(local_kernels), &stem);
}

static const char *known_function(const char *kernel)
{
    struct stem stem = stem_of(kernel);
    const struct known_name *row = find(kernels, COUNT_OF(kernels), &stem);
    return row && !find(local_kernels, COUNT_OF(local_kernels), &stem) ? row->function : NULL;
}

void kernel_make_communication(struct site *site)
{
    site->activity = ACTIVITY_COMMUNICATION;
    site->type = operation_words[GT_OPERATION_COLLECTIVE];
}

void kernel_classify(struct site *site, const char *patterns)
{
    bool is_kernel =
        site->origin == ORIGIN_GPU && site->name && site->group &&
        !strcasecmp(site->group, "kernel") &&
        (site->activity == ACTIVITY_COMPUTE || site->activity == ACTIVITY_COMMUNICATION);
    if (!is_kernel)
        return;

    enum user_verdict verdict = communication_by_user(patterns, site->name);
    if (verdict == USER_SAYS_COMPUTE) {
        site->activity = ACTIVITY_COMPUTE;
        site->type = operation_words[GT_OPERATION_KERNEL_LAUNCH];
    } else if (verdict || kernel_is_nccl(site->name) || known_function(site->name)) {
        kernel_make_communication(site);
    }
}

const char *function_of_kernel(const char *kernel)
{
    const char *function = known_function(kernel);
    for (size_t i = 0; !function && i < KERNEL_FUNCTION_WORDS && kernel_is_nccl(kernel); i++)
        function = strstr(kernel, function_words[i]) ? function_words[i] : NULL;
    return function && strcmp(function, SOME_COLLECTIVE) != 0 ? function : kernel;
}

const char *function_of_operator(const char *name, const char *patterns)
{
    struct stem stem = stem_of(name);
    const struct known_name *row = find(operators, COUNT_OF(operators), &stem);
    const char *function = row ? row->function : NULL;

    enum user_verdict verdict = communication_by_user(patterns, name);
    if (verdict == USER_SAYS_COMMUNICATION && !function)
        return SOME_COLLECTIVE;
    return verdict == USER_SAYS_COMPUTE ? NULL : function;
}
