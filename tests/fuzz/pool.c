/* Fuzzes what a kernel writes to its tap. The first part chooses the device's timer. Each other is
 * a step: what to do, a lane, and three numbers. What the host makes of them is reported, and is
 * recorded in a trace that must read back undamaged. */
#include "fuzz/commands.h"
#include "fuzz/samples.h"
#include "job/traces.h"
#include "source/lane/record.h"
#include "support/rig.h"

enum { LANES = 2, RECORDS = 128, TOLD_CONTROL_WORDS = 24 };

enum action {
    APPEND,       /* a label and two payloads, with the right lap */
    TRADE,        /* the lane's chunk for the next in the queue, whether or not that is granted */
    SCRIBBLE,     /* a slot of any chunk, and two halves */
    TELL_MAILBOX, /* a word, its value, and whether to leave that unsealed */
    TELL_CONTROL, /* likewise */
    TELL_NAME,    /* likewise */
    DRAIN,        /* the time that passes first, and whether it is thorough */
    PAUSE,        /* whether to */
    ACTIONS
};

enum { TIMERS = 3 };

static void open_rig(uint64_t timer)
{
    static const double ns_per_tick[TIMERS] = {0, 1, 10};
    rig_open((struct rig_options){.pool = {LANES, RECORDS, 0},
                                  .ns_per_tick = ns_per_tick[timer % TIMERS]});
}

static void add_step(struct buffer *seed, enum action action, uint32_t lane, uint64_t first,
                     uint64_t second, uint64_t third)
{
    const uint64_t numbers[] = {action, lane, first, second, third};
    part_begin(seed);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_put_uint(seed, numbers[i]);
}

static void copy_lane(struct buffer *seed, uint32_t lane)
{
    struct record record;
    for (struct gt_record *slot = rig_slot(lane, 0); record_load(slot, GT_FIRST_LAP, &record);) {
        if (record_is_control(&record, GT_CONTROL_LINK)) {
            add_step(seed, TRADE, lane, 0, 0, 0);
            slot = pool_chunk(&rig.pool, pool_chunk_of_limit(&rig.pool, (uint32_t)record.first));
        } else {
            add_step(seed, APPEND, lane, GT_LABEL(record.kind, record.site), record.first,
                     record.second);
        }
        slot++;
    }

    for (uint32_t which = 0; which < GT_COUNTS; which++)
        add_step(seed, TELL_MAILBOX, lane, which, pool_mailbox(&rig.pool, lane)->counts[which], 1);
}

static void copy_words(struct buffer *seed, enum action action, const gt_u64 *words, size_t count)
{
    for (size_t word = 0; word < count; word++)
        if (words[word])
            add_step(seed, action, 0, word, words[word], 1);
}

/* The longer runs fill the pool, and so leave a gap. The audits at the end settle what a mutation
 * has spoiled. */
static void make_seeds(struct vector *seeds)
{
    for (int timer = 0; timer < TIMERS; timer++) {
        for (int rounds = 2; rounds <= 8; rounds *= 4) {
            struct buffer *seed = seed_add(seeds);
            buffer_put_uint(seed, (uint64_t)timer);
            open_rig((uint64_t)timer);
            sample_writers(rounds);

            const struct gt_control_block *control = pool_control(&rig.pool);
            add_step(seed, DRAIN, 0, NS_PER_MS, 0, 0);
            copy_words(seed, TELL_CONTROL, (const gt_u64 *)control, TOLD_CONTROL_WORDS);
            copy_words(seed, TELL_NAME, (const gt_u64 *)&control->names,
                       sizeof control->names / sizeof(gt_u64));
            add_step(seed, TELL_CONTROL, 0, offsetof(struct gt_control_block, timer_step) / 8, 32,
                     0);
            for (uint32_t lane = 0; lane < LANES; lane++)
                copy_lane(seed, lane);
            if (rounds > 2)
                add_step(seed, SCRIBBLE, 1, 25, UINT64_MAX, 0);
            for (int audit = 0; audit < 10; audit++)
                add_step(seed, DRAIN, 0, LANES_AUDIT_NS, 1, 0);
            rig_close();
        }
    }
}

