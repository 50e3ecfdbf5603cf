/* Which messages get an arrow. The command's tests cover calls and operations. */
#include <gputap/gputap.h>

#include "export/spool/flows.h"
#include "support/test.h"

struct message_end {
    uint8_t kind;
    uint64_t id;
};

/* The ends are on one track, a nanosecond apart. Gives a letter for each end: the same one for the
 * two of an arrow, and a dash for an end with none. */
static void assert_arrows(const struct message_end *ends, bool any_lost, const char *expected)
{
    struct catalog catalog = {0};
    struct flows flows;
    struct spooled events[8];
    char letters[COUNT_OF(events) + 1] = "";
    size_t count = strlen(expected);
    catalog_add_track(&catalog, (struct track){.name = "thread", .origin = ORIGIN_HOST});

    flows_init(&flows);
    for (size_t i = count; i-- > 0;) {
        events[i] = (struct spooled){.key = {.time_ns = (int64_t)i, .serial = i},
                                     .event = {.id = ends[i].id, .kind = ends[i].kind}};
        flows_add(&flows, &catalog, &events[i]);
    }

    flows_join(&flows, any_lost);
    for (size_t i = 0; i < count; i++) {
        letters[i] = '-';
        const struct vector *own = flows_of(&flows, &events[i]);
        vector_each (own, const struct flow_end, end) {
            assert_int_equal(end->starts, ends[i].kind == EVENT_SEND);
            letters[i] = (char)('a' + end->flow - 1);
        }
    }
    assert_string_equal(letters, expected);
    assert_ok(flows_status(&flows));
    flows_free(&flows);
    catalog_free(&catalog);
}

#define SEND(id) {EVENT_SEND, id}
#define RECEIVE(id) {EVENT_RECEIVE, id}
#define ENDS(...) ((const struct message_end[]){__VA_ARGS__})

TEST(ids_pair_even_if_the_clocks_put_the_receipt_first)
{
    assert_arrows(ENDS(SEND(0), RECEIVE(7), SEND(7), RECEIVE(0), SEND(9)), true, "abba-");
}

TEST(an_id_that_is_used_again_pairs_in_order)
{
    assert_arrows(ENDS(RECEIVE(1), SEND(1), SEND(1), RECEIVE(1), RECEIVE(1)), false, "-abab");
}

TEST(after_a_loss_such_an_id_gets_no_arrow)
{
    assert_arrows(ENDS(SEND(1), SEND(1), RECEIVE(1)), true, "---");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_pair_even_if_the_clocks_put_the_receipt_first),
        cmocka_unit_test(an_id_that_is_used_again_pairs_in_order),
        cmocka_unit_test(after_a_loss_such_an_id_gets_no_arrow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
