/* Joining the notes on an episode's beginning, course and end. */
#include "analysis/statistics/alert_notes.h"

#include <stdio.h>

#include "base/json/members.h"
#include "base/text.h"

/* 0 if it is absent or out of range. */
static double number_of(const cJSON *object, const char *key)
{
    double number = member_number(object, key);
    return number > 0 && number < 0x1p62 ? number : 0;
}

static void begin(const cJSON *note, int64_t time_ns, struct table *names, struct vector *episodes)
{
    struct episode episode = {
        .number = (uint64_t)number_of(note, "episode"),
        .name = text_intern(names, member_text_or_null(note, "name")),
        .kind = text_intern(names, member_text_or_null(note, "kind")),
        .kernel = text_intern(names, member_text_or_null(note, "kernel")),
        .advice = text_intern(names, member_text_or_null(note, "advice")),
        .of_throughput = !text_compare(member_text_or_null(note, "metric"), "throughput"),
        .time_ns = time_ns,
        .expected = number_of(note, "expected"),
        .actual = number_of(note, "actual"),
        .factor = number_of(note, "factor"),
        .cost_ns = (int64_t)number_of(note, "cost_ns"),
    };
    struct episode *place = episode.name && episode.kind && episode.factor > 0
                                ? vector_push(episodes, struct episode)
                                : NULL;
    if (place)
        *place = episode;
}

static void update(const cJSON *note, bool ends, struct vector *episodes, size_t first)
{
    uint64_t number = (uint64_t)number_of(note, "episode");
    for (size_t i = first; number && i < episodes->count; i++) {
        struct episode *episode = vector_at(episodes, struct episode, i);
        if (episode->number == number && !episode->ended) {
            episode->cost_ns = MAX(episode->cost_ns, (int64_t)number_of(note, "cost_ns"));
            episode->ended = ends;
        }
    }
}

void alert_notes_read(const struct notes *notes, struct table *names, struct vector *episodes)
{
    size_t first = episodes->count;
    vector_each (&notes->kinds[NOTE_ALERT], const struct kept_note, kept) {
        cJSON *note = cJSON_Parse(kept->json);
        if (!text_compare(member_text_or_null(note, "state"), "degraded"))
            begin(note, kept->time_ns, names, episodes);
        else
            update(note, true, episodes, first);
        cJSON_Delete(note);
    }

    const struct kept_note *latest = notes_latest(notes, NOTE_OPERATIONS);
    cJSON *note = latest && episodes->count > first ? cJSON_Parse(latest->json) : NULL;
    const cJSON *rows = cJSON_GetObjectItemCaseSensitive(note, "statistics");
    for (const cJSON *row = rows ? rows->child : NULL; row; row = row->next)
        update(row, false, episodes, first);
    cJSON_Delete(note);
}

void alert_notes_read_standing(const struct notes *notes, struct table *names,
                               struct vector *episodes)
{
    size_t kept = episodes->count;
    alert_notes_read(notes, names, episodes);
    for (size_t i = kept; i < episodes->count; i++)
        if (!vector_at(episodes, struct episode, i)->ended)
            *vector_at(episodes, struct episode, kept++) = *vector_at(episodes, struct episode, i);
    episodes->count = kept;
}

void episode_describe(const struct episode *episode, char *out, size_t size)
{
    char what[512];
    snprintf(what, sizeof what, "%.200s%s%.200s", episode->name, episode->kernel ? " in " : "",
             episode->kernel ? episode->kernel : "");

    if (episode->of_throughput)
        snprintf(out, size, "%s did %.4g a second, against a baseline of %.4g: %.1f times slower",
                 what, episode->actual, episode->expected, episode->factor);
    else
        snprintf(out, size, "%s took %s, against a baseline of %s: %.1f times as long", what,
                 text_of_ns(episode->actual).text, text_of_ns(episode->expected).text,
                 episode->factor);
}
