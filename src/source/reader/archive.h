/* Accounts by name and by id. There may be millions, so they lie packed, in about 100 bytes each
 * however long their paths are. A zeroed archive is empty and ready.
 *
 * An entry is known by a number, where 0 is none. It lasts until its name is put again or removed,
 * or the archive is tidied. */
#ifndef SOURCE_READER_ARCHIVE_H
#define SOURCE_READER_ARCHIVE_H

#include "base/slots.h"
#include "source/reader/place.h"

struct account {
    struct place place;
    bool corrupt;  /* its position in the checkpoint */
    bool given_up; /* on this edition, by this run */
    bool reported; /* its damage, by this run */
};

struct archive {
    size_t count;
    struct buffer entries; /* in the order of their coming; removed ones stay until it is tidied */
    size_t removed_size;
    struct slots by_name, by_id;
    size_t stem, stem_uses; /* the entry whose name the next ones borrow from */
};

/* If several accounts have the same id, one owns it. */
enum id_claim { ID_TAKEN_OVER, ID_IF_FREE };

/* Leaves it empty and ready. */
void archive_free(struct archive *archive);

size_t archive_find(const struct archive *archive, struct bytes name);

/* The owner of the id. Nothing owns 0. */
size_t archive_find_id(const struct archive *archive, int64_t id);

/* In the order in which they were put, from 0 on. `entry` may have been removed meanwhile. */
size_t archive_next(const struct archive *archive, size_t entry);

int64_t archive_id(const struct archive *archive, size_t entry);
struct account archive_account(const struct archive *archive, size_t entry);

/* Replaces what `room` held. */
struct bytes archive_name(const struct archive *archive, size_t entry, struct buffer *room);

/* Sets a flag that is the caller's to use, and returns what it was. A new entry has it unset. */
bool archive_mark(struct archive *archive, size_t entry, bool marked);

/* Replaces the account of that name, if there is one. */
size_t archive_put(struct archive *archive, struct bytes name, const struct account *account,
                   enum id_claim claim);

/* `entry` may be 0. */
void archive_remove(struct archive *archive, size_t entry);

/* Gives back the room of removed entries, once they outweigh the others. */
void archive_tidy(struct archive *archive);

#endif
