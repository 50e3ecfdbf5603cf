/* Lists the stored fields of each kind of catalog entry. The keys, and the order of the fields that
 * a trace has, are part of released formats. */
#include "event/catalog_fields.h"

#include "base/field.h"
#include "event/words.h"

#define FIELD(entry, member, type, first_form, choices) \
    {#member, FIELD_OF(struct entry, member), type, first_form, choices, false}
#define OPTIONAL(entry, member, type) \
    {#member, FIELD_OF(struct entry, member), type, FORM_TRACE, 0, true}

static const struct catalog_field process_fields[] = {
    FIELD(process, rank, STORED_SIGNED, FORM_TRACE, 0),
    FIELD(process, pid, STORED_SIGNED, FORM_TRACE, 0),
    FIELD(process, epoch_offset_ns, STORED_SIGNED, FORM_TRACE, 0),
    FIELD(process, has_gpu_activity, STORED_UNSIGNED, FORM_TRACE, 2),
    FIELD(process, host, STORED_TEXT, FORM_TRACE, 0),
    FIELD(process, program, STORED_TEXT, FORM_TRACE, 0),
    FIELD(process, job, STORED_TEXT, FORM_TRACE, 0),
    FIELD(process, settings, STORED_TEXT, FORM_TRACE, 0),
    FIELD(process, import.rank_source, STORED_UNSIGNED, FORM_EXPORT, RANK_SOURCES),
    FIELD(process, import.has_wall_clock, STORED_UNSIGNED, FORM_EXPORT, 2),
    FIELD(process, import.cycles, STORED_UNSIGNED, FORM_PARTIAL_RESULT, 0),
    FIELD(process, import.between_cycles_ns, STORED_SIGNED, FORM_EXPORT, 0),
    FIELD(process, alignment.source, STORED_UNSIGNED, FORM_EXPORT, CLOCK_FROM_COLLECTIVES + 1),
    FIELD(process, alignment.latest.error_ns, STORED_SIGNED, FORM_EXPORT, 0),
    FIELD(process, alignment, STORED_BYTES, FORM_PARTIAL_RESULT, 0),
    FIELD(process, import.repairs, STORED_BYTES, FORM_PARTIAL_RESULT, 0),
    FIELD(process, file, STORED_TEXT, FORM_PARTIAL_RESULT, 0),
    FIELD(process, alive_ns, STORED_SIGNED, FORM_PARTIAL_RESULT, 0),
    FIELD(process, timeline_from_ns, STORED_SIGNED, FORM_PARTIAL_RESULT, 0),
    FIELD(process, lacks_breakdowns, STORED_UNSIGNED, FORM_PARTIAL_RESULT, 2),
    FIELD(process, steps_before, STORED_UNSIGNED, FORM_PARTIAL_RESULT, 0),
    FIELD(process, unfinished, STORED_UNSIGNED, FORM_EXPORT, 2),
    FIELD(process, signal, STORED_UNSIGNED, FORM_EXPORT, PROCESS_MAX_SIGNAL + 1),
    {0},
};

static const struct catalog_field device_fields[] = {
    FIELD(device, key.process, STORED_PROCESS, FORM_EXPORT, 0),
    FIELD(device, key.backend, STORED_UNSIGNED, FORM_TRACE, BACKENDS),
    FIELD(device, key.ordinal, STORED_SIGNED, FORM_TRACE, 0),
    FIELD(device, name, STORED_TEXT, FORM_TRACE, 0),
    FIELD(device, uuid, STORED_TEXT, FORM_TRACE, 0),
    FIELD(device, pci_address, STORED_TEXT, FORM_TRACE, 0),
    FIELD(device, timer_step_ns, STORED_SIGNED, FORM_TRACE, 0),
    FIELD(device, clock_error_ns, STORED_SIGNED, FORM_TRACE, 0),
    FIELD(device, worst_clock_error_ns, STORED_SIGNED, FORM_TRACE, 0),
    FIELD(device, clock_resets, STORED_UNSIGNED, FORM_TRACE, 0),
    {0},
};

static const struct catalog_field member_fields[] = {
    FIELD(member, key.communicator, STORED_UNSIGNED, FORM_TRACE, 0),
    FIELD(member, key.process, STORED_PROCESS, FORM_EXPORT, 0),
    FIELD(member, key.rank, STORED_UNSIGNED, FORM_TRACE, 0),
    FIELD(member, name, STORED_TEXT, FORM_TRACE, 0),
    FIELD(member, size, STORED_UNSIGNED, FORM_TRACE, 0),
    FIELD(member, nodes, STORED_UNSIGNED, FORM_TRACE, 0),
    FIELD(member, device, STORED_DEVICE, FORM_TRACE, 0),
    FIELD(member, numbering, STORED_UNSIGNED, FORM_EXPORT, NUMBERING_BY_ORDER + 1),
    FIELD(member, gpu_place, STORED_UNSIGNED, FORM_EXPORT, 0),
    {0},
};

static const struct catalog_field track_fields[] = {
    FIELD(track, name, STORED_TEXT, FORM_TRACE, 0),
    FIELD(track, role, STORED_TEXT, FORM_TRACE, 0),
    FIELD(track, number, STORED_UNSIGNED, FORM_TRACE, 0),
    FIELD(track, process, STORED_PROCESS, FORM_EXPORT, 0),
    FIELD(track, device, STORED_DEVICE, FORM_TRACE, 0),
    FIELD(track, tap, STORED_UNSIGNED, FORM_TRACE, 0),
    FIELD(track, origin, STORED_UNSIGNED, FORM_TRACE, ORIGINS),
    {0},
};

static const struct catalog_field site_fields[] = {
    FIELD(site, name, STORED_TEXT, FORM_TRACE, 0),
    FIELD(site, group, STORED_TEXT, FORM_TRACE, 0),
    FIELD(site, type, STORED_TEXT, FORM_TRACE, 0),
    FIELD(site, kind, STORED_UNSIGNED, FORM_TRACE, EVENT_KINDS),
    FIELD(site, origin, STORED_UNSIGNED, FORM_TRACE, ORIGINS),
    FIELD(site, site_class, STORED_UNSIGNED, FORM_TRACE, SITE_CLASSES),
    FIELD(site, activity, STORED_UNSIGNED, FORM_TRACE, ACTIVITIES),
    FIELD(site, level, STORED_UNSIGNED, FORM_TRACE, LEVELS),
    FIELD(site, direction, STORED_UNSIGNED, FORM_TRACE, DIRECTIONS),
    OPTIONAL(site, file, STORED_TEXT),
    OPTIONAL(site, line, STORED_UNSIGNED),
    OPTIONAL(site, bytes, STORED_UNSIGNED),
    OPTIONAL(site, flops, STORED_UNSIGNED),
    {0},
};

const struct catalog_field *const catalog_fields[] = {process_fields, device_fields, member_fields,
                                                      track_fields, site_fields};

uint32_t catalog_count(const struct catalog *catalog, enum catalog_table table)
{
    const struct table *tables[] = {&catalog->processes, &catalog->devices, &catalog->members,
                                    &catalog->tracks, &catalog->sites};
    return table_count(tables[table]);
}

union catalog_entry catalog_entry(const struct catalog *catalog, enum catalog_table table,
                                  uint32_t number)
{
    if (table == CATALOG_DEVICES)
        return (union catalog_entry){.device = *catalog_device(catalog, number)};
    if (table == CATALOG_MEMBERS)
        return (union catalog_entry){.member = *catalog_member(catalog, number)};
    if (table == CATALOG_TRACKS)
        return (union catalog_entry){.track = *catalog_track(catalog, number)};
    if (table == CATALOG_SITES)
        return (union catalog_entry){.site = *catalog_site(catalog, number)};
    return (union catalog_entry){.process = *catalog_process(catalog, number)};
}

uint32_t catalog_add_entry(struct catalog *catalog, enum catalog_table table,
                           const union catalog_entry *entry)
{
    if (table == CATALOG_DEVICES)
        return catalog_add_device(catalog, entry->device);
    if (table == CATALOG_MEMBERS)
        return catalog_add_member(catalog, entry->member);
    if (table == CATALOG_TRACKS)
        return catalog_add_track(catalog, entry->track);
    if (table == CATALOG_SITES)
        return catalog_add_site(catalog, entry->site);

    uint32_t number = catalog_add_process(catalog);
    if (number != NONE)
        *catalog_process(catalog, number) = entry->process;
    return number;
}

bool renumbering_set(struct renumbering *numbers, enum catalog_table table, uint64_t in_file,
                     uint32_t number)
{
    uint32_t *entry = vector_reach(&numbers->tables[table], uint32_t, in_file);
    if (entry)
        *entry = number + 1;
    return entry != NULL;
}

void renumbering_free(struct renumbering *numbers)
{
    for (int table = 0; table < CATALOG_TABLES; table++)
        vector_free(&numbers->tables[table]);
}
