#include "source/azblob/xml.h"

#include "base/clock.h"
#include "net/url.h"

#include <expat.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define LISTING "/EnumerationResults"
#define BLOB LISTING "/Blobs/Blob"

/* Told of each element as it ends, with its path and its text. */
typedef void element_taker(void *context, const char *path, struct bytes text);

struct parse {
    element_taker *take;
    void *context;
    struct buffer path, text;
    bool encoded; /* the text is percent-encoded, as XML cannot hold some of its characters */
};

struct listing {
    struct page *page;
    struct blob blob;
    bool is_listing, lacks_something;
};

static void on_start(void *context, const char *name, const char **attributes)
{
    struct parse *parse = context;

    buffer_add_byte(&parse->path, '/');
    buffer_add_string(&parse->path, name);
    parse->text.size = 0;
    parse->encoded = false;
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], "Encoded") == 0)
            parse->encoded = strcmp(attributes[1], "true") == 0;
}

static void on_text(void *context, const char *text, int size)
{
    buffer_add(&((struct parse *)context)->text, bytes_at(text, (size_t)size));
}

static void on_end(void *context, const char *name)
{
    struct parse *parse = context;
    const struct bytes text = bytes_of(buffer_string(&parse->text));
    char *decoded = parse->encoded ? url_unescape(text) : nullptr;

    parse->take(parse->context, buffer_string(&parse->path), decoded ? bytes_of(decoded) : text);
    free(decoded);
    parse->path.size -= strlen(name) + 1;
    parse->text.size = 0;
    parse->encoded = false;
}

static bool parse_xml(struct bytes xml, element_taker *take, void *context)
{
    struct parse parse = {.take = take, .context = context};
    XML_Parser parser = memory_check(XML_ParserCreate(nullptr));

    XML_SetUserData(parser, &parse);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);

    const bool valid =
        xml.size <= INT_MAX && XML_Parse(parser, (const char *)xml.data, (int)xml.size, true);
    XML_ParserFree(parser);
    buffer_free(&parse.path);
    buffer_free(&parse.text);
    return valid;
}

void page_free(struct page *page)
{
    free(page->blobs);
    arena_free(&page->strings);
    *page = (struct page){};
}

/* The texts given to a taker end with a NUL. */
static const char *keep(struct page *page, struct bytes text)
{
    return (const char *)arena_copy(&page->strings, bytes_at(text.data, text.size + 1)).data;
}

/* A listing leaves out the quotes that HTTP wants. */
static const char *keep_etag(struct page *page, struct bytes text)
{
    if (text.data[0] == '"')
        return keep(page, text);

    char *quoted = string_format("\"%s\"", (const char *)text.data);
    const char *kept = keep(page, bytes_of(quoted));
    free(quoted);
    return kept;
}

static int64_t read_date(struct bytes text)
{
    struct tm date = {};

    if (!strptime((const char *)text.data, "%a, %d %b %Y %H:%M:%S GMT", &date))
        return NO_TIME;
    return time_from_parts(timegm(&date), 0);
}

static void end_blob(struct listing *listing)
{
    struct page *page = listing->page;
    const struct blob *blob = &listing->blob;

    if (blob->name && blob->etag && blob->size >= 0) {
        page->blobs = memory_grow(page->blobs, &page->capacity, page->count + 1, sizeof *blob);
        page->blobs[page->count++] = *blob;
    } else {
        listing->lacks_something = true;
    }
    listing->blob = (struct blob){.size = -1, .modified = NO_TIME};
}

static void take_listing(void *context, const char *path, struct bytes text)
{
    struct listing *listing = context;
    struct blob *blob = &listing->blob;

    if (strcmp(path, BLOB "/Name") == 0)
        blob->name = keep(listing->page, text);
    else if (strcmp(path, BLOB "/Properties/Etag") == 0)
        blob->etag = keep_etag(listing->page, text);
    else if (strcmp(path, BLOB "/Properties/Content-Length") == 0)
        listing->lacks_something |= !bytes_to_int64(text, &blob->size);
    else if (strcmp(path, BLOB "/Properties/Last-Modified") == 0)
        blob->modified = read_date(text);
    else if (strcmp(path, BLOB "/Properties/BlobType") == 0)
        blob->appends = bytes_equal(text, BYTES("AppendBlob"));
    else if (strcmp(path, BLOB) == 0)
        end_blob(listing);
    else if (strcmp(path, LISTING "/NextMarker") == 0 && text.size)
        listing->page->marker = keep(listing->page, text);
    else if (strcmp(path, LISTING) == 0)
        listing->is_listing = true;
}

int xml_read_page(struct bytes xml, struct page *page, struct error *error)
{
    struct listing listing = {.page = page, .blob = {.size = -1, .modified = NO_TIME}};

    page->count = 0;
    page->marker = nullptr;
    arena_reset(&page->strings);
    if (parse_xml(xml, take_listing, &listing) && listing.is_listing && !listing.lacks_something)
        return 0;
    return error_set(
        error, STATUS_UNREACHABLE,
        "the reply is not a listing of blobs; check that the endpoint is Blob Storage");
}

/* The other elements may quote a signature. */
static void take_error(void *context, const char *path, struct bytes text)
{
    if (strcmp(path, "/Error/Code") == 0 || strcmp(path, "/Error/Message") == 0)
        buffer_format(context, ": %s", (const char *)text.data);
}

void xml_quote_error(struct bytes xml, struct error *error)
{
    struct buffer words = {};

    buffer_add_string(&words, error->text);
    parse_xml(xml, take_error, &words);
    snprintf(error->text, sizeof error->text, "%s", buffer_string(&words));
    buffer_free(&words);
}
