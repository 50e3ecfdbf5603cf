/* Puts an alert into words, and turns the public structs for states and diagnostics into notes. */
#include "event/note/contents.h"

#include "base/text.h"

struct phrase alert_describe(const struct gt_alert *alert)
{
    struct phrase what = phrase_of("%.200s%s%.200s", alert->name, alert->kernel ? " in " : "",
                                   text_or_empty(alert->kernel));

    if (alert->actual < 0 || alert->expected < 0)
        return phrase_of("%s was %.1f times slower than its baseline", what.text, alert->factor);
    if (!text_compare(alert->metric, "throughput"))
        return phrase_of("%s did %.4g a second, against a baseline of %.4g: %.1f times slower",
                         what.text, alert->actual, alert->expected, alert->factor);
    return phrase_of("%s took %s, against a baseline of %s: %.1f times as long", what.text,
                     text_of_ns(alert->actual).text, text_of_ns(alert->expected).text,
                     alert->factor);
}

struct state_note state_note_of(const struct gt_state *state)
{
    return (struct state_note){
        .time_ns = state->time_ns,
        .group = state->group,
        .communication = state->communication,
        .machine = state->machine,
        .persistent_kernel = state->persistent_kernel,
        .active_count = (int64_t)state->operation_count,
        .gpus = state->gpus,
        .gpu_count = state->gpu_count,
        .oldest_active = state->operations,
        .oldest_active_count = MIN(state->operation_count, GT_STATE_OPERATIONS),
        .errors = state->errors,
        .error_count = state->error_count,
    };
}

struct diagnostic_note diagnostic_note_of(const struct gt_diagnostic *result)
{
    return (struct diagnostic_note){
        .name = result->name,
        .message = result->message,
        .remedy = *result->remedy ? result->remedy : NULL,
        .time_ns = result->time_ns,
        .passed = result->passed,
        .measured = result->measured,
        .severity = result->severity,
        .data = result->data,
        .data_count = result->data_count,
    };
}
