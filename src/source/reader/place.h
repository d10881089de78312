/* How far one file or blob has been read, and its form in a checkpoint. */
#ifndef SOURCE_READER_PLACE_H
#define SOURCE_READER_PLACE_H

#include "base/message.h"
#include "source/reader/fingerprint.h"

/* Checkpoints hold these numbers. */
enum layout {
    LAYOUT_UNKNOWN,
    LAYOUT_LINES,
    LAYOUT_VALUES, /* JSON values that may span lines */
    LAYOUT_ARRAY,  /* the elements of an array that is too large to hold */
    LAYOUT_AVRO,
    LAYOUT_DATUM, /* the whole file is one message */
    LAYOUT_COUNT,
};

/* What the file system or the listing says of a file. */
struct edition {
    int64_t id; /* survives a rename; 0 if there is no such thing */
    int64_t size;
    int64_t version; /* changes with every write */
};

/* A zeroed place is the start. Bytes count after decompression and conversion to UTF-8. */
struct place {
    int64_t byte;        /* all before it has been cut into messages */
    int64_t offset;      /* of the first message from `byte` on */
    int64_t wanted;      /* messages before this offset are counted, but not handed on */
    int64_t header_byte; /* where the header of the present Avro container starts */
    struct fingerprint fingerprint;
    struct edition edition;
    int64_t gone_since; /* the second in which the file was first missed, or 0 */
    enum layout layout;
    bool finished; /* this edition has no more to give */
};

/* The offset of the next message to hand on. */
static inline int64_t place_next(const struct place *place)
{
    return MAX(place->offset, place->wanted);
}

/* Replaces the contents of `stamp` with all that a position has no field for. */
void place_write_stamp(const struct place *place, struct buffer *stamp);

/* False if no reader could have written this position. */
bool place_from_position(struct place *place, const struct position *position);

/* Makes the parcel one of no messages that moves the checkpoint to the place. */
void place_mark(const struct place *place, struct bytes stream, struct parcel *parcel,
                struct batch *batch);

#endif
