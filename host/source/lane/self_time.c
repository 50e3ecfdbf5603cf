/* Works out a span's self time, from a history of the time that earlier spans covered. */
#include "source/lane/self_time.h"

#include <string.h>

#include "base/simd.h"

/* Thinning frees at least this many entries, if need be by merging the oldest intervals. */
enum { MIN_ROOM = 32 };

/* An interval with a multiple of this many spans is summed with no scalar steps. */
enum { VECTOR_SPANS = 16 };

void self_time_reset(struct self_time *self, int64_t time, uint32_t lane)
{
    self->now = (struct coverage){time, 0};
    self->room = SELF_TIME_HISTORY - lane % (SELF_TIME_HISTORY / 2);
    self->count = self->thinned = 0;
}

/* Returns the latest end of an interval from `from` that is at most an eighth of its age long. */
static int64_t merge_limit(int64_t from, int64_t now)
{
    return from + (now - from) / 9;
}

/* Merges what it can after entry `from` and before the last `exact`. Returns the new count. */
static size_t merge(struct self_time *self, size_t from, size_t exact, int64_t now)
{
    enum { STRIDE = 8 };
    size_t old = self->count > exact + 1 ? self->count - exact - 1 : 0;
    size_t kept = from;

    for (size_t i = from; i < self->count; kept++) {
        size_t first = i++;
        int64_t limit = merge_limit(self->history[first].time, now);
        while (i + STRIDE <= old && self->history[i + STRIDE].time <= limit)
            i += STRIDE;
        while (i < old && self->history[i + 1].time <= limit)
            i++;

        self->history[kept] = self->history[first];
        self->merged[kept] = self->merged[first] || i > first + 1;
    }
    return kept;
}

static void thin(struct self_time *self, int64_t now)
{
    size_t kept = merge(self, 0, SELF_TIME_EXACT, now);
    self->thinned = 0;
    self->room = SELF_TIME_HISTORY;
    self->count = MIN(kept, SELF_TIME_HISTORY - MIN_ROOM);
    size_t excess = kept - self->count;
    if (excess) {
        memmove(&self->history[1], &self->history[1 + excess],
                (self->count - 1) * sizeof self->history[0]);
        memmove(&self->merged[1], &self->merged[1 + excess], self->count - 1);
        self->merged[0] = true;
    }
}

static inline void push(struct self_time *self, struct coverage start)
{
    if (UNLIKELY(self->count == self->room))
        thin(self, start.time);
    self->history[self->count] = start;
    self->merged[self->count++] = false;
}

/* Forgets the starts from `time` on, and returns how much was covered by then. */
static int64_t rewind_to(struct self_time *self, int64_t time, int64_t known)
{
    struct coverage after = self->now;
    while (self->count > 0 && self->history[self->count - 1].time >= time)
        after = self->history[--self->count];
    if (self->count == 0 || after.time == time)
        return after.covered;

    struct coverage before = self->history[self->count - 1];
    if (!self->merged[self->count - 1])
        return MIN(before.covered + (time - before.time), after.covered);
    if (known != SELF_TIME_UNKNOWN)
        return CLAMP(known, before.covered, after.covered);

    double fraction = (double)(time - before.time) / (double)(after.time - before.time);
    return before.covered + (int64_t)(fraction * (double)(after.covered - before.covered));
}

int64_t self_time_add(struct self_time *self, int64_t start, int64_t end, int64_t covered_at_start)
{
    int64_t before =
        start < self->now.time ? rewind_to(self, start, covered_at_start) : self->now.covered;
    int64_t until = MAX(end, self->now.time);
    int64_t own = (until - start) - (self->now.covered - before);

    push(self, (struct coverage){start, before});
    self->now = (struct coverage){until, before + (until - start)};
    return CLAMP(own, 0, end - start);
}

/* Returns the spans' total duration. They do not overlap, so it fits in 32 bits. */
ALWAYS_INLINE uint32_t sum(const uint32_t *lengths, size_t count)
{
    uint32_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += lengths[i];
    return total;
}

/* Starts that would be thinned out at once are never stored. A long batch first thins only the
 * previous batch's entries, which postpones thinning the whole history. */
ALWAYS_INLINE void add_plain(struct self_time *self, int64_t base, const uint32_t *starts,
                             const uint32_t *lengths, size_t count)
{
    int64_t covered = self->now.covered;
    int64_t now = base + starts[count - 1] + lengths[count - 1];
    size_t old = count > SELF_TIME_EXACT ? count - SELF_TIME_EXACT : 0;
    if (old && self->thinned < self->count) {
        self->count = merge(self, self->thinned, 0, now);
        self->thinned = self->count - 1;
    }

    /* If the spans are evenly spaced, an interval can take a tenth of those that are left. Trying
     * that first saves a search, whose branches a CPU cannot predict. */
    size_t i = 0;
    while (i < old) {
        int64_t limit = merge_limit(base + starts[i], now) - base;
        size_t length = MIN((count - i) / 10, old - i);
        while (length > 1 && starts[i + length] > limit)
            length /= 2;
        length = length >= VECTOR_SPANS ? length / VECTOR_SPANS * VECTOR_SPANS : length;

        push(self, (struct coverage){base + starts[i], covered});
        self->merged[self->count - 1] = length > 1;
        covered += sum(&lengths[i], length);
        i += length;
    }

    /* Thinning leaves room for MIN_ROOM at a time. */
    while (i < count) {
        size_t more = MIN(count - i, MIN_ROOM);
        if (self->count + more > self->room)
            thin(self, base + starts[i]);

        struct coverage *added = &self->history[self->count];
        memset(&self->merged[self->count], false, more);
        self->count += more;
        for (size_t end = i + more; i < end; i++) {
            *added++ = (struct coverage){base + starts[i], covered};
            covered += lengths[i];
        }
    }
    self->now = (struct coverage){now, covered};
}

DEFINE_FOR_EACH_CPU(extern, self_time_add_plain,
                    (struct self_time * self, int64_t base, const uint32_t *starts,
                     const uint32_t *lengths, size_t count),
                    add_plain, self, base, starts, lengths, count)

/* Between two starts lie a span and then free time, but a merged interval is evenly covered. */
struct free_time self_time_fill(struct self_time *self, int64_t earliest, int64_t end,
                                int64_t amount)
{
    end = MAX(end, self->now.time);
    struct coverage after = {end, self->now.covered};
    int64_t covered = 0; /* the covered time in the part of a merged interval that is taken */
    size_t index = self->count;
    for (; index > 0 && after.time > earliest; after = self->history[--index]) {
        struct coverage before = self->history[index - 1];
        int64_t gap = (after.time - before.time) - (after.covered - before.covered);
        if (gap >= amount) {
            double scale = (double)(after.time - before.time) / (double)MAX(gap, 1);
            covered = self->merged[index - 1] ? (int64_t)((double)amount * scale) - amount : 0;
            break;
        }
        amount -= gap;
    }

    struct free_time found = {CLAMP(after.time - amount - covered, MIN(earliest, end), end),
                              after.time};
    self_time_add(self, found.start, end, SELF_TIME_UNKNOWN);
    return found;
}

void self_time_skip_to(struct self_time *self, int64_t time)
{
    if (time > self->now.time)
        self_time_add(self, self->now.time, time, SELF_TIME_UNKNOWN);
}
