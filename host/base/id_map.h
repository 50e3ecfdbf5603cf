/* A hash map from nonzero ids to pointers. Unlike a struct table, it can remove entries. */
#ifndef BASE_ID_MAP_H
#define BASE_ID_MAP_H

#include "base/macros.h"

struct id_entry {
    uint64_t id; /* 0 in an empty slot */
    void *value;
};

/* All zeros is an empty one. */
struct id_map {
    struct id_entry *slots;
    size_t slot_count;
    size_t count;
};

/* Both return the id's pointer, or NULL. id_map_take also removes the entry. */
void *id_map_find(const struct id_map *map, uint64_t id);
void *id_map_take(struct id_map *map, uint64_t id);

/* Returns false if the id is 0 or is there already, or memory ran out. */
bool id_map_add(struct id_map *map, uint64_t id, void *value);
void id_map_free(struct id_map *map);

#endif
