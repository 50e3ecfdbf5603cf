/* Writes, reads and copies a struct by walking its table of fields. */
#include "event/note/fields.h"

#include <gputap/host/health.h>
#include <math.h>
#include <string.h>

#include "event/words.h"

/* These name parts of `object`, at the offsets that `field` gives. */
#define AT(type, object, offset) (*(type *)((const char *)(object) + (offset)))
#define VALUE(type) AT(type, object, field->offset)
#define ITEM_COUNT AT(size_t, object, field->count_offset)
#define PRESENCE_FLAG AT(bool, object, field->flag_end - sizeof(bool))

uint64_t fields_bit(const struct note_field *fields, const char *key)
{
    for (size_t i = 0; fields[i].type; i++)
        if (!strcmp(fields[i].key, key))
            return UINT64_C(1) << i;
    return 0;
}

static void write_field(struct json_writer *json, const char *key, const struct note_field *field,
                        const void *object);

static void write_items(struct json_writer *json, const char *key, const struct note_field *field,
                        const void *object)
{
    const struct note_field *parts = field->parts;
    json_open(json, key, field->type == FIELD_MAP ? '{' : '[');
    for (size_t i = 0; i < ITEM_COUNT; i++) {
        const char *item = VALUE(const char *) + i * field->size;
        if (field->type == FIELD_MAP)
            write_field(json, parts->type == FIELD_TEXT ? *(char *const *)item : item, parts + 1,
                        item);
        else if (parts->key)
            fields_write_item(json, parts, item);
        else
            write_field(json, NULL, parts, item);
    }
    json_close(json, field->type == FIELD_MAP ? '}' : ']');
}

static void write_field(struct json_writer *json, const char *key, const struct note_field *field,
                        const void *object)
{
    enum field_type type = field->type;
    if (field->flag_end && !PRESENCE_FLAG)
        return;

    if (type == FIELD_TEXT) {
        json_string(json, key, VALUE(const char *));
    } else if (type == FIELD_CHARS && VALUE(char)) {
        json_string(json, key, &VALUE(char));
    } else if (type == FIELD_BOOL) {
        json_bool(json, key, VALUE(bool));
    } else if (type == FIELD_INT || (type == FIELD_WHOLE && VALUE(int64_t) >= 0)) {
        json_int(json, key, VALUE(int64_t));
    } else if (type == FIELD_UINT && (VALUE(uint64_t) || !field->omit_if_zero)) {
        json_uint(json, key, VALUE(uint64_t));
    } else if (type == FIELD_UINT32) {
        json_uint(json, key, VALUE(uint32_t));
    } else if (type == FIELD_DOUBLE || (type == FIELD_MEASURED && VALUE(double) >= 0)) {
        if (isfinite(VALUE(double)))
            json_double(json, key, VALUE(double));
    } else if (type == FIELD_WORD && VALUE(unsigned) < field->max_items) {
        json_string(json, key, field->words[VALUE(unsigned)]);
    } else if (type == FIELD_THROTTLING && VALUE(int64_t) >= 0) {
        json_open(json, key, '[');
        for (size_t bit = 0; bit < COUNT_OF(throttle_words); bit++)
            json_string(json, NULL, VALUE(int64_t) >> bit & 1 ? throttle_words[bit] : NULL);
        json_close(json, ']');
    } else if (type == FIELD_RANKS && VALUE(struct gt_rank_list).count >= 0) {
        json_open(json, key, '[');
        for (int64_t i = 0; i < MIN(VALUE(struct gt_rank_list).count, GT_STATE_RANKS); i++)
            json_index(json, NULL, VALUE(struct gt_rank_list).ranks[i]);
        json_close(json, ']');
    } else if (type == FIELD_OBJECT) {
        json_open(json, key, '{');
        fields_write(json, field->parts, &VALUE(char), 0);
        json_close(json, '}');
    } else if (type >= FIELD_LIST && (ITEM_COUNT || !field->omit_if_zero)) {
        write_items(json, key, field, object);
    }
}

void fields_write(struct json_writer *json, const struct note_field *fields, const void *object,
                  uint64_t left_out)
{
    for (size_t i = 0; fields[i].type; i++)
        if (!(left_out >> i & 1))
            write_field(json, fields[i].key, &fields[i], object);
}

void fields_write_item(struct json_writer *json, const struct note_field *fields, const void *item)
{
    write_field(json, NULL, &(struct note_field){.type = FIELD_OBJECT, .parts = fields}, item);
}

/* Each read_ function sets its field whatever `json` is, and returns whether `json` fitted it. */
static bool read_field(const cJSON *json, const struct note_field *field, void *object,
                       struct arena *arena);

static bool read_number(const cJSON *json, const struct note_field *field, void *object)
{
    enum field_type type = field->type;
    double number = cJSON_IsNumber(json) ? json->valuedouble : NAN;
    bool fits = isfinite(number) && (number >= 0 || type == FIELD_INT || type == FIELD_DOUBLE);

    if (type == FIELD_MEASURED || type == FIELD_DOUBLE) {
        VALUE(double) = fits ? number : type == FIELD_DOUBLE ? NAN : -1;
    } else if (type == FIELD_UINT32) {
        fits = fits && number <= UINT32_MAX;
        VALUE(uint32_t) = fits ? (uint32_t)number : 0;
    } else if (type == FIELD_UINT) {
        /* The largest integers round up to the limit when they are parsed as doubles. */
        fits = fits && number <= 0x1p64;
        VALUE(uint64_t) = !fits ? 0 : number < 0x1p64 ? (uint64_t)number : UINT64_MAX;
    } else {
        fits = fits && fabs(number) <= 0x1p63;
        VALUE(int64_t) = !fits ? -1 : number < 0x1p63 ? (int64_t)number : INT64_MAX;
    }
    return fits;
}

