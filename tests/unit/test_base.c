#include "base/clock.h"
#include "base/fifo.h"
#include "base/table.h"
#include "suite.h"

START_TEST(times_survive_a_round_trip)
{
    static const char *const cases[][2] = {
        {"2027-01-02", "2027-01-02T00:00:00Z"},
        {"2024-02-29T23:59:59.5+01:30", "2024-02-29T22:29:59.500Z"},
        {"1969-12-31T23:59:59.999999999Z", "1969-12-31T23:59:59.999999999Z"},
    };
    struct buffer text = {};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text.size = 0;
        time_write(&text, time_parse(bytes_of(cases[i][0])));
        assert_bytes(buffer_view(&text), cases[i][1]);
    }
    ck_assert(time_parse(BYTES("2023-02-29")) == NO_TIME);
    buffer_free(&text);
}

START_TEST(durations_have_units)
{
    int64_t ms;

    ck_assert(duration_parse("1.5m", &ms) && ms == 90000);
    ck_assert(duration_parse("250ms", &ms) && ms == 250);
    ck_assert(!duration_parse("-1s", &ms));
    ck_assert(!duration_parse("5 weeks", &ms));
}

START_TEST(numbers_that_overflow_are_refused)
{
    int64_t number;

    ck_assert(bytes_to_int64(BYTES("9223372036854775807"), &number) && number == INT64_MAX);
    ck_assert(!bytes_to_int64(BYTES("9223372036854775808"), &number));
    ck_assert(!bytes_to_int64(BYTES("-9223372036854775809"), &number));
    ck_assert(!bytes_to_int64(BYTES("18446744073709551617"), &number));
    ck_assert(!bytes_to_int64(BYTES(""), &number));
}

START_TEST(a_table_keeps_its_order_through_removals)
{
    struct table table = TABLE_OF(int);
    int expected = 1;

    for (int i = 0; i < 1000; i++)
        *(int *)table_put(&table, bytes_at(&i, sizeof i), nullptr) = i;
    for (int i = 0; i < 1000; i += 2)
        ck_assert(table_remove(&table, bytes_at(&i, sizeof i)));
    for (struct table_entry *entry = table.first; entry; entry = entry->next, expected += 2)
        ck_assert_int_eq(*(int *)table_value(entry), expected);
    ck_assert_int_eq(expected, 1001);
    table_free(&table);
}

START_TEST(a_fifo_gives_the_oldest_first)
{
    struct fifo fifo = FIFO_OF(int);

    for (int i = 0; i < 1000; i++) {
        *(int *)fifo_push(&fifo) = i;
        if (i % 2) {
            ck_assert_int_eq(*(int *)fifo_at(&fifo, 0), i / 2);
            fifo_pop(&fifo, 1);
        }
    }
    fifo_free(&fifo);
}

SUITE(times_survive_a_round_trip, durations_have_units, numbers_that_overflow_are_refused,
      a_table_keeps_its_order_through_removals, a_fifo_gives_the_oldest_first)
