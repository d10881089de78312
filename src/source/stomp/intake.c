#include "source/stomp/intake.h"

#include "source/stomp/headers.h"

/* As milliseconds this is in 1973; as seconds, past the year 5000. */
constexpr int64_t LEAST_TIME_IN_MS = 100'000'000'000;

void intake_init(struct intake *intake, const struct stomp_plan *plan, struct feed *feed)
{
    *intake = (struct intake){
        .plan = plan,
        .feed = feed,
        .queue = queue_new(plan->request, feed),
        .mixes_queues = plan->name_count > 1 || plan_is_wildcard(plan->names[0]),
    };
}

void intake_free(struct intake *intake)
{
    queue_free(intake->queue);
    buffer_free(&intake->name);
    buffer_free(&intake->id);
    buffer_free(&intake->stable_id);
    buffer_free(&intake->text);
}

static int64_t time_of(const struct dialect *dialect, const struct stomp_frame *frame)
{
    const struct bytes text = frame->known[HEADER_TIMESTAMP];
    int64_t stamp;

    if (!text.size || !bytes_to_int64(text, &stamp) || stamp <= 0)
        return NO_TIME;
    /* RabbitMQ passes on the producer's number, which AMQP has in seconds. */
    if (dialect->broker == BROKER_RABBITMQ && stamp < LEAST_TIME_IN_MS)
        return time_from_parts(stamp, 0);
    return time_from_ms(stamp);
}

/* Under a wildcard, the message says where it is from. For a RabbitMQ queue it says only where it
 * was sent, which may be an exchange. */
static struct bytes name_of(struct intake *intake, const struct dialect *dialect, size_t index,
                            const struct stomp_frame *frame)
{
    const struct stomp_plan *plan = intake->plan;
    const char *name = plan->names[index];
    const struct bytes prefix = plan->topic ? BYTES("/topic/") : BYTES("/queue/");
    const struct bytes destination = frame->known[HEADER_DESTINATION];

    if (!intake->mixes_queues || !plan_is_wildcard(name) || !destination.size ||
        (dialect->broker == BROKER_RABBITMQ && !plan->topic))
        return bytes_of(name);
    return frame_unescape(
        bytes_after(destination, bytes_start_with(destination, prefix) ? prefix.size : 0),
        &intake->name);
}

static bool warn_once(bool *warned)
{
    const bool first = !*warned;

    *warned = true;
    return first;
}

/* Sets `*stable` if a redelivery would have the same one. */
static struct bytes id_of(struct intake *intake, const struct dialect *dialect,
                          const struct stomp_frame *frame, bool *stable)
{
    const struct stomp_plan *plan = intake->plan;
    const struct bytes chosen = plan->id_header ? frame_find(frame, plan->id_header) : NO_BYTES;

    if (plan->id_header && !chosen.size && warn_once(&intake->warned_of_id))
        notes_warn(plan->request->notes,
                   "a message has no header '%s' for -X id-header; such messages may be repeated",
                   plan->id_header);
    *stable = chosen.size || (dialect->stable_ids && !plan->fleeting);
    return frame_unescape(chosen.size ? chosen : frame->known[HEADER_MESSAGE_ID], &intake->id);
}

/* A message that was sent to two queues has the same id in both. */
static struct bytes qualify(struct intake *intake, struct bytes name, struct bytes id)
{
    if (!intake->mixes_queues || !id.size)
        return id;
    intake->stable_id.size = 0;
    buffer_add(&intake->stable_id, name);
    buffer_add_byte(&intake->stable_id, ' ');
    buffer_add(&intake->stable_id, id);
    return buffer_view(&intake->stable_id);
}

static int judge_empty(struct intake *intake, const struct dialect *dialect, struct bytes id,
                       struct error *error)
{
    const struct stomp_plan *plan = intake->plan;
    const char *advice = dialect->broker == BROKER_ACTIVEMQ && !plan->convert
                             ? "-X convert=json has the broker convert it"
                             : "a JMS client can read it";

    if (plan->request->consume && !plan->consume_empty)
        return error_set(error, STATUS_BAD_DATA,
                         "message %.*s has no content, so it may be a JMS map, object or stream "
                         "that would be lost; %s, and -X empty=consume takes it as it is",
                         BYTES_SHOWN(id), advice);
    if (!plan->consume_empty && !plan->convert && warn_once(&intake->warned_of_empty))
        notes_warn(plan->request->notes,
                   "message %.*s has no content, so it may be a JMS map or object; %s",
                   BYTES_SHOWN(id), advice);
    return 0;
}

/* Java writes NUL as C0 80. Its surrogate pairs are mended with the rest of the decoding. */
static struct bytes mend_nuls(struct bytes text, struct buffer *scratch)
{
    const uint8_t *found = memchr(text.data, 0xc0, text.size);

    if (!found)
        return text;
    scratch->size = 0;
    while ((found = memmem(text.data, text.size, "\xc0\x80", 2))) {
        buffer_add(scratch, bytes_between(text.data, found));
        buffer_add_byte(scratch, '\0');
        text = bytes_between(found + 2, bytes_end(text));
    }
    buffer_add(scratch, text);
    return buffer_view(scratch);
}

static struct bytes copy_header(struct intake *intake, struct arena *arena, struct bytes value)
{
    return value.data ? arena_copy(arena, frame_unescape(value, &intake->text)) : value;
}

int intake_add(struct intake *intake, const struct dialect *dialect, size_t index,
               const struct stomp_frame *frame, struct bytes token, struct error *error)
{
    const bool is_java_text =
        dialect->broker == BROKER_ACTIVEMQ && !frame->known[HEADER_CONTENT_LENGTH].data;
    bool stable;
    const struct bytes id = id_of(intake, dialect, frame, &stable);
    const struct bytes name = name_of(intake, dialect, index, frame);

    if (dialect_may_hide_content(dialect, frame) && judge_empty(intake, dialect, id, error) < 0)
        return -1;

    const struct queue_arrival arrival = {
        .name = name,
        .stable_id = stable ? qualify(intake, name, id) : NO_BYTES,
        .token = token,
        .time = time_of(dialect, frame),
    };
    struct parcel *parcel = queue_add(intake->queue, &arrival);
    if (!parcel)
        return 0;

    struct message *message = &parcel->message;
    struct arena *arena = &feed_batch(intake->feed)->arena;
    intake->count++;
    if (!is_java_text)
        message->body = arena_copy(arena, frame->body);
    else if (frame->body.size)
        message->body = arena_copy(arena, mend_nuls(frame->body, &intake->text));
    message->id = arena_copy(arena, id);
    message->headers = arena_copy(arena, frame->headers);
    message->write_headers = stomp_write_headers;
    message->content_type = copy_header(intake, arena, frame->known[HEADER_CONTENT_TYPE]);
    message->content_encoding = copy_header(intake, arena, frame->known[HEADER_CONTENT_ENCODING]);
    return 0;
}

void intake_doubt(struct intake *intake, const struct error *reason)
{
    if (intake->doubt.status == STATUS_OK)
        intake->doubt = *reason;
}

int intake_finish(struct intake *intake, struct error *error)
{
    const struct request *request = intake->plan->request;

    if (intake->doubt.status == STATUS_OK)
        return 0;
    feed_end(intake->feed);
    while (feed_state(intake->feed) != FEED_DONE)
        feed_wait(intake->feed, MS_NEVER);
    if (feed_delivered(intake->feed) < feed_added(intake->feed) ||
        (!request->selective && intake->count >= request->count))
        return 0;
    *error = intake->doubt;
    return -1;
}
