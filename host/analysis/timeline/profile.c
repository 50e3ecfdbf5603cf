/* Stores a profile's names and tables, and packs a profile into bytes for another process. */
#include "analysis/timeline/profile.h"

#include <string.h>

#include "base/text.h"

static const size_t row_bytes[PROFILE_TABLES] = {
    [PROFILE_COVERS] = sizeof(struct type_cover),
    [PROFILE_GPUS] = sizeof(struct gpu_row),
    [PROFILE_STREAMS] = sizeof(struct stream_row),
    [PROFILE_STEPS] = sizeof(struct step_row),
    [PROFILE_IRREGULAR_KERNELS] = sizeof(struct named_time),
    [PROFILE_LAUNCHES] = sizeof(struct launch_row),
    [PROFILE_LAUNCH_SUMS] = sizeof(struct launch_sum),
    [PROFILE_SELF_TIMES] = sizeof(struct site_self_time),
    [PROFILE_OPERATORS] = sizeof(struct operator_row),
    [PROFILE_GAPS] = sizeof(struct gap_row),
    [PROFILE_IDLE_SPANS] = sizeof(struct named_time),
    [PROFILE_MEMORY_PEAKS] = sizeof(struct memory_peak),
    [PROFILE_SMALL_KERNELS] = sizeof(struct small_kernels),
    [PROFILE_LINKS] = sizeof(struct path_link),
    [PROFILE_PATH_TIMES] = sizeof(struct path_time),
    [PROFILE_REPLAYS] = sizeof(struct replay_row),
    [PROFILE_REPLAY_SITES] = sizeof(struct replay_site),
    [PROFILE_REPLAY_WAITS] = sizeof(struct replay_wait),
    [PROFILE_REPLAY_GAINS] = sizeof(struct replay_gain),
};

struct known_name {
    const char *text;
    profile_name name;
};

profile_name profile_add_name(struct profile *profile, const char *name)
{
    if (!name)
        return 0;

    struct known_name *known =
        table_row(&profile->names,
                  table_intern(&profile->names, (const void *)&name, sizeof name, sizeof *known));
    if (known && !known->name) {
        known->name = (profile_name)profile->text.size + 1;
        buffer_append(&profile->text, name, strlen(name) + 1);
    }
    profile->failed |= !known || profile->text.failed || profile->text.size > INT32_MAX;
    return known && !profile->failed ? known->name : 0;
}

const char *profile_text(const struct profile *profile, profile_name name)
{
    return name ? (const char *)profile->text.bytes + name - 1 : NULL;
}

void *profile_add(struct profile *profile, enum profile_table table, const void *row)
{
    void *added = vector_append_sized(&profile->tables[table], row, row_bytes[table]);
    profile->failed |= !added;
    return added;
}

int64_t profile_covered_ns(const struct profile *profile, const char *type, unsigned origin)
{
    vector_each (&profile->tables[PROFILE_COVERS], const struct type_cover, cover)
        if (cover->origin == origin && !text_compare(profile_text(profile, cover->type), type))
            return cover->covered_ns;
    return profile->figures.timeline == TIMELINE_SAMPLED ? -1 : 0;
}

void profile_pack(const struct profile *profile, struct buffer *out)
{
    buffer_put_blob(out, &profile->figures, sizeof profile->figures);
    buffer_put_blob(out, profile->text.bytes, profile->text.size);
    for (int table = 0; table < PROFILE_TABLES; table++)
        buffer_put_blob(out, profile->tables[table].items,
                        profile->tables[table].count * row_bytes[table]);
    out->failed |= profile->failed;
}

bool profile_unpack(struct profile *profile, struct reader *in)
{
    struct reader figures = reader_blob(in);
    if (figures.left != sizeof profile->figures)
        return false;
    memcpy(&profile->figures, figures.next, figures.left);

    struct reader text = reader_blob(in);
    buffer_append(&profile->text, text.next, text.left);

    for (int table = 0; table < PROFILE_TABLES; table++) {
        struct reader rows = reader_blob(in);
        size_t count = rows.left / row_bytes[table];
        if (count && !vector_reach_sized(&profile->tables[table], count - 1, row_bytes[table]))
            return false;
        if (count)
            memcpy(profile->tables[table].items, rows.next, count * row_bytes[table]);
    }
    return !in->failed && !profile->text.failed;
}

void profile_free(struct profile *profile)
{
    for (int table = 0; table < PROFILE_TABLES; table++)
        vector_free(&profile->tables[table]);
    buffer_free(&profile->text);
    table_free(&profile->names);
}

void profiles_free(struct vector *profiles)
{
    vector_each (profiles, struct profile, profile)
        profile_free(profile);
    vector_free(profiles);
}
