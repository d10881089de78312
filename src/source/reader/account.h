/* What a run knows of one file or blob, and its form in an archive, under the id of its edition. */
#ifndef SOURCE_READER_ACCOUNT_H
#define SOURCE_READER_ACCOUNT_H

#include "base/archive.h"
#include "source/reader/place.h"

struct account {
    struct place place;
    bool corrupt;  /* its position in the checkpoint */
    bool given_up; /* on this edition, by this run */
    bool reported; /* its damage, by this run */
};

/* See `archive_put`. */
size_t account_store(const struct account *account, struct archive *archive, struct bytes name,
                     enum id_claim claim);
struct account account_load(const struct archive *archive, size_t entry);

#endif
