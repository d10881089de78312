/* The XML that Blob Storage answers with: a page of a listing, or an error. */
#ifndef SOURCE_AZBLOB_XML_H
#define SOURCE_AZBLOB_XML_H

#include "base/arena.h"
#include "base/error.h"

struct blob {
    const char *name;
    const char *etag; /* in quotes */
    int64_t size;
    int64_t modified; /* or NO_TIME */
    bool appends;     /* an append blob, whose bytes never change once written */
};

/* A zeroed page is ready. */
struct page {
    struct blob *blobs;
    size_t count, capacity;
    const char *marker; /* of the next page; nullptr on the last */
    struct arena strings;
};

void page_free(struct page *page);

/* Replaces what the page held. */
int xml_read_page(struct bytes xml, struct page *page, struct error *error);

/* Adds the code and message of an error reply, if it is one, to the text of `error`. */
void xml_quote_error(struct bytes xml, struct error *error);

#endif