/* Returns `count` if `json` is not one of the words. */
static uint32_t read_word(const cJSON *json, const char *const *words, size_t count)
{
    return words_find(words, count, cJSON_IsString(json) ? json->valuestring : "");
}

static bool read_throttling(const cJSON *json, int64_t *bits)
{
    enum { WORDS = COUNT_OF(throttle_words) };
    *bits = cJSON_IsArray(json) ? 0 : -1;
    for (const cJSON *word = *bits ? NULL : json->child; word; word = word->next)
        *bits |= 1 << read_word(word, throttle_words, WORDS) & ((1 << WORDS) - 1);
    return *bits >= 0;
}

static bool read_ranks(const cJSON *json, int32_t ranks[GT_STATE_RANKS])
{
    const cJSON *rank = cJSON_IsArray(json) ? json->child : NULL;
    for (int i = 0; i < GT_STATE_RANKS; i++, rank = rank ? rank->next : NULL)
        ranks[i] = rank && cJSON_IsNumber(rank) ? rank->valueint : -1;
    return cJSON_IsArray(json);
}

/* An item that does not fit is left out. */
static bool read_items(const cJSON *json, const struct note_field *field, void *object,
                       struct arena *arena)
{
    const struct note_field *parts = field->parts;
    const struct note_field whole = {.type = FIELD_OBJECT, .parts = parts};
    bool is_map = field->type == FIELD_MAP;
    const struct note_field *value = is_map ? parts + 1 : parts->key ? &whole : parts;
    if (!(is_map ? cJSON_IsObject(json) : cJSON_IsArray(json)))
        return false;

    size_t room = MIN((size_t)cJSON_GetArraySize(json), field->max_items);
    char *items = VALUE(char *) = arena_allocate(arena, room * field->size);
    for (const cJSON *each = json->child; items && each && ITEM_COUNT < room; each = each->next) {
        char *item = items + ITEM_COUNT * field->size;
        if (is_map)
            read_field(&(cJSON){.type = cJSON_String, .valuestring = each->string}, parts, item,
                       arena);
        ITEM_COUNT += read_field(each, value, item, arena);
    }
    return true;
}

static bool read_field(const cJSON *json, const struct note_field *field, void *object,
                       struct arena *arena)
{
    const char *text = cJSON_GetStringValue(json);
    switch (field->type) {
    case FIELD_TEXT:
        return (VALUE(char *) = arena_copy_string(arena, text, SIZE_MAX)) != NULL;
    case FIELD_CHARS:
        snprintf(&VALUE(char), field->size, "%s", text ? text : "");
        return text != NULL;
    case FIELD_BOOL:
        VALUE(bool) = cJSON_IsTrue(json);
        return cJSON_IsBool(json);
    case FIELD_WORD:
        VALUE(unsigned) = read_word(json, field->words, field->max_items);
        VALUE(unsigned) %= field->max_items;
        return VALUE(unsigned) != 0;
    case FIELD_THROTTLING:
        return read_throttling(json, &VALUE(int64_t));
    case FIELD_RANKS:
        return read_ranks(json, VALUE(struct gt_rank_list).ranks);
    case FIELD_OBJECT:
        fields_read(json, field->parts, &VALUE(char), arena);
        return cJSON_IsObject(json);
    case FIELD_LIST:
    case FIELD_MAP:
        return read_items(json, field, object, arena);
    default:
        return read_number(json, field, object);
    }
}

uint64_t fields_read(const cJSON *json, const struct note_field *fields, void *object,
                     struct arena *arena)
{
    static const cJSON null = {.type = cJSON_NULL};
    uint64_t absent = 0;
    for (const struct note_field *field = fields; field->type; field++) {
        const cJSON *member =
            cJSON_IsObject(json) ? cJSON_GetObjectItemCaseSensitive(json, field->key) : NULL;
        bool is_present = read_field(member ? member : &null, field, object, arena);
        absent |= (uint64_t)!is_present << (field - fields);
        if (field->flag_end)
            PRESENCE_FLAG = is_present;
    }
    return absent;
}

/* A pointer is stored only if it changes, so a struct that is only being read may be constant. */
void fields_move(const struct note_field *fields, void *object, field_mover *move, void *context)
{
    for (const struct note_field *field = fields; field->type; field++) {
        if (field->type == FIELD_OBJECT) {
            fields_move(field->parts, &VALUE(char), move, context);
        } else if (field->type == FIELD_TEXT && (VALUE(char *) || field->is_required)) {
            char *text = move(context, VALUE(char *) ? VALUE(char *) : "", 0);
            if (text != VALUE(char *))
                VALUE(char *) = text;
        } else if (field->type >= FIELD_LIST) {
            size_t count = VALUE(char *) ? MIN(ITEM_COUNT, field->max_items) : 0;
            char *items = count ? move(context, VALUE(char *), count * field->size) : NULL;
            if (items != VALUE(char *) || count != ITEM_COUNT) {
                VALUE(char *) = items;
                ITEM_COUNT = items ? count : 0;
            }
            for (size_t i = 0; items && i < count; i++)
                fields_move(field->parts, items + i * field->size, move, context);
        }
    }
}

struct copier {
    struct arena *arena;
    size_t max_text_bytes;
};

static void *move_to_arena(void *context, const void *pointer, size_t size)
{
    const struct copier *copier = context;
    return size ? arena_copy(copier->arena, pointer, size)
                : arena_copy_string(copier->arena, pointer, copier->max_text_bytes);
}

void fields_own(const struct note_field *fields, void *object, struct arena *arena,
                size_t max_text_bytes)
{
    fields_move(fields, object, move_to_arena, &(struct copier){arena, max_text_bytes});
}
