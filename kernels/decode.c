/* A megakernel: blocks take a transformer's decode steps from a queue, one tile at a time.
 *
 * Tasks are numbered in an order that respects their dependencies, and a task may start once all
 * those of earlier stages are done. Blocks take tasks in that order, so none waits for a task that
 * has not been taken. */
#include "decode.h"

enum stage { EMBED, NORM, QKV, ATTENTION, PROJECTION, MLP_UP, MLP_DOWN, LOGITS, DEPENDENCY };

enum {
    LAYER_STAGES = 7,
    LAYER_TASKS = 2 + HEADS + (3 * WIDTH + WIDTH + HIDDEN + WIDTH) / TILE,
    STEP_TASKS = 1 + LAYERS * LAYER_TASKS + 1 + VOCABULARY / TILE
};

struct task {
    enum stage stage;
    unsigned layer; /* LAYERS after the last */
    unsigned tile;
    bool in_mlp;
    gt_u64 step;
};

DEVICE unsigned tiles_of(enum stage stage)
{
    switch (stage) {
    case QKV:
        return 3 * WIDTH / TILE;
    case ATTENTION:
        return HEADS;
    case MLP_UP:
        return HIDDEN / TILE;
    case PROJECTION:
    case MLP_DOWN:
        return WIDTH / TILE;
    case LOGITS:
        return VOCABULARY / TILE;
    default:
        return 1;
    }
}

/* A layer is norm, qkv, attention, projection, norm, mlp_up and mlp_down. */
DEVICE struct task task_of(gt_u64 number)
{
    struct task task = {EMBED, 0, (unsigned)(number % STEP_TASKS), false, number / STEP_TASKS};

    for (unsigned index = 0; task.tile >= tiles_of(task.stage); index++) {
        unsigned within = index % LAYER_STAGES;
        task.tile -= tiles_of(task.stage);
        task.layer = index / LAYER_STAGES;
        task.in_mlp = within >= 4;

        if (within == 0 || within == 4)
            task.stage = NORM;
        else if (task.layer == LAYERS)
            task.stage = LOGITS;
        else
            task.stage = (enum stage)(task.in_mlp ? MLP_UP + within - 5 : QKV + within - 1);
    }
    return task;
}

DEVICE float dot_column(const float *matrix, unsigned output, const float *inputs, size_t width)
{
    const float *weights = matrix + output / TILE * width * TILE + output % TILE;
    float sum = 0;
    for (size_t input = 0; input < width; input++)
        sum += inputs[input] * weights[input * TILE];
    return sum;
}

DEVICE void normalize(struct decode *state, const float *stream, const float *gain)
{
    float squares = 0;
    for (unsigned i = 0; i < WIDTH; i++)
        squares += stream[i] * stream[i];

    float scale = 1 / square_root(squares / WIDTH + NORM_EPSILON);
    EACH_THREAD (i, WIDTH)
        state->normed[i] = stream[i] * scale * gain[i];
}

DEVICE void attend(struct decode *state, unsigned layer, unsigned head, unsigned position)
{
    float *scores = state->scores[head];
    unsigned first = head * HEAD_WIDTH;

    EACH_THREAD (past, position + 1) {
        float sum = 0;
        for (unsigned i = first; i < first + HEAD_WIDTH; i++)
            sum += state->qkv[layer][position][i] * state->qkv[layer][past][WIDTH + i];
        scores[past] = sum / square_root((float)HEAD_WIDTH);
    }
    barrier();

    float highest = scores[0];
    for (unsigned past = 1; past <= position; past++)
        highest = scores[past] > highest ? scores[past] : highest;

    EACH_THREAD (i, HEAD_WIDTH) {
        float weights = 0;
        float sum = 0;
        for (unsigned past = 0; past <= position; past++) {
            float weight = exponential(scores[past] - highest);
            weights += weight;
            sum += weight * state->qkv[layer][past][2 * WIDTH + first + i];
        }
        state->attended[first + i] = sum / weights;
    }
}

