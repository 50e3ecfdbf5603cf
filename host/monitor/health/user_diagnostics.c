/* Keeps and runs the program's own diagnostics. The lock is held during a run, so removal waits. */
#include <pthread.h>
#include <string.h>

#include "base/options.h"
#include "base/status.h"
#include "monitor/health/diagnostics.h"

struct user_diagnostic {
    char name[sizeof(struct gt_diagnostic){0}.name];
    void (*run)(struct gt_diagnostic *result, void *context);
    void *context;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct user_diagnostic list[DIAGNOSTICS_OF_USERS];
static size_t count;
static _Thread_local bool inside;

static size_t find(const char *name)
{
    size_t index = 0;
    while (index < count && strcmp(list[index].name, name) != 0)
        index++;
    return index;
}

gt_status gt_diagnostic_add(const struct gt_diagnostic_options *given)
{
    struct gt_diagnostic_options options;
    gt_status status = options_copy(&options, sizeof options, given, "gt_diagnostic_options");
    if (status != GT_OK)
        return status;
    if (!options.run || !options.name || !*options.name ||
        strlen(options.name) >= sizeof list->name)
        return FAIL(GT_ERROR_INVALID_ARGUMENT,
                    "gt_diagnostic_add: expected a function, and a name of 1 to %zu bytes",
                    sizeof list->name - 1);
    if (inside)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "gt_diagnostic_add: called from a diagnostic");

    pthread_mutex_lock(&lock);
    if (diagnostics_is_built_in(options.name) || find(options.name) < count) {
        status = FAIL(GT_ERROR_INVALID_ARGUMENT, "there is already a diagnostic named \"%s\"",
                      options.name);
    } else if (count == COUNT_OF(list)) {
        status = FAIL(GT_ERROR_NO_MEMORY, "there are already %zu diagnostics of your own", count);
    } else {
        list[count] = (struct user_diagnostic){.run = options.run, .context = options.context};
        snprintf(list[count].name, sizeof list->name, "%s", options.name);
        count++;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

gt_status gt_diagnostic_remove(const char *name)
{
    if (!name || inside)
        return FAIL(GT_ERROR_INVALID_ARGUMENT, "gt_diagnostic_remove: %s",
                    name ? "called from a diagnostic" : "the name is NULL");

    pthread_mutex_lock(&lock);
    size_t index = find(name);
    bool found = index < count;
    if (found)
        memmove(list + index, list + index + 1, (--count - index) * sizeof *list);
    pthread_mutex_unlock(&lock);

    return found ? GT_OK
                 : FAIL(GT_ERROR_INVALID_ARGUMENT, "no diagnostic of yours is named \"%s\"", name);
}

size_t user_diagnostics_run(int64_t now_ns, struct gt_diagnostic results[DIAGNOSTICS_OF_USERS])
{
    pthread_mutex_lock(&lock);
    inside = true;
    size_t done = 0;
    for (; done < count; done++) {
        diagnostic_begin(&results[done], list[done].name, now_ns);
        results[done].measured = true;
        list[done].run(&results[done], list[done].context);
        diagnostic_end(&results[done], "It passed.");
    }
    inside = false;
    pthread_mutex_unlock(&lock);
    return done;
}

bool user_diagnostics_is_inside(void)
{
    return inside;
}

/* A forked child drops them, since their contexts may be locked by threads that it does not
 * have. */
void user_diagnostics_forget(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    count = 0;
}
