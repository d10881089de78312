/* Very many paths, each with an id and a short note, and found by path or by id. They lie packed,
 * and a name borrows its start from an earlier one, so that long paths cost no more than short
 * ones. A zeroed archive is empty and ready.
 *
 * An entry is known by a number, where 0 is none. It lasts until its name is put again or removed,
 * or the archive is tidied. */
#ifndef BASE_ARCHIVE_H
#define BASE_ARCHIVE_H

#include "base/buffer.h"
#include "base/slots.h"

enum { LONGEST_NOTE = UINT8_MAX };

struct archive {
    size_t count;
    struct buffer entries; /* in the order of their coming; removed ones stay until it is tidied */
    size_t removed_size;
    struct slots by_name, by_id;
    size_t stem, stem_uses; /* the entry whose name the next ones borrow from */
    size_t found;           /* by name, most recently */
};

/* If several entries have the same id, one owns it. */
enum id_claim { ID_TAKEN_OVER, ID_IF_FREE };

/* Leaves it empty and ready. */
void archive_free(struct archive *archive);

/* Fastest where names are asked for in the order in which they were put. */
size_t archive_find(struct archive *archive, struct bytes name);

/* The owner of the id. Nothing owns 0. */
size_t archive_find_id(const struct archive *archive, int64_t id);

/* In the order in which they were put, from 0 on. `entry` may have been removed meanwhile. */
size_t archive_next(const struct archive *archive, size_t entry);

int64_t archive_id(const struct archive *archive, size_t entry);

/* Padded, and valid until the next change. */
struct bytes archive_note(const struct archive *archive, size_t entry);

/* Replaces what `room` held. */
struct bytes archive_name(const struct archive *archive, size_t entry, struct buffer *room);

/* Sets a flag that is the caller's to use, and returns what it was. A new entry has it unset. */
bool archive_mark(struct archive *archive, size_t entry, bool marked);

/* Replaces the entry of that name, if there is one. */
size_t archive_put(struct archive *archive, struct bytes name, int64_t id, enum id_claim claim,
                   struct bytes note);

/* `entry` may be 0. */
void archive_remove(struct archive *archive, size_t entry);

/* Reuses the room of removed entries, once there is enough of it. */
void archive_tidy(struct archive *archive);

#endif
