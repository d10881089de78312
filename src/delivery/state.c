#include "delivery/state.h"

#include "delivery/spelling.h"
#include "json/value.h"
#include "json/writer.h"

enum { MOST_IDS = 1000 * 1000 };

/* The longest that Pub/Sub keeps a message. A queue may keep one longer, but then only a run that
 * was killed and not repeated for so long can meet it again. */
constexpr int64_t ID_LIFETIME = 31 * SECONDS_PER_DAY * NS_PER_SECOND;

static struct bytes next_id(struct bytes *list)
{
    size_t size;

    memcpy(&size, list->data, sizeof size);

    const struct bytes id = bytes_at(list->data + sizeof size, size);
    *list = bytes_after(*list, sizeof size + size);
    return id;
}

static void write_key(struct buffer *out, struct bytes name)
{
    json_write_comma(out);
    spelling_write_name(out, name);
    buffer_add_byte(out, ':');
}

void state_write_commit(int64_t number, const struct bookmark *change, struct bytes confirmed,
                        struct buffer *out)
{
    buffer_add_string(out, "{\"commit\":");
    buffer_add_int64(out, number);
    buffer_add_string(out, ",\"positions\":{");
    for (struct table_entry *entry = change->positions.first; entry; entry = entry->next) {
        write_key(out, entry->key);
        spelling_write_position(out, table_value(entry));
    }
    buffer_add_string(out, "},\"unconfirmed\":{");
    for (struct table_entry *entry = change->unconfirmed.first; entry; entry = entry->next) {
        write_key(out, entry->key);
        buffer_add_int64(out, *(const int64_t *)table_value(entry) / NS_PER_SECOND);
    }
    buffer_add_string(out, "},\"confirmed\":[");
    while (confirmed.size) {
        json_write_comma(out);
        spelling_write_name(out, next_id(&confirmed));
    }
    buffer_add_string(out, "]}");
}

void state_apply(struct state *state, const struct bookmark *change, struct bytes confirmed)
{
    while (confirmed.size)
        table_remove(&state->bookmark.unconfirmed, next_id(&confirmed));
    bookmark_merge(&state->bookmark, change);
    state->commits++;
}

bool state_read_positions(struct scroll *scroll, struct position_taker taker)
{
    struct spelling_room name_room = {}, stamp_room = {};
    struct position position;
    bool sound = true;

    scroll_enter(scroll);
    for (struct bytes key; sound && scroll_key(scroll, &key);)
        if ((sound = spelling_read_position(scroll_value(scroll), &position, &stamp_room)))
            taker.take(taker.context, spelling_read_key(key, &name_room), position);
    spelling_room_free(&name_room);
    spelling_room_free(&stamp_room);
    return sound;
}

bool state_read_ids(struct scroll *scroll, struct bookmark *bookmark)
{
    struct spelling_room room = {};
    bool sound = true;

    scroll_enter(scroll);
    for (struct bytes key; sound && scroll_key(scroll, &key);) {
        int64_t second;
        const int64_t time =
            bytes_to_int64(scroll_value(scroll), &second) ? time_from_parts(second, 0) : NO_TIME;

        if ((sound = time != NO_TIME))
            *(int64_t *)table_put(&bookmark->unconfirmed, spelling_read_key(key, &room), nullptr) =
                time;
    }
    spelling_room_free(&room);
    return sound;
}

static bool read_confirmed(struct bytes array, struct buffer *confirmed)
{
    struct spelling_room room = {};
    bool sound = json_kind_of(array) == JSON_IS_ARRAY;

    for (struct bytes item; sound && (item = json_next_item(&array)).data;) {
        const struct bytes id = spelling_read_name(item, &room);

        buffer_add(confirmed, bytes_at(&id.size, sizeof id.size));
        buffer_add(confirmed, id);
        sound = id.data != nullptr;
    }
    spelling_room_free(&room);
    return sound;
}

int64_t state_read_commit(struct scroll *scroll, struct bookmark *change, struct buffer *confirmed)
{
    int64_t number = 0;
    bool sound = true;

    scroll_enter(scroll);
    for (struct bytes key; sound && scroll_key(scroll, &key);) {
        if (bytes_equal(key, BYTES("commit")))
            sound = bytes_to_int64(scroll_value(scroll), &number);
        else if (bytes_equal(key, BYTES("positions")))
            sound = state_read_positions(scroll, bookmark_taker(change));
        else if (bytes_equal(key, BYTES("unconfirmed")))
            sound = state_read_ids(scroll, change);
        else
            sound = bytes_equal(key, BYTES("confirmed")) &&
                    read_confirmed(scroll_value(scroll), confirmed);
    }
    return sound && !scroll->flawed ? MAX(number, 0) : 0;
}

bool state_replay(struct state *state, struct bytes line)
{
    struct scroll scroll = scroll_of_text(line);
    struct buffer confirmed = {};
    struct bookmark change;

    bookmark_init_change(&change);

    const int64_t number = state_read_commit(&scroll, &change, &confirmed);
    const bool follows = scroll_finish(&scroll) && number && number <= state->commits + 1;
    if (follows && number > state->commits)
        state_apply(state, &change, buffer_view(&confirmed));
    bookmark_free(&change);
    buffer_free(&confirmed);
    return follows;
}

void state_expire(struct state *state, int64_t now)
{
    struct table *ids = &state->bookmark.unconfirmed;

    while (ids->first &&
           (ids->count > MOST_IDS || *(int64_t *)table_value(ids->first) < now - ID_LIFETIME))
        table_remove(ids, ids->first->key);
}
