/* Finding the latest note on each diagnostic. */
#include "report/latest_notes.h"

#include <math.h>
#include <string.h>

#include "base/table.h"

cJSON *standing_failures(const struct notes *notes)
{
    const struct vector *kept = &notes->kinds[NOTE_DIAGNOSTIC];
    cJSON *found = cJSON_CreateArray();
    struct table subjects = {0};
    double round_ns = NAN;

    for (size_t i = kept->count; found && i-- > 0;) {
        const struct kept_note *each = vector_at(kept, struct kept_note, i);
        cJSON *note = cJSON_Parse(each->json);
        double time_ns = member_number(note, "time_ns");
        round_ns = isnan(round_ns) ? time_ns : round_ns;

        char *subject = cJSON_PrintUnformatted(cJSON_GetObjectItemCaseSensitive(note, "name"));
        uint32_t known = table_count(&subjects);
        bool is_latest =
            subject && !islessgreater(time_ns, round_ns) &&
            table_intern(&subjects, subject, strlen(subject), strlen(subject)) == known;
        cJSON_free(subject);

        bool has_failed = cJSON_IsFalse(cJSON_GetObjectItemCaseSensitive(note, "passed"));
        if (!is_latest || !has_failed || !cJSON_AddItemToArray(found, note))
            cJSON_Delete(note);
        else if (isnan(time_ns))
            cJSON_AddNumberToObject(note, "time_ns", (double)each->time_ns);
    }
    table_free(&subjects);
    return found;
}
