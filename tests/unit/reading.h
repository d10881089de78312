/* Runs the reader on bytes in memory, and writes down what it hands on. */
#ifndef TESTS_READING_H
#define TESTS_READING_H

#include "source/outlet.h"
#include "source/reader/reader.h"
#include "json/lines.h"

#include <inttypes.h>
#include <stdlib.h>

struct reading {
    struct input input;
    struct request request;
    struct bytes content;
    size_t first_read, later_reads; /* the most that each gives; 0 is no limit */
    bool pauses;                    /* after every read */
    enum ending ending;

    struct place place;         /* where to start, and afterwards where it stopped */
    struct buffer transcript;   /* OFFSET:MESSAGE| for each message, then !CAUSE of any damage */
    struct position *positions; /* after each message */
    size_t count, capacity;
    struct arena stamps;

    int64_t given;
    bool paused;
};

static inline int reading_read(struct input *input, int64_t at, size_t room, struct buffer *out,
                               struct error *)
{
    struct reading *reading = (struct reading *)input;
    const size_t most = at == 0 ? reading->first_read : reading->later_reads;

    reading->paused = reading->pauses && !reading->paused;
    if (reading->paused || (size_t)at >= reading->content.size)
        return 0;

    const size_t size = MIN(MIN(room, most ? most : room), reading->content.size - (size_t)at);
    buffer_add(out, bytes_at(reading->content.data + at, size));
    reading->given += (int64_t)size;
    return 1;
}

/* A record of an Avro block is known by the size of the block. */
static inline void reading_note(struct reading *reading, const struct parcel *parcel, size_t index,
                                struct bytes message)
{
    struct position position = parcel_position(parcel, index + 1);

    buffer_format(&reading->transcript, "%" PRId64 ":", position.offset - 1);
    if (parcel->framing == FRAMING_AVRO_BLOCK)
        buffer_format(&reading->transcript, "avro %zu", message.size);
    else
        buffer_add(&reading->transcript, message);
    buffer_add_byte(&reading->transcript, '|');
    position.stamp = arena_copy(&reading->stamps, position.stamp);
    reading->positions =
        memory_grow(reading->positions, &reading->capacity, reading->count + 1, sizeof position);
    reading->positions[reading->count++] = position;
}

static inline void reading_split(struct reading *reading, const struct parcel *parcel)
{
    const size_t most_records = 100;
    const bool is_block = parcel->framing == FRAMING_AVRO_BLOCK;
    struct bytes rest = parcel->message.body;

    for (size_t i = 0; i < (is_block ? MIN(parcel->count, most_records) : parcel->count); i++) {
        struct bytes message = rest;

        if (parcel->framing == FRAMING_LINES)
            message = lines_next(&rest);
        else if (parcel->framing == FRAMING_VALUES)
            message = bytes_split(&rest, '\0');
        if (!message.data)
            abort();
        if (i >= parcel->skip)
            reading_note(reading, parcel, i, message);
    }
    if ((parcel->framing == FRAMING_LINES && lines_next(&rest).data) ||
        (parcel->framing == FRAMING_VALUES && rest.size))
        abort();
}

static inline int reading_drive(struct reading *reading, struct reader *reader, struct error *error)
{
    reader_start(reader, &(struct subject){BYTES("f"), BYTES("f"), 0, &reading->place, false});
    do
        if (reader_read(reader, &reading->input, error) < 0)
            return -1;
    while (reading->paused);
    return reader_end(reader, reading->ending, error);
}

/* Adds to the transcript, and returns it all. */
static inline struct bytes reading_run(struct reading *reading)
{
    struct error error;
    struct feed *feed = feed_new(SIZE_MAX, &error);
    struct slab_pool *pool = slab_pool_new();
    struct reader *reader = reader_new(&reading->request, feed, pool);
    uint64_t turn;

    reading->input.read = reading_read;
    reading->request.notes = notes_new(false, &error);

    const int result = reading_drive(reading, reader, &error);
    feed_end(feed);
    for (struct batch *batch; (batch = feed_take(feed, &turn)); feed_release(feed, batch))
        for (size_t i = 0; i < batch->count; i++)
            reading_split(reading, &batch->parcels[i]);
    if (result < 0 && reading->ending == ENDING_FINAL)
        buffer_format(&reading->transcript, "!%s", error.text);
    reader_free(reader);
    feed_free(feed);
    slab_pool_free(pool);
    notes_free(reading->request.notes);
    buffer_string(&reading->transcript);
    return buffer_view(&reading->transcript);
}

static inline struct reading reading_of(struct bytes content)
{
    return (struct reading){.request.max_size = MIB, .content = content, .ending = ENDING_FINAL};
}

static inline void reading_free(struct reading *reading)
{
    buffer_free(&reading->transcript);
    arena_free(&reading->stamps);
    free(reading->positions);
}

#endif
