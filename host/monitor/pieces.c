/* Copying texts, and the rows that point to them. */
#include "monitor/pieces.h"

#include <stdlib.h>
#include <string.h>

struct piece {
    struct piece *older;
    uint64_t bytes[];
};

/* A NUL follows the copy. */
static void *pieces_copy(struct pieces *pieces, const void *bytes, size_t size)
{
    struct piece *piece = bytes ? malloc(sizeof *piece + size + 1) : NULL;
    pieces->failed |= bytes && !piece;
    if (!piece)
        return NULL;

    piece->older = pieces->newest;
    pieces->newest = piece;
    ((char *)piece->bytes)[size] = '\0';
    return memcpy(piece->bytes, bytes, size);
}

const char *pieces_text(struct pieces *pieces, const char *text)
{
    return pieces_copy(pieces, text, text ? strnlen(text, TEXT_MAX_BYTES) : 0);
}

const struct gt_pair *pieces_pairs(struct pieces *pieces, const struct gt_pair *pairs,
                                   size_t *count)
{
    size_t wanted = MIN(*count, MAX_PAIRS);
    struct gt_pair *copy = wanted ? pieces_copy(pieces, pairs, wanted * sizeof *pairs) : NULL;

    *count = copy ? wanted : 0;
    for (size_t i = 0; i < *count; i++) {
        copy[i].key = pieces_text(pieces, pairs[i].key ? pairs[i].key : "");
        copy[i].value = pieces_text(pieces, pairs[i].value ? pairs[i].value : "");
    }
    return copy;
}

void pieces_free(struct pieces *pieces)
{
    for (struct piece *piece = pieces->newest, *older; piece; piece = older) {
        older = piece->older;
        free(piece);
    }
    *pieces = (struct pieces){0};
}

void pieces_own_entry(struct pieces *pieces, struct gt_log_entry *entry)
{
    entry->source = pieces_text(pieces, entry->source);
    entry->message = pieces_text(pieces, entry->message);
    entry->context = pieces_pairs(pieces, entry->context, &entry->context_count);

    const char **stack = (const char **)pieces_copy(
        pieces, entry->stack_count ? entry->stack : NULL, entry->stack_count * sizeof *stack);
    for (size_t i = 0; stack && i < entry->stack_count; i++)
        stack[i] = pieces_text(pieces, stack[i]);
    entry->stack = stack;
}

void pieces_own_active(struct pieces *pieces, struct gt_active *active)
{
    active->name = pieces_text(pieces, active->name);
    active->type = pieces_text(pieces, active->type);
    active->kernel = pieces_text(pieces, active->kernel);
    active->metadata = pieces_pairs(pieces, active->metadata, &active->metadata_count);
    active->ranks = pieces_copy(pieces, active->rank_count ? active->ranks : NULL,
                                active->rank_count * sizeof *active->ranks);
    active->rank_count = active->ranks ? active->rank_count : 0;
}

void pieces_own_alert(struct pieces *pieces, struct gt_alert *alert)
{
    alert->name = pieces_text(pieces, alert->name);
    alert->kernel = pieces_text(pieces, alert->kernel);
}
