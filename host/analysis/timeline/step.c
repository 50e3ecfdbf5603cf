/* Recognises the name of a step, such as "ProfilerStep#12", and reads its number. */
#include "analysis/timeline/timeline.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool is_step(const char *name, const char *step_name, int64_t *number)
{
    static const char *const usual[] = {"ProfilerStep", "step", "train_step", "iteration"};

    for (size_t i = 0; i < (step_name ? 1 : COUNT_OF(usual)); i++) {
        const char *stem = step_name ? step_name : usual[i];
        if (strncasecmp(name, stem, strlen(stem)) != 0)
            continue;

        const char *rest = name + strlen(stem);
        const char *digits = rest + strspn(rest, " #_-:");
        char *end;
        *number = isdigit((unsigned char)*digits) ? strtoll(digits, &end, 10) : -1;
        if (*number < 0 ? !*rest : !*end && *number < INT64_MAX)
            return true;
    }
    return false;
}
