/* Words the outcome of `gputap diff`: what it is, why, and what would settle a doubt. */
#include "base/phrase.h"
#include "report/diff.h"

/* A name is cut, so that the sentence around it is not. */
static struct phrase quoted(const char *name)
{
    enum { MOST_BYTES = 80 };
    int size = (int)strnlen(name, MOST_BYTES);
    while (size > 0 && ((unsigned char)name[size] & 0xc0) == 0x80)
        size--;
    return phrase_of("%.*s%s", size, name, name[size] ? "..." : "");
}

static void say(struct buffer *text, struct phrase sentence)
{
    if (text->size && *sentence.text)
        buffer_append(text, " ", 1);
    buffer_append(text, sentence.text, strlen(sentence.text));
}

static struct phrase from_to(const struct shift *shift, double margin)
{
    return phrase_of(
        "went from %s to %s (%+.1f%%%s)", text_of_ns(shift->ns[BEFORE]).text,
        text_of_ns(shift->ns[AFTER]).text, 100 * expm1(shift->size),
        phrase_if(margin < log(10), ", with %.1f%% of noise", 100 * expm1(margin)).text);
}

static void say_time(struct buffer *text, const struct end_to_end *time)
{
    const struct diff_key *key = &time->unit->key;
    struct phrase change = from_to(&time->shift, time->judged.margin);
    if (end_to_end_is_step(time))
        say(text, phrase_of("A step %s.", change.text));
    else
        say(text, phrase_of("The wall time of %s for each %s %s.",
                            key->group ? quoted(key->group).text : "the kernel",
                            quoted(key->name).text, change.text));
}

static void say_row(struct buffer *text, const struct change *change)
{
    say(text, phrase_of("The row %s %s.", quoted(change->row->key.name).text,
                        from_to(&change->shifts[change->measure], change->judged.margin).text));
}

/* A host span includes the GPU work that it waits for. So a row of the GPU's is named instead if it
 * accounts for half of the growth. */
static const struct change *main_work(const struct change *const *causes, size_t count,
                                      double growth_ns)
{
    const struct change *first = NULL;
    for (size_t i = 0; i < count; i++) {
        if (causes[i]->row->waits)
            continue;
        if (causes[i]->row->key.kind != DIFF_HOST && causes[i]->added_ns >= growth_ns / 2)
            return causes[i];
        first = first ? first : causes[i];
    }
    return first;
}

static void say_cause(struct buffer *text, const struct diff *diff, const struct end_to_end *time)
{
    const struct change *causes[MAX_CAUSES];
    size_t count = diff_causes(diff, time, causes);
    const struct change *work =
        main_work(causes, count, time->shift.ns[AFTER] - time->shift.ns[BEFORE]);
    if (work)
        say(text, phrase_of("Of the work, %s adds %s to each.", quoted(work->row->key.name).text,
                            text_of_ns(work->added_ns).text));
    else if (count)
        say(text, phrase_of("It is waiting that grew: `gputap report` says what for."));
    else
        say(text, phrase_of("No row inside it grew by much."));
}

static void say_doubt(struct buffer *text, const struct diff *diff, const struct judgement *judged)
{
    static const char *const reasons[DOUBTS] = {
        [DOUBT_NOISE] = "That neither shows a regression nor rules one out.",
        [DOUBT_FEW_SPANS] = "There are too few spans to tell how much of that is noise.",
        [DOUBT_WORK_MIX] = "But the counts of its sites changed by different factors, so the "
                           "amounts of work cannot be compared. To settle it, put a step span on "
                           "the host around a fixed amount of work.",
        [DOUBT_UNCOUNTED] = "But spans were lost, paused, skipped or sampled out, so the amounts "
                            "of work are not known. To settle it, record every span, or put a step "
                            "span on the host around a fixed amount of work."};

    if (judged->doubt == DOUBT_CPU_WAITS)
        say(text,
            phrase_of(
                "But the threads waited for a CPU %.0f%% of their time before, and %.0f%% "
                "after, which could cause or hide a regression. To settle it, alternate several "
                "runs "
                "of each side, on a quiet machine if you can: gputap diff BEFORE... --vs AFTER...",
                100 * diff->cpu_waiting[BEFORE], 100 * diff->cpu_waiting[AFTER]));
    else
        say(text, phrase_of("%s", reasons[judged->doubt]));

    if (judged->runs_needed)
        say(text, phrase_of("To settle it, compare about %u runs on each side: "
                            "gputap diff BEFORE... --vs AFTER...",
                            judged->runs_needed));
    else if (judged->doubt == DOUBT_NOISE)
        say(text, phrase_of("At this noise it would take over 100 runs on each side. To settle it, "
                            "leave out a warm-up with --from or --steps, use a quieter machine, or "
                            "raise the threshold."));
}

/* Whether the judgement is a reason for the outcome. */
static bool decides(const struct diff *diff, const struct judgement *judged)
{
    return diff->outcome == OUTCOME_REGRESSION ? judged->regression : judged->doubt != DOUBT_NONE;
}

static void say_reason(struct buffer *text, const struct diff *diff)
{
    vector_each (&diff->end_to_end, const struct end_to_end, time) {
        if (decides(diff, &time->judged)) {
            say_time(text, time);
            if (time->judged.regression)
                say_cause(text, diff, time);
            else
                say_doubt(text, diff, &time->judged);
            return;
        }
    }

    vector_each (&diff->changes, const struct change, change) {
        if (decides(diff, &change->judged)) {
            say_row(text, change);
            if (!change->judged.regression)
                say_doubt(text, diff, &change->judged);
            else if (change->part_of)
                say_time(text, change->part_of);
            return;
        }
    }

    if (diff->unexplained > 0)
        say(text, phrase_of("The run took %.1f%% longer for its work, but no row of work is "
                            "clearly slower. To settle it, put a step span on the host around a "
                            "fixed amount of work, or name one with --step-name.",
                            100 * expm1(diff->unexplained)));
    else
        say(text, phrase_of("No row has enough spans and a large enough share to be judged. To "
                            "settle it, compare several runs on each side: "
                            "gputap diff BEFORE... --vs AFTER..."));
}

void diff_describe(const struct diff *diff, struct buffer *text)
{
    static const char *const headlines[OUTCOMES] = {"Regression.", "Inconclusive.",
                                                    "No regression."};
    say(text, phrase_of("%s", headlines[diff->outcome]));
    if (diff->outcome != OUTCOME_NO_REGRESSION)
        say_reason(text, diff);
    else if (diff->end_to_end.count)
        say_time(text, diff->end_to_end.items);
    buffer_terminate(text);
}
