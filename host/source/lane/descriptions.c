/* Finds a named site's slot in a tap's control block, and validates what it holds. */
#include "source/lane/descriptions.h"

#include "event/words.h"

/* A writer's release store ensures that a slot arrives before any record that needs it. */
static uint64_t load(const gt_u64 *word)
{
    return __atomic_load_n(word, __ATOMIC_RELAXED);
}

static const struct gt_site_slot *find_slot(const struct gt_control_block *control, uint64_t list,
                                            uint32_t number)
{
    if (number < GT_FIRST_LOOKED_UP || number >= GT_SITE_OVERFLOW)
        return NULL;
    if (number < GT_FIRST_LISTED)
        return &control->sites[number - GT_FIRST_LOOKED_UP];

    uint64_t key = GT_LISTED_KEY(list, number - GT_FIRST_LISTED);
    for (uint32_t probe = 0; list && probe < GT_SITE_PROBES; probe++)
        if (load(&control->sites[GT_SITE_SLOT(key, probe)].key) == key)
            return &control->sites[GT_SITE_SLOT(key, probe)];
    return NULL;
}

static const char *text_of(struct table *names, const uint64_t *words, size_t count)
{
    size_t bytes = strnlen((const char *)words, count * sizeof *words);
    return bytes ? text_intern_sized(names, (const char *)words, bytes) : NULL;
}

static gt_site_class class_of(uint64_t line_word)
{
    uint8_t site_class = (uint8_t)(line_word >> GT_LINE_CLASS_SHIFT);
    return site_class < SITE_CLASSES ? (gt_site_class)site_class : GT_SITE_WORK;
}

bool description_read(const struct gt_control_block *control, uint64_t list, uint32_t number,
                      struct table *names, struct description *description)
{
    const struct gt_site_slot *slot = find_slot(control, list, number);
    if (!slot)
        return false;

    uint64_t words[GT_DESCRIPTION_WORDS];
    for (size_t i = 0; i < GT_DESCRIPTION_WORDS; i++)
        words[i] = load(&slot->description[i]);

    *description = (struct description){
        .name = text_of(names, &words[GT_WORD_NAME], GT_WORD_FILE - GT_WORD_NAME),
        .file = text_of(names, &words[GT_WORD_FILE], GT_WORD_LINE - GT_WORD_FILE),
        .line = (uint32_t)words[GT_WORD_LINE],
        .site_class = class_of(words[GT_WORD_LINE]),
        .bytes = words[GT_WORD_BYTES],
        .flops = words[GT_WORD_FLOPS],
        .pairing = (uint8_t)(words[GT_WORD_LINE] >> GT_LINE_PAIRING_SHIFT),
    };
    return description->name != NULL;
}

bool descriptions_have_idle_site(const struct gt_control_block *control)
{
    for (size_t slot = 0; slot < GT_SITE_SLOTS; slot++)
        if (class_of(load(&control->sites[slot].description[GT_WORD_LINE])) == GT_SITE_IDLE)
            return true;
    return false;
}
