#include "source/eventhubs/event.h"
#include "json/scan.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever the message, its headers are one JSON value. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct batch batch = {};
    struct buffer scratch = {}, json = {};
    struct parcel *parcel = batch_add(&batch);
    struct event event;

    event_read(bytes_at(data, size), &event);
    event_pack(&event, parcel, &batch.arena, &scratch);
    parcel->message.write_headers(parcel->message.headers, &json);

    const struct json_scan scan = json_scan(buffer_view(&json));
    if (scan.status != JSON_VALID || scan.end != json.size)
        abort();
    buffer_free(&json);
    buffer_free(&scratch);
    batch_free(&batch);
    return 0;
}
