/* How a pool is sized, and where its chunks lie. */
#include <sys/mman.h>

#include "support/rig.h"
#include "support/test.h"

static const uint64_t BOUNDARY_BYTES = UINT64_C(1) << 32;

/* Only the arithmetic is tested, so the host's memory is addresses with nothing behind them. */
static gt_status reserve_only(struct backend_device *device, struct backend_memory *memory)
{
    (void)device;
    memory->mapped = mmap(NULL, memory->mapped_bytes, PROT_NONE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(memory->mapped, MAP_FAILED);
    memory->mapped_address = (uintptr_t)memory->mapped;
    memory->device_address = (uintptr_t)malloc(memory->device_bytes);
    return GT_OK;
}

static struct pool size_pool(uint32_t lanes, uint32_t lane_records)
{
    struct backend backend = cpu_backend;
    backend.allocate = reserve_only;
    struct backend_device device = {.backend = &backend, .ns_per_tick = 1};

    struct pool pool;
    assert_ok(pool_map(&pool, &device, (struct pool_options){lanes, lane_records, 0}));
    struct pool sized = pool;
    const char *end = (const char *)pool_chunk(&pool, pool_chunk_count(&pool));
    assert_true(end <= (const char *)pool.memory.mapped + pool.memory.mapped_bytes);
    assert_true((void *)pool_mailbox(&pool, lanes) <= (void *)pool_chunk(&pool, 0));
    pool_unmap(&pool);
    return sized;
}

static uint64_t slots_of(const struct pool *pool)
{
    return (uint64_t)pool_chunk_count(pool) * pool->chunk_records;
}

static const uint32_t lane_counts[] = {1, 2, 3, 5, 64, 132, 1000, 1025, 8448, 9728, 19456, 65537};

TEST(any_pool_has_a_reserve_for_each_lane_and_about_the_slots_asked_for)
{
    for (size_t i = 0; i < COUNT_OF(lane_counts); i++) {
        for (uint32_t records = POOL_MIN_LANE_RECORDS; records <= POOL_MAX_LANE_RECORDS;
             records *= 8) {
            struct pool pool = size_pool(lane_counts[i], records);
            assert_int_equal(pool.queue_chunks & (pool.queue_chunks - 1), 0);
            assert_true(pool.queue_chunks >= 2 * pool.lanes);
            assert_in_range(pool.chunk_records, GT_MIN_CHUNK_RECORDS, 512);
            assert_true(pool.memory.mapped_bytes < BOUNDARY_BYTES);

            uint64_t asked = MIN((uint64_t)pool.lanes * records, (UINT64_C(3) << 30) / 16);
            assert_true(slots_of(&pool) >= asked * 7 / 8);
            assert_true(slots_of(&pool) <= asked || pool.chunk_records == GT_MIN_CHUNK_RECORDS);
        }
    }
}

TEST(by_default_one_writer_can_fill_half_the_pool)
{
    for (size_t i = 0; i < COUNT_OF(lane_counts); i++) {
        struct pool pool = size_pool(lane_counts[i], 0);
        uint32_t for_one_writer = 1 + pool.queue_chunks - pool.lanes + 1;
        assert_true(2 * for_one_writer >= pool_chunk_count(&pool));
        assert_true(slots_of(&pool) <= MAX(pool.lanes * UINT64_C(1024), (128 << 20) / 16));
    }
}

static char *wanted_address;

static gt_status allocate_at_address(struct backend_device *device, struct backend_memory *memory)
{
    assert_ok(cpu_backend.allocate(device, memory));
    munmap(memory->mapped, memory->mapped_bytes);
    memory->mapped = mmap(wanted_address, memory->mapped_bytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    assert_ptr_equal(memory->mapped, wanted_address);
    memory->mapped_address = (uintptr_t)memory->mapped;
    return GT_OK;
}

/* Claims of many lengths, with gaps between the drains, end at every slot of every chunk. */
static void write_round_the_pool(void)
{
    uint64_t written = 0;
    for (int claim = 0; claim < 2000; claim++) {
        gt_lane lane = gt_lane_open(rig.device, true);
        for (int i = 0; i < claim % 23; i++, written++)
            rig_span(&lane, 0, 10);
        GT_CLOSE(lane);
        if (claim % 150 == 0) {
            rig_drain();
            simulation.now_ns += POOL_PERIOD_NS;
        }
    }

    const struct gt_statistics *row = gt_snapshot_find(rig_snapshot(), "site 0");
    assert_true(row->count > 5 * slots_of(&rig.pool) && rig_counter(COUNTER_DROPPED) > 0);
    assert_int_equal(row->count + rig_counter(COUNTER_DROPPED), written);
    assert_int_equal(row->total_ns, 10 * row->count);
}

/* A cursor moves in 32 bits. The boundary goes a page at a time from before the chunks to after. */
TEST(a_pool_may_lie_across_a_4_gib_boundary)
{
    const size_t page_bytes = 4096;
    const size_t margin_bytes = 4 << 20;
    const size_t reserved_bytes = BOUNDARY_BYTES + 2 * margin_bytes;
    size_t between_chunks = 0;

    for (size_t pages = 0; pages < 10; pages++) {
        char *reserved = mmap(NULL, reserved_bytes, PROT_NONE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        assert_ptr_not_equal(reserved, MAP_FAILED);
        char *boundary = reserved + margin_bytes;
        boundary += -(uintptr_t)boundary % BOUNDARY_BYTES;
        wanted_address =
            boundary - (sizeof(struct gt_control_block) / page_bytes + pages) * page_bytes;

        rig_open((struct rig_options){.pool = {3, 512, 0}, .allocate = allocate_at_address});
        for (uint32_t chunk = 1; chunk < pool_chunk_count(&rig.pool); chunk++)
            between_chunks += (char *)pool_chunk(&rig.pool, chunk) == boundary;
        write_round_the_pool();
        rig_close();
        munmap(reserved, reserved_bytes);
    }
    assert_true(between_chunks >= 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(
            any_pool_has_a_reserve_for_each_lane_and_about_the_slots_asked_for, close_rig),
        cmocka_unit_test_teardown(by_default_one_writer_can_fill_half_the_pool, close_rig),
        cmocka_unit_test_teardown(a_pool_may_lie_across_a_4_gib_boundary, close_rig),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
