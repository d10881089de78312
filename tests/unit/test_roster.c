#include "base/roster.h"
#include "base/table.h"
#include "suite.h"

#include <stdio.h>

/* A table, which also keeps its order, says what is right. */
static void compare_with_table(unsigned seed, int id_count, size_t most)
{
    struct roster roster = {};
    struct table table = TABLE_OF(char);

    for (int step = 0; step < 100000; step++) {
        const int number = rand_r(&seed) % id_count;
        char text[64];
        const struct bytes id = bytes_at(text, (size_t)sprintf(text, "%*d", number % 40, number));
        bool added, agrees = true;

        if (rand_r(&seed) % 4 == 0) {
            roster_remove(&roster, id);
            table_remove(&table, id);
        } else {
            table_put(&table, id, &added);
            agrees = roster_add(&roster, id) == added;
        }
        if (table.count > most) {
            agrees &= bytes_equal(roster_take_oldest(&roster), table.first->key);
            table_remove(&table, table.first->key);
        }
        if (!agrees || roster.count != table.count)
            ck_abort_msg("they differ at step %d", step);
    }
    ck_assert_uint_le(roster.entries.size, 48 * MAX(1024, 4 * most));
    roster_free(&roster);
    table_free(&table);
}

START_TEST(a_roster_is_a_set_in_order_and_stays_small)
{
    compare_with_table(1, 5, 3);
    compare_with_table(2, 3000, 2000);
    compare_with_table(3, 1000000, 5000);
    compare_with_table(4, 500, 500);
}

SUITE(a_roster_is_a_set_in_order_and_stays_small)
