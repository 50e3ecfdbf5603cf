/* Copying texts, and the rows that point to them. */
#include "monitor/arena.h"

#include <stdlib.h>
#include <string.h>

struct piece {
    struct piece *older;
    uint64_t bytes[];
};

/* A NUL follows the copy. */
static void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    struct piece *piece = bytes ? malloc(sizeof *piece + size + 1) : NULL;
    arena->failed |= bytes && !piece;
    if (!piece)
        return NULL;

    piece->older = arena->newest;
    arena->newest = piece;
    ((char *)piece->bytes)[size] = '\0';
    return memcpy(piece->bytes, bytes, size);
}

const char *arena_text(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, text ? strnlen(text, TEXT_MAX_BYTES) : 0);
}

const struct gt_pair *arena_pairs(struct arena *arena, const struct gt_pair *pairs, size_t *count)
{
    size_t wanted = MIN(*count, MAX_PAIRS);
    struct gt_pair *copy = wanted ? arena_copy(arena, pairs, wanted * sizeof *pairs) : NULL;

    *count = copy ? wanted : 0;
    for (size_t i = 0; i < *count; i++) {
        copy[i].key = arena_text(arena, pairs[i].key ? pairs[i].key : "");
        copy[i].value = arena_text(arena, pairs[i].value ? pairs[i].value : "");
    }
    return copy;
}

void arena_free(struct arena *arena)
{
    for (struct piece *piece = arena->newest, *older; piece; piece = older) {
        older = piece->older;
        free(piece);
    }
    *arena = (struct arena){0};
}

void arena_own_entry(struct arena *arena, struct gt_log_entry *entry)
{
    entry->source = arena_text(arena, entry->source);
    entry->message = arena_text(arena, entry->message);
    entry->context = arena_pairs(arena, entry->context, &entry->context_count);

    const char **stack = (const char **)arena_copy(arena, entry->stack_count ? entry->stack : NULL,
                                                   entry->stack_count * sizeof *stack);
    for (size_t i = 0; stack && i < entry->stack_count; i++)
        stack[i] = arena_text(arena, stack[i]);
    entry->stack = stack;
}

void arena_own_active(struct arena *arena, struct gt_active *active)
{
    active->name = arena_text(arena, active->name);
    active->type = arena_text(arena, active->type);
    active->kernel = arena_text(arena, active->kernel);
    active->metadata = arena_pairs(arena, active->metadata, &active->metadata_count);
    active->ranks = arena_copy(arena, active->rank_count ? active->ranks : NULL,
                               active->rank_count * sizeof *active->ranks);
    active->rank_count = active->ranks ? active->rank_count : 0;
}

void arena_own_alert(struct arena *arena, struct gt_alert *alert)
{
    alert->name = arena_text(arena, alert->name);
    alert->kernel = arena_text(arena, alert->kernel);
}
