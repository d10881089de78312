/* Any bytes as a reply of Blob Storage, and as the names in it. */
#include "source/azblob/xml.h"
#include "source/reader/capture.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct page page = {};
    struct error error = {};

    if (xml_read_page(bytes_at(data, size), &page, &error) < 0)
        xml_quote_error(bytes_at(data, size), &error);
    for (size_t i = 0; i < page.count; i++) {
        const struct blob *blob = &page.blobs[i];
        const struct capture_name name = capture_name_parse(bytes_of(blob->name));

        if (blob->size < 0 || blob->etag[0] != '"' || name.until < name.from)
            abort();
    }
    page_free(&page);
    return 0;
}