DEVICE void multiply(struct decode *state, struct task task, unsigned output)
{
    const struct layer *layer = &state->model.layers[task.layer % LAYERS];
    unsigned position = (unsigned)(task.step % CONTEXT);

    if (task.stage == QKV) {
        state->qkv[task.layer][position][output] =
            dot_column(layer->qkv, output, state->normed, WIDTH);
    } else if (task.stage == PROJECTION) {
        state->midway[output] =
            state->stream[output] + dot_column(layer->projection, output, state->attended, WIDTH);
    } else if (task.stage == MLP_UP) {
        float gate = dot_column(layer->gate, output, state->normed, WIDTH);
        state->hidden[output] =
            gate / (1 + exponential(-gate)) * dot_column(layer->up, output, state->normed, WIDTH);
    } else if (task.stage == MLP_DOWN) {
        state->stream[output] =
            state->midway[output] + dot_column(layer->down, output, state->hidden, HIDDEN);
    } else {
        state->logits[task.step >= CONTEXT][position][output] =
            dot_column(state->model.head, output, state->normed, WIDTH);
    }
}

DEVICE void run_task(struct decode *state, struct task task)
{
    const struct model *model = &state->model;
    unsigned position = (unsigned)(task.step % CONTEXT);

    if (task.stage == EMBED) {
        EACH_THREAD (i, WIDTH)
            state->stream[i] =
                model->tokens[token_at(task.step)][i] + model->positions[position][i];
    } else if (task.stage == NORM && task.layer == LAYERS) {
        normalize(state, state->stream, model->final_gain);
    } else if (task.stage == NORM) {
        const struct layer *layer = &model->layers[task.layer];
        normalize(state, task.in_mlp ? state->midway : state->stream,
                  task.in_mlp ? layer->mlp_gain : layer->attention_gain);
    } else if (task.stage == ATTENTION) {
        attend(state, task.layer, task.tile, position);
    } else {
        EACH_THREAD (i, TILE)
            multiply(state, task, task.tile * TILE + i);
    }
}

/* Whoever has a step's first task decides whether it runs. After a stop, tasks are counted as done
 * but not run, so that every block that waits is let go. */
KERNEL decode(gt_device tap, void *memory, const gt_u64 *request)
{
    struct decode *state = (struct decode *)memory;
    gt_lane lane = gt_lane_open(tap, gt_block_leader());
    gt_u32 period = (gt_u32)state->control.trace_period;
    gt_u64 deadlock_round = state->control.deadlock_round ? state->control.deadlock_round : ~0ULL;

    for (bool stopped = false; !stopped; signal_others(&state->tasks_done)) {
        GT_ONE_IN(lane, period);
        gt_u64 number = from_leader(gt_block_leader() ? gt_fetch_add(&state->next_task, 1) : 0);
        struct task task = task_of(number);

        GT_BEGIN(lane, DEPENDENCY);
        bool ready = await(&state->tasks_done, number - task.tile, &state->control, request);
        GT_END(lane, DEPENDENCY);

        stopped = !ready || from_leader(gt_load(&state->stopped));
        if (!stopped && task.stage == EMBED && should_stop(task.step, &state->control, request)) {
            stopped = true;
            gt_store(&state->control.rounds, task.step);
            gt_store(&state->stopped, 1);
        }

        if (!stopped) {
            GT_BEGIN_VALUE(lane, task.stage, task.layer);

            /* The bug of `gputap demo hang`: a task waits for the end of its own stage. */
            if (task.step == deadlock_round && task.stage == ATTENTION && task.tile == 0)
                stopped = !await(&state->tasks_done, number + HEADS, &state->control, request);
            EACH_PASS (&state->control, task.stage) {
                run_task(state, task);
                barrier();
            }
            GT_END(lane, task.stage);
        }
    }
    GT_CLOSE(lane);
}

static struct shape shape_for(uint32_t cores)
{
    struct shape shape = {clamp_count(cores, 2, HIDDEN / TILE), 1};
    return shape;
}

static const char *const sites[] = {"embed",  "norm",     "qkv",    "attention", "projection",
                                    "mlp_up", "mlp_down", "logits", "dependency"};

static const gt_site_class classes[] = {GT_SITE_WORK, GT_SITE_WORK, GT_SITE_WORK,
                                        GT_SITE_WORK, GT_SITE_WORK, GT_SITE_WORK,
                                        GT_SITE_WORK, GT_SITE_WORK, GT_SITE_WAIT};

DEFINE_WORKLOAD(decode_workload) = {
    .name = "decode",
    .round_name = "tokens",
    .site_names = sites,
    .site_classes = classes,
    .site_count = COUNT(sites),
    .role_names = NULL,
    .role_count = 0,
    .stages = (1U << DEPENDENCY) - 1,
    .depth = 0,
    .shape_for = shape_for,
    .kernel = decode,
    .memory_bytes = sizeof(struct decode),
    .prepare = decode_prepare,
    .check = decode_check,
};
