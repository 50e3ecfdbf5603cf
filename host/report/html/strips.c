/* Writes a strip's blocks as lists of numbers, for page/timeline_strip.js. */
#include "report/html/blocks.h"

#include <inttypes.h>
#include <math.h>

/* The page's numbers are doubles. */
#define LARGEST_EXACT (UINT64_C(1) << 53)

/* The fields that most events lack, or share with their neighbours. */
enum { NESTED, ID, CHANNEL, CYCLES, PRIORITY, LARGE_VALUE, BLOCK, THREAD, SM, RARE_FIELDS };

static const char *const field_keys[RARE_FIELDS] = {
    "nested_ns", "id", "channel", "cycles", "priority", "value", "block", "thread", "sm"};

struct rare_field {
    bool is_known;
    uint64_t value;
};

static bool is_mixed(const struct block *block)
{
    return block->layer_count > 1 && block->busy_ns > 0;
}

/* Writes six numbers: the gap before the block, its length, its site, its state, and a pair. The
 * state is count * 16, + 8 if accumulated, + 4 if it has several layers, + 2 if open, + 1 if
 * failed. The pair is a counter's least and most values, a merged block's busy and longest times,
 * or a single event's bytes or turns and its value + 1. */
static void write_block(FILE *out, const struct block *block, enum strip_kind kind, int64_t from_ns)
{
    int64_t pair[2] = {block->busy_ns, block->longest_ns};
    if (kind != STRIP_COUNTER && block->count == 1) {
        pair[0] = block->bytes < LARGEST_EXACT ? (int64_t)block->bytes : 0;
        pair[1] = block->has_value && block->value < LARGEST_EXACT ? (int64_t)block->value + 1 : 0;
    }
    uint64_t state = block->count * 16 + (block->accumulated ? 8 : 0) + (is_mixed(block) ? 4 : 0) +
                     (block->open ? 2 : 0) + block->failed;
    fprintf(out, "%" PRId64 ",%" PRId64 ",%" PRIu32 ",%" PRIu64 ",%" PRId64 ",%" PRId64,
            block->start_ns - from_ns, block->end_ns - block->start_ns, block->site, state, pair[0],
            pair[1]);
}

/* For each block with several layers, writes how many it has, and for each layer its site * 100 +
 * its percentage of the busy time. */
static void write_mixes(struct json_writer *json, const struct strip *strip)
{
    FILE *out = json->out;
    const char *separator = "";
    json_open(json, "mixes", '[');
    vector_each (&strip->blocks, const struct block, block) {
        if (!is_mixed(block))
            continue;

        fprintf(out, "%s%d", separator, block->layer_count);
        separator = ",";
        for (const struct layer_time *layer = block->layers;
             layer < block->layers + block->layer_count; layer++) {
            long percent = lroundf(100 * layer->ns / (float)block->busy_ns);
            fprintf(out, ",%ld", layer->site * 100L + MIN(percent, 99));
        }
    }
    json_close(json, ']');
}

static struct rare_field rare_field_of(const struct block *block, int field)
{
    switch (field) {
    case NESTED:
        return (struct rare_field){block->nested_ns > 0, (uint64_t)block->nested_ns};
    case ID:
        return (struct rare_field){block->id || block->is_message, block->id};
    case CHANNEL:
        return (struct rare_field){block->has_channel, block->channel};
    case CYCLES:
        return (struct rare_field){block->cycles, block->cycles};
    case PRIORITY:
        return (struct rare_field){block->is_message, block->value};
    case LARGE_VALUE:
        return (struct rare_field){block->has_value && block->value >= LARGEST_EXACT, block->value};
    case BLOCK:
        return (struct rare_field){block->place.block >= 0, (uint64_t)block->place.block};
    case THREAD:
        return (struct rare_field){block->place.thread >= 0, (uint64_t)block->place.thread};
    default:
        return (struct rare_field){block->place.sm >= 0, (uint64_t)block->place.sm};
    }
}

/* Writes a pair wherever the field changes between blocks of one event: the blocks since the last
 * change, and the new value. That is null if there is none, and a string if it is very large. */
static void write_changes(struct json_writer *json, const struct strip *strip, int field)
{
    struct rare_field last = {0};
    const struct block *changed = NULL;
    vector_each (&strip->blocks, const struct block, block) {
        struct rare_field now = block->count == 1 ? rare_field_of(block, field) : last;
        if (now.is_known == last.is_known && (!now.is_known || now.value == last.value))
            continue;

        if (!changed)
            json_open(json, field_keys[field], '[');
        fprintf(json->out, "%s%td,", changed ? "," : "",
                block - (changed ? changed : (const struct block *)strip->blocks.items));
        const char *quote = now.value < LARGEST_EXACT ? "" : "\"";
        if (now.is_known)
            fprintf(json->out, "%s%" PRIu64 "%s", quote, now.value, quote);
        else
            fputs("null", json->out);
        changed = block;
        last = now;
    }
    if (changed)
        json_close(json, ']');
}

void strip_write(struct json_writer *json, const struct strip *strip)
{
    static const char *const kinds[] = {"spans", "marks", "counter"};
    json_open(json, NULL, '{');
    json_string(json, "kind", kinds[strip->kind]);
    json_open(json, "blocks", '[');

    const struct block *before = NULL;
    vector_each (&strip->blocks, const struct block, block) {
        fputs(before ? "," : "", json->out);
        write_block(json->out, block, strip->kind, before ? before->end_ns : 0);
        before = block;
    }
    json_close(json, ']');
    write_mixes(json, strip);

    json_open(json, "fields", '{');
    for (int field = 0; field < RARE_FIELDS; field++)
        write_changes(json, strip, field);
    json_close(json, '}');
    json_close(json, '}');
}
