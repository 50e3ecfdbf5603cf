/* Sizing, allocating and initialising the memory of one tap. */
#include "backend/rings.h"

#include <stdlib.h>

enum {
    DEFAULT_TOTAL_BYTES = 128 << 20,
    DEFAULT_MIN_RECORDS = 1024,
    DEFAULT_MAX_RECORDS = 65536,
    PAGE_BYTES = 65536 /* the largest in use */
};

static size_t round_to_pages(size_t bytes)
{
    return (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

static uint32_t default_records(uint32_t lanes)
{
    uint32_t records = DEFAULT_MAX_RECORDS;
    while (records > DEFAULT_MIN_RECORDS &&
           (size_t)lanes * records * sizeof(struct gt_record) > DEFAULT_TOTAL_BYTES)
        records /= 2;
    return records;
}

static gt_status upload_directory(struct rings *rings, int64_t wait_ns)
{
    struct gt_directory *directory = calloc(1, rings->memory.local_bytes);
    if (!directory)
        return FAIL_NO_MEMORY();

    *directory = (struct gt_directory){
        .board = rings->memory.shared_address,
        .mailboxes = rings->memory.shared_address + rings->mailboxes_offset,
        .lane_stride_bytes = rings->stride_bytes,
        .wait_ticks = (gt_u64)((double)wait_ns / rings->device.ns_per_tick),
        .retry_ticks = (gt_u64)(RINGS_RETRY_NS / rings->device.ns_per_tick),
        .lanes = rings->lanes,
        .ring_records = rings->records,
    };

    gt_status status = rings->device.backend->upload(&rings->device, &rings->memory, directory);
    free(directory);
    return status;
}

gt_status rings_map(struct rings *rings, const struct backend_device *device,
                    struct rings_options options)
{
    *rings = (struct rings){.device = *device};
    rings->lanes = options.lanes ? options.lanes : device->default_lanes;
    rings->records = options.records ? options.records : default_records(rings->lanes);

    /* The mailbox also keeps the stride off a power of two, where rings would share cache sets. */
    rings->stride_bytes = sizeof(struct gt_mailbox) + rings->records * sizeof(struct gt_record);
    rings->mailboxes_offset =
        round_to_pages(sizeof(struct gt_board) + rings->lanes * sizeof(gt_u64));
    rings->memory.shared_bytes =
        round_to_pages(rings->mailboxes_offset + rings->lanes * rings->stride_bytes);
    rings->memory.local_bytes =
        sizeof(struct gt_directory) + rings->lanes * sizeof(struct gt_lane_state);

    gt_status status = device->backend->allocate(&rings->device, &rings->memory);
    if (status == GT_OK)
        status = upload_directory(rings, options.wait_ns);
    if (status != GT_OK)
        rings_unmap(rings);
    return status;
}

void rings_unmap(struct rings *rings)
{
    rings->device.backend->release(&rings->device, &rings->memory);
    rings->device.backend->close(&rings->device);
    *rings = (struct rings){0};
}

gt_device rings_handle(const struct rings *rings)
{
    return (gt_device){
        .layout = GT_LAYOUT_VERSION,
        .backend = rings->device.backend->id,
        .directory = rings->memory.local_address,
    };
}
