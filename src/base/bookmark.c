#include "base/bookmark.h"

#include <stdlib.h>

static void free_stamp(const struct position *position)
{
    if (position)
        free((void *)position->stamp.data);
}

void bookmark_init(struct bookmark *bookmark)
{
    *bookmark = (struct bookmark){TABLE_OF(struct position), TABLE_OF(int64_t), false};
}

void bookmark_init_change(struct bookmark *bookmark)
{
    bookmark_init(bookmark);
    bookmark->is_change = true;
}

void bookmark_drop_positions(struct bookmark *bookmark)
{
    for (struct table_entry *entry = bookmark->positions.first; entry; entry = entry->next)
        free_stamp(table_value(entry));
    table_free(&bookmark->positions);
}

void bookmark_free(struct bookmark *bookmark)
{
    bookmark_drop_positions(bookmark);
    table_free(&bookmark->unconfirmed);
}

const struct position *bookmark_find(const struct bookmark *bookmark, struct bytes stream)
{
    return table_find(&bookmark->positions, stream);
}

void bookmark_set(struct bookmark *bookmark, struct bytes stream, struct position position)
{
    if (position.offset == NO_OFFSET && !bookmark->is_change) {
        free_stamp(bookmark_find(bookmark, stream));
        table_remove(&bookmark->positions, stream);
        return;
    }

    struct position *kept = table_put(&bookmark->positions, stream, nullptr);
    if (bytes_equal(kept->stamp, position.stamp)) {
        position.stamp = kept->stamp;
    } else {
        position.stamp = bytes_at(bytes_to_string(position.stamp), position.stamp.size);
        free_stamp(kept);
    }
    *kept = position;
}

static void take(void *bookmark, struct bytes stream, struct position position)
{
    bookmark_set(bookmark, stream, position);
}

struct position_taker bookmark_taker(struct bookmark *bookmark)
{
    return (struct position_taker){bookmark, take};
}

void bookmark_show(const struct bookmark *bookmark, struct position_taker taker)
{
    for (struct table_entry *entry = bookmark->positions.first; entry; entry = entry->next)
        taker.take(taker.context, entry->key, *(struct position *)table_value(entry));
}

void bookmark_merge_ids(struct bookmark *bookmark, const struct bookmark *other)
{
    for (struct table_entry *entry = other->unconfirmed.first; entry; entry = entry->next)
        memcpy(table_put(&bookmark->unconfirmed, entry->key, nullptr), entry->value,
               sizeof(int64_t));
}

void bookmark_merge(struct bookmark *bookmark, const struct bookmark *other)
{
    bookmark_show(other, bookmark_taker(bookmark));
    bookmark_merge_ids(bookmark, other);
}