static void tell(void *place, size_t size, const uint64_t *numbers)
{
    ((gt_u64 *)place)[numbers[0] % (size / sizeof(gt_u64))] =
        numbers[2] ? numbers[1] : GT_SEAL(numbers[1]);
}

static void trade(struct gt_stream *stream)
{
    gt_take_chunk(rig.device, rig_directory(), stream);
}

/* The chunk's last slot is kept for a link. */
static void append(struct gt_stream *stream, const uint64_t *numbers)
{
    gt_u32 last = (stream->limit & ~GT_LIMIT_FLAGS) + GT_RESERVED_RECORDS * GT_RECORD_BYTES;
    if ((gt_u32)stream->cursor + GT_RECORD_BYTES == last) {
        trade(stream);
        rig_drain();
    }

    stream->cursor += GT_RECORD_BYTES;
    gt_fill_if(true, stream->cursor, gt_lap_bits_of(stream->limit),
               (gt_u32)numbers[0] % (1u << 2 * GT_HALF_LABEL_BITS), numbers[1], numbers[2]);
}

static void take_step(struct reader step, struct gt_stream *streams)
{
    enum action action = (enum action)(reader_uint(&step) % ACTIONS);
    uint32_t lane = (uint32_t)(reader_uint(&step) % LANES);
    uint64_t numbers[3];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = reader_uint(&step);

    struct gt_control_block *control = pool_control(&rig.pool);
    pool_used_flags(&rig.pool)[lane] = 1;
    if (action == APPEND) {
        append(&streams[lane], numbers);
    } else if (action == TRADE) {
        trade(&streams[lane]);
    } else if (action == SCRIBBLE) {
        uint64_t slots = (uint64_t)pool_chunk_count(&rig.pool) * rig.pool.chunk_records;
        pool_chunk(&rig.pool, 0)[numbers[0] % slots] = (struct gt_record){numbers[1], numbers[2]};
    } else if (action == TELL_MAILBOX) {
        tell(pool_mailbox(&rig.pool, lane), sizeof(struct gt_mailbox), numbers);
    } else if (action == TELL_CONTROL) {
        tell(control, TOLD_CONTROL_WORDS * sizeof(gt_u64), numbers);
    } else if (action == TELL_NAME) {
        tell(&control->names, sizeof control->names, numbers);
    } else if (action == DRAIN) {
        simulation.now_ns += (int64_t)(numbers[0] % (UINT64_C(1) << 48));
        rig.lanes->drain(rig.lanes, numbers[1]);
    } else {
        rig.lanes->pause(rig.lanes, numbers[0]);
    }
}

static void require_undamaged(struct sink *sink, enum trace_counter counter, uint64_t amount)
{
    (void)sink;
    REQUIRE(counter != COUNTER_DAMAGED_CHUNKS || !amount,
            "the encoder wrote what the decoder refuses");
}

static void read_back(const struct buffer *trace)
{
    struct catalog catalog = {0};
    const char *path = file_fill(0, trace->bytes, trace->size);
    REQUIRE(traces_read_file(path, &catalog, &(struct sink){.count = require_undamaged}) == GT_OK,
            gt_last_error());
    catalog_free(&catalog);
    command_run(COMMAND_REPORT, &path, 1);
}

static bool run(struct reader input)
{
    struct reader timer = part_take(&input);
    open_rig(reader_uint(&timer));

    struct buffer trace = {0};
    struct gtap_encoder encoder;
    gtap_encoder_init(&encoder, &rig.catalog, 0, chunk_to_file, &trace);
    rig.keeper.next = &encoder.sink;

    struct gt_stream streams[LANES];
    for (uint32_t lane = 0; lane < LANES; lane++) {
        streams[lane].lane = gt_lane_of(lane);
        gt_unpark(rig_state(lane), &streams[lane]);
    }
    while (input.left)
        take_step(part_take(&input), streams);

    write_reports(rig_snapshot());
    bool has_events = rig.events.count > 0;
    gtap_encoder_end(&encoder);
    rig.keeper.next = NULL;
    gtap_encoder_free(&encoder);
    rig_close();

    read_back(&trace);
    buffer_free(&trace);
    return has_events;
}

const struct fuzzer pool_fuzzer = {"pool", make_seeds, run};
