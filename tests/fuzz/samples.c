/* Making traces with the real writers and encoder, on a simulated clock. */
#include "fuzz/samples.h"

#include <stdarg.h>
#include <string.h>
#include <zstd.h>

#include "analysis/collectives/operations.h"
#include "event/note/note.h"
#include "fuzz/commands.h"
#include "gtap/format.h"
#include "gtap/output.h"
#include "job/traces.h"
#include "support/rig.h"

/* The text has ' for ". */
PRINTF_LIKE(2) static void print(struct buffer *json, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    buffer_append(json, text, strlen(text));
}

static const struct {
    const char *category;
    const char *name;
    int thread;
    int start_us;
    int duration_us;
    int call;
    const char *arguments;
} step_spans[] = {
    {"cuda_runtime", "cudaMemcpyAsync", 1, 1, 5, 1, ""},
    {"gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 7, 8, 90, 1, ",'bytes':4096,'device':0"},
    {"cpu_op", "aten::mm", 1, 10, 20, 0, ",'Input Dims':[[8,4],[]],'Input type':['float','']"},
    {"cuda_runtime", "cudaLaunchKernel", 1, 12, 5, 2, ""},
    {"kernel", "gemm<\\u00e9>", 7, 100, 200, 2, ",'stream':7,'grid':[1,2,3],'occupancy':0.5"},
    {"cuda_runtime", "cudaEventRecord", 1, 32, 1, 3, ""},
    {"cuda_runtime", "cudaStreamWaitEvent", 1, 34, 1, 4, ""},
    {"cuda_sync", "Stream Wait Event", 9, 34, 1, 4,
     ",'wait_on_stream':7,'wait_on_cuda_event_record_corr_id':3"},
    {"cpu_op", "record_param_comms", 1, 40, 20, 0,
     ",'Collective name':'allreduce','dtype':'Float','In msg nelems':64,'Out msg nelems':64,"
     "'Group size':2,'Process Group Name':'0','Process Group Ranks':'[0, 1]'"},
    {"user_annotation", "nccl:all_reduce", 1, 41, 15, 0,
     ",'Input Dims':[[64]],'Input type':['float']"},
    {"cuda_driver", "cuLaunchKernelEx", 1, 42, 5, 5, ""},
    {"kernel", "ncclDevKernel_AllReduce_Sum_f32", 9, 305, 400, 5, ",'stream':9"},
    {"cuda_runtime", "cudaDeviceSynchronize", 1, 70, 640, 6, ""},
};

void sample_pytorch(struct buffer *json, int rank, int steps)
{
    print(json,
          "{'distributedInfo':{'rank':%d,'world_size':2,'pg_count':1},'host_name':'a',"
          "'baseTimeNanoseconds':1700000000000000000,'traceEvents':[\n",
          rank);
    for (int step = 0; step < steps; step++) {
        print(json,
              "{'ph':'X','cat':'user_annotation','name':'ProfilerStep#%d','pid':0,'tid':1,"
              "'ts':%d,'dur':990},\n",
              step, 1000 * step);
        for (size_t i = 0; i < COUNT_OF(step_spans); i++)
            print(json,
                  "{'ph':'X','cat':'%s','name':'%s','pid':0,'tid':%d,'ts':%d.25,'dur':%d,"
                  "'args':{'correlation':%d%s}},\n",
                  step_spans[i].category, step_spans[i].name, step_spans[i].thread,
                  1000 * step + step_spans[i].start_us, step_spans[i].duration_us,
                  10 * step + step_spans[i].call, step_spans[i].arguments);
    }
    print(json,
          "{'ph':'B','name':'a','pid':0,'tid':'t','ts':1},{'ph':'E','pid':0,'tid':'t','ts':2},"
          "{'ph':'b','cat':'c','name':'b','id':'0x1','ts':3},"
          "{'ph':'e','cat':'c','name':'b','id':'0x1','ts':4},"
          "{'ph':'S','name':'b','id2':{'local':1},'ts':3},{'ph':'i','name':'m','ts':5},"
          "{'ph':'C','name':'c','ts':6,'args':{'x':1.5,'y':nan}},{'ph':'s','id':1,'ts':7},"
          "{'ph':'M','name':'process_name','pid':0,'args':{'name':'python'}},"
          "{'ph':'M','name':'thread_name','pid':0,'tid':1,'args':{'name':'main'}}]}");
}

void sample_writers(int rounds)
{
    gt_lane lanes[2];
    simulation.blocks = 2;
    for (uint32_t i = 0; i < 2; i++) {
        simulation.block = i;
        simulation.sm_number = 1 + i;
        lanes[i] = gt_lane_open_as(rig.device, true, "kernel");
        GT_ROLE(lanes[i], i);
    }

    for (gt_u32 round = 0; round < (gt_u32)rounds; round++) {
        gt_lane *lane = &lanes[round % 2];
        gt_cycles cycles = GT_CYCLES();
        GT_TAG(*lane, 1 + round, round % 2);
        GT_BEGIN_VALUE(*lane, 0, round);
        GT_SEND(*lane, 2, round, 64, 1);
        rig_span(lane, 1, 1000 + 9000 * (round % 2));
        GT_RECEIVE(lanes[1 - round % 2], 2, round, 64, 0);
        GT_COUNTER(*lane, 3, -70);
        GT_MARK(*lane, 4);
        GT_END_FAILED(*lane, 0);
        GT_CYCLE_SPAN(*lane, 5, cycles);
    }

    GT_TAG(lanes[0], 0, 0);
    for (int i = 0; i < 10 * rounds; i++)
        rig_span(&lanes[0], 1, 100 + i);
    GT_CLOSE(lanes[0]);
    GT_BEGIN(lanes[1], 0);
}

static void add_notes(struct sink *sink)
{
    static const char *const notes[NOTE_KINDS] = {
        [NOTE_LOG] = "{'level':'error','source':'s','message':'m'}",
        [NOTE_ALERT] = "{'episode':1,'state':'degraded','name':'n','kind':'device','advice':'a',"
                       "'metric':'throughput','expected':2,'actual':1,'factor':2,'cost_ns':9}",
        [NOTE_REGIONS] = "{'statistics':[{'episode':1,'cost_ns':20}]}",
        [NOTE_STATE] = "{'time_ns':1,'gpus':[{'used_share':0.5}]}",
        [NOTE_DIAGNOSTIC] = "{'time_ns':1,'name':'n','passed':false,'severity':'error',"
                            "'message':'m','remedy':'r'}",
        [NOTE_DUMP] = "{}"};

    for (enum note_kind kind = 0; kind < NOTE_KINDS; kind++) {
        struct buffer json = {0};
        print(&json, "%s", notes[kind]);
        note_decode((struct note){.kind = kind, .time_ns = NS_PER_S},
                    (struct reader){json.bytes, json.size, false}, sink);
        buffer_free(&json);
    }
}

void sample_lanes(gtap_chunk_receiver *take, void *destination)
{
    struct gtap_encoder encoder;
    rig_open((struct rig_options){.pool = {2, 256, 0}});
    gtap_encoder_init(&encoder, &rig.catalog, 0, take, destination);
    rig.keeper.next = &encoder.sink;
    sample_writers(4);
    rig_snapshot();
    gtap_encoder_cut(&encoder);

    statistics_move_all(&rig.statistics, &encoder.sink);
    add_notes(&encoder.sink);
    gtap_encoder_record_trimmed(&encoder, NS_PER_S, false);
    gtap_encoder_end(&encoder);

    rig.keeper.next = NULL;
    gtap_encoder_free(&encoder);
    rig_close();
}

/* The second rank comes late to each, its second channel is slow, and it never begins the last. */
static void add_collectives(struct catalog *catalog, int rank, struct sink *sink)
{
    enum { COLLECTIVES = 10 };
    struct member member = {.key = {7, 0, (uint32_t)rank}, .name = "world", .size = 2, .nodes = 2};
    uint32_t wait = catalog_add_site(catalog, (struct site){.name = "wait"});
    struct part parts[] = {{0, NONE, 1, 1000, 0}, {1, NONE, 1, 9000, 0}, {1, wait, 2, 800, 400}};
    struct operation operation = {
        .site = catalog_add_site(catalog, (struct site){.name = "AllReduce", .origin = ORIGIN_GPU}),
        .member = catalog_add_member(catalog, member),
        .datatype = text_intern(&catalog->names, "float"),
        .bytes = 4096,
        .timing = TIMING_DEVICE,
        .duration_ns = 60000 - 50000 * rank,
        .parts = parts,
        .part_count = COUNT_OF(parts),
    };

    for (operation.sequence = 1; operation.sequence <= COLLECTIVES; operation.sequence++) {
        operation.start_ns = (int64_t)operation.sequence * 100000 - operation.duration_ns;
        sink_operation(sink, &operation);
    }

    struct vector open = {0};
    operation.duration_ns = 60 * NS_PER_S;
    if (rank == 0)
        operations_add(&open, &operation);
    sink_open_operations(sink, 0, &open);
    vector_free(&open);
}

void sample_collectives(int rank, gtap_chunk_receiver *take, void *destination)
{
    struct catalog catalog = {0};
    struct process *process = catalog_process(&catalog, catalog_add_process(&catalog));
    *process = (struct process){
        .rank = rank,
        .epoch_offset_ns = NS_PER_S,
        .alive_ns = 61 * NS_PER_S,
        .alignment = {CLOCK_FROM_MPI, {0, 100, 10}, {NS_PER_S, 200, 10}},
    };
    catalog_add_device(&catalog, (struct device){.key = {0, GT_BACKEND_CUDA, rank}, .name = "GPU"});

    struct gtap_encoder encoder;
    struct operations operations;
    gtap_encoder_init(&encoder, &catalog, 0, take, destination);
    operations_init(&operations, &catalog, OPERATIONS_FULL_HISTORY);
    operations.sink.next = &encoder.sink;
    add_collectives(&catalog, rank, &operations.sink);
    operations_pass_sums(&operations, &encoder.sink);
    gtap_encoder_record_alive(&encoder);
    gtap_encoder_cut(&encoder);

    operations_free(&operations);
    gtap_encoder_free(&encoder);
    catalog_free(&catalog);
}

void sample_import(int rank, gtap_chunk_receiver *take, void *destination)
{
    struct buffer json = {0};
    sample_pytorch(&json, rank, 3);
    const char *path = file_fill(0, json.bytes, json.size);
    buffer_free(&json);

    /* The encoder needs the process before its events, so the file is read twice. */
    struct catalog catalog = {0};
    struct gtap_encoder encoder;
    REQUIRE(traces_read_file(path, &catalog, &(struct sink){0}) == GT_OK, gt_last_error());
    gtap_encoder_init(&encoder, &catalog, 0, take, destination);
    encoder.sink.wants_arguments = rank == 0;
    REQUIRE(traces_read_file(path, &catalog, &encoder.sink) == GT_OK, gt_last_error());
    gtap_encoder_end(&encoder);
    gtap_encoder_free(&encoder);
    catalog_free(&catalog);
}

void chunk_to_file(void *file, struct buffer *chunk)
{
    static ZSTD_CCtx *compressor;
    compressor = compressor ? compressor : ZSTD_createCCtx();

    struct buffer *out = file;
    if (!out->size) {
        uint8_t start[GTAP_HEADER_BYTES];
        gtap_make_header(start);
        buffer_append(out, start, sizeof start);
    }

    size_t room = ZSTD_compressBound(chunk->size);
    uint8_t *header = buffer_reserve(out, GTAP_CHUNK_HEADER_BYTES + room);
    REQUIRE(header, "out of memory");
    uint8_t *packed = header + GTAP_CHUNK_HEADER_BYTES;
    size_t size = ZSTD_compressCCtx(compressor, packed, room, chunk->bytes, chunk->size, 1);

    gtap_make_chunk_header(header, size, chunk->size);
    out->size += GTAP_CHUNK_HEADER_BYTES + size;
    buffer_free(chunk);
}
