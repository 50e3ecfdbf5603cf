/* Adds and looks up the catalog's sites, tracks, devices, processes and communicator members. */
#include "event/catalog.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { SITE_KEY_BYTES = offsetof(struct site, file) };

_Static_assert(SITE_KEY_BYTES == 48 && sizeof(struct track) == 40, "keys have no padding");

enum { MAX_RENAMINGS = 1 << 16 };

/* A track can be renamed, so the key that it is found by is kept apart from it. */
struct track_row {
    struct track key;
    struct track track;
};

struct process_row {
    uint32_t number;
    struct process process;
};

/* Interns *name. If the entry's table is full it only looks it up, so that memory stops growing. */
static bool intern_name(struct catalog *catalog, const char **name, bool full)
{
    if (!*name)
        return true;

    *name = full ? table_row(&catalog->names, table_find(&catalog->names, *name, strlen(*name)))
                 : text_intern(&catalog->names, *name);
    return *name != NULL;
}

uint32_t catalog_add_site(struct catalog *catalog, struct site site)
{
    bool full = table_count(&catalog->sites) >= CATALOG_MAX_SITES;
    if (!site.name || !intern_name(catalog, &site.name, full) ||
        !intern_name(catalog, &site.group, full) || !intern_name(catalog, &site.type, full))
        return NONE;

    uint32_t number =
        table_intern_within(&catalog->sites, &site, SITE_KEY_BYTES, sizeof site, CATALOG_MAX_SITES);
    struct site *row = table_row(&catalog->sites, number);
    if (row && site.file && !row->file) {
        row->file = text_intern(&catalog->names, site.file);
        row->line = site.line;
    }
    return number;
}

static void rename_track(struct catalog *catalog, uint32_t number, const char *name)
{
    struct track *track = &((struct track_row *)table_row(&catalog->tracks, number))->track;
    if (!text_compare(track->name, name) || catalog->renamed.count == MAX_RENAMINGS)
        return;

    if (vector_append(&catalog->renamed, &number))
        track->name = text_intern(&catalog->names, name);
}

uint32_t catalog_add_track(struct catalog *catalog, struct track track)
{
    bool full = table_count(&catalog->tracks) >= CATALOG_MAX_TRACKS;
    bool is_thread = track.origin == ORIGIN_HOST && !text_compare(track.role, THREAD_ROLE);
    struct track key = track;
    key.name = is_thread ? NULL : key.name;
    if (!intern_name(catalog, &key.name, full) || !intern_name(catalog, &key.role, full))
        return NONE;

    uint32_t number = table_find(&catalog->tracks, &key, sizeof key);
    if (number != NONE && is_thread)
        rename_track(catalog, number, track.name);
    if (number != NONE || full)
        return number;

    number = table_intern(&catalog->tracks, &key, sizeof key, sizeof(struct track_row));
    struct track_row *row = table_row(&catalog->tracks, number);
    if (row) {
        row->track = key;
        row->track.name = text_intern(&catalog->names, track.name);
    }
    return number;
}

void catalog_rename_track(struct catalog *catalog, uint32_t track, const char *name)
{
    struct track_row *row = table_row(&catalog->tracks, track);
    if (row && intern_name(catalog, &name, false))
        row->track.name = name;
}

uint32_t catalog_add_device(struct catalog *catalog, struct device device)
{
    uint32_t number = table_find(&catalog->devices, &device.key, sizeof device.key);
    if (number != NONE || table_count(&catalog->devices) >= CATALOG_MAX_DEVICES)
        return number;

    number = table_intern(&catalog->devices, &device.key, sizeof device.key, sizeof device);
    if (number != NONE) {
        device.name = text_intern(&catalog->names, device.name);
        device.uuid = text_intern(&catalog->names, device.uuid);
        device.pci_address = text_intern(&catalog->names, device.pci_address);
        *catalog_device(catalog, number) = device;
    }
    return number;
}

uint32_t catalog_add_process(struct catalog *catalog)
{
    uint32_t number = table_count(&catalog->processes);
    return table_intern(&catalog->processes, &number, sizeof number, sizeof(struct process_row));
}

uint32_t catalog_add_member(struct catalog *catalog, struct member member)
{
    struct table *members = &catalog->members;
    uint32_t number = table_find(members, &member.key, sizeof member.key);
    struct member *known = table_row(members, number);
    if (known && !known->name)
        known->name = text_intern(&catalog->names, member.name);
    if (known || table_count(members) >= CATALOG_MAX_MEMBERS)
        return number;

    member.name = text_intern(&catalog->names, member.name);
    number = table_intern(members, &member.key, sizeof member.key, sizeof member);
    if (number != NONE)
        *(struct member *)table_row(members, number) = member;
    return number;
}

const char *catalog_full_table(const struct catalog *catalog)
{
    if (table_count(&catalog->sites) >= CATALOG_MAX_SITES)
        return "1,048,576 different names of events";
    if (table_count(&catalog->tracks) >= CATALOG_MAX_TRACKS)
        return "1,048,576 threads, streams and lanes";
    if (table_count(&catalog->members) >= CATALOG_MAX_MEMBERS)
        return "1,048,576 ranks of communicators";
    return table_count(&catalog->devices) >= CATALOG_MAX_DEVICES ? "1,048,576 devices" : NULL;
}

const struct member *catalog_member(const struct catalog *catalog, uint32_t member)
{
    return table_row(&catalog->members, member);
}

int64_t alignment_offset_ns(const struct alignment *alignment, int64_t time_ns)
{
    const double max_drift = 1e-3;
    struct clock_offset first = alignment->first;
    struct clock_offset latest = alignment->latest;
    double apart_ns = (double)latest.at_ns - (double)first.at_ns;
    if (apart_ns * max_drift <= (double)first.error_ns + (double)latest.error_ns)
        return (first.error_ns < latest.error_ns ? first : latest).offset_ns;

    double drift = ((double)latest.offset_ns - (double)first.offset_ns) / apart_ns;
    return first.offset_ns +
           (int64_t)(CLAMP(drift, -max_drift, max_drift) * ((double)time_ns - (double)first.at_ns));
}

const struct site *catalog_site(const struct catalog *catalog, uint32_t site)
{
    return table_row(&catalog->sites, site);
}

const struct track *catalog_track(const struct catalog *catalog, uint32_t track)
{
    const struct track_row *row = table_row(&catalog->tracks, track);
    return row ? &row->track : NULL;
}

struct device *catalog_device(const struct catalog *catalog, uint32_t device)
{
    return table_row(&catalog->devices, device);
}

struct process *catalog_process(const struct catalog *catalog, uint32_t process)
{
    return &((struct process_row *)table_row(&catalog->processes, process))->process;
}

void catalog_describe_track(const struct track *track, char *out, size_t out_size)
{
    const char *name = text_or_empty(track->name);
    if (track->origin != ORIGIN_DEVICE) {
        snprintf(out, out_size, "%s", name);
        return;
    }

    char tap[24] = "";
    if (track->tap)
        snprintf(tap, sizeof tap, " of tap %" PRIu32, track->tap);
    snprintf(out, out_size, "%s%slane %" PRIu64 "%s%s%s%s", name, *name ? " " : "", track->number,
             tap, track->role ? " (" : "", text_or_empty(track->role), track->role ? ")" : "");
}

void catalog_free(struct catalog *catalog)
{
    table_free(&catalog->names);
    table_free(&catalog->sites);
    table_free(&catalog->tracks);
    table_free(&catalog->devices);
    table_free(&catalog->processes);
    table_free(&catalog->members);
    vector_free(&catalog->renamed);
}
