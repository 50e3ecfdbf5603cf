/* Maps ids to pointers by linear probing. Id 0 is reserved to mark an empty slot. Removal shifts
 * later entries back, so it needs no tombstones. */
#include "base/id_map.h"

#include <stdlib.h>

static size_t home_of(const struct id_map *map, uint64_t id)
{
    return (size_t)(id * 0x9e3779b97f4a7c15U >> 32) & (map->slot_count - 1);
}

static struct id_entry *probe(const struct id_map *map, uint64_t id)
{
    size_t index = home_of(map, id);
    while (map->slots[index].id && map->slots[index].id != id)
        index = (index + 1) & (map->slot_count - 1);
    return &map->slots[index];
}

void *id_map_find(const struct id_map *map, uint64_t id)
{
    return map->count ? probe(map, id)->value : NULL;
}

static bool grow(struct id_map *map)
{
    struct id_map grown = {.slot_count = MAX(2 * map->slot_count, 64), .count = map->count};
    grown.slots = calloc(grown.slot_count, sizeof *grown.slots);
    if (!grown.slots)
        return false;

    for (size_t i = 0; i < map->slot_count; i++)
        if (map->slots[i].id)
            *probe(&grown, map->slots[i].id) = map->slots[i];
    free(map->slots);
    *map = grown;
    return true;
}

bool id_map_add(struct id_map *map, uint64_t id, void *value)
{
    if (!id || (2 * map->count >= map->slot_count && !grow(map)))
        return false;

    struct id_entry *entry = probe(map, id);
    if (entry->id)
        return false;
    *entry = (struct id_entry){id, value};
    map->count++;
    return true;
}

void *id_map_take(struct id_map *map, uint64_t id)
{
    struct id_entry *entry = map->count ? probe(map, id) : NULL;
    if (!entry || !entry->id)
        return NULL;

    void *value = entry->value;
    size_t mask = map->slot_count - 1;
    size_t hole = (size_t)(entry - map->slots);
    for (size_t next = (hole + 1) & mask; map->slots[next].id; next = (next + 1) & mask) {
        if (((next - home_of(map, map->slots[next].id)) & mask) >= ((next - hole) & mask)) {
            map->slots[hole] = map->slots[next];
            hole = next;
        }
    }

    map->slots[hole] = (struct id_entry){0};
    map->count--;
    return value;
}

void id_map_free(struct id_map *map)
{
    free(map->slots);
    *map = (struct id_map){0};
}
