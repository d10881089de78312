/* The first line is a condition, and the rest a record to test and count. */
#include "query/count.h"
#include "query/filter.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void count_values(const struct paths *paths, const struct bytes *values)
{
    struct counter *counter = counter_new();
    struct error error;

    for (size_t i = 0; i < paths->count; i++)
        counter_add(counter, values[paths->items[i].slot], &error);
    counter_rank(counter);
    counter_free(counter);
}

static void test_record(const struct where *where, const struct paths *paths, struct bytes text)
{
    struct filter *filter = filter_new(where);
    struct buffer padded = {};
    struct json_index index;
    struct json_selection selection;

    buffer_add(&padded, text);
    json_index_init(&index);
    json_selection_init(&selection, &paths->selector);
    if (json_index_scan(&index, buffer_view(&padded)).status == JSON_VALID) {
        json_select(&selection, SLOT_BODY, json_root(&index));
        json_select(&selection, SLOT_META, json_root(&index));
        filter_accepts(filter, selection.values);
        count_values(paths, selection.values);
    }
    json_selection_free(&selection);
    json_index_free(&index);
    buffer_free(&padded);
    filter_free(filter);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes rest = bytes_at(data, size);
    char *text = bytes_to_string(bytes_split(&rest, '\n'));
    struct paths *paths = paths_new();
    struct error error;
    struct where *where = where_parse(text, paths, &error);

    if (where)
        test_record(where, paths, rest);
    where_free(where);
    paths_free(paths);
    free(text);
    return 0;
}
