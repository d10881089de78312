#include "source/reader/fingerprint.h"

enum { SAMPLE_SIZE = 4 * KIB };

static int64_t sample_end(struct sample sample)
{
    return sample.at + sample.size;
}

static void sample_extend(struct sample *sample, struct bytes next)
{
    sample->crc = bytes_crc(sample->crc, next);
    sample->size += (uint32_t)next.size;
}

void fingerprint_add(struct fingerprint *fingerprint, int64_t at, struct bytes found)
{
    struct sample *head = &fingerprint->head;
    const int64_t end = at + (int64_t)found.size;
    const int64_t head_end = MIN(end, SAMPLE_SIZE);

    if (at <= head->size && head->size < head_end)
        sample_extend(head,
                      bytes_between(found.data + (head->size - at), found.data + (head_end - at)));
    if (end > fingerprint_reach(fingerprint)) {
        const int64_t start = MAX(at, end - SAMPLE_SIZE);

        fingerprint->tail = (struct sample){.at = start};
        sample_extend(&fingerprint->tail, bytes_after(found, (size_t)(start - at)));
    }
}

int64_t fingerprint_reach(const struct fingerprint *fingerprint)
{
    return MAX(sample_end(fingerprint->head), sample_end(fingerprint->tail));
}

static bool sample_is_sound(struct sample sample)
{
    return sample.size <= SAMPLE_SIZE && sample.at >= 0 && sample.at <= INT64_MAX - SAMPLE_SIZE;
}

bool fingerprint_is_sound(const struct fingerprint *fingerprint)
{
    return sample_is_sound(fingerprint->head) && sample_is_sound(fingerprint->tail);
}

static int sample_fits(struct sample sample, struct input *input, struct error *error)
{
    const size_t size = sample.size;
    struct buffer found = {};
    int result = 1;

    while (result > 0 && found.size < size)
        result =
            input->read(input, sample.at + (int64_t)found.size, size - found.size, &found, error);
    if (result > 0 && size)
        result = bytes_crc(0, buffer_view(&found)) == sample.crc;
    buffer_free(&found);
    return result;
}

int fingerprint_fits(const struct fingerprint *fingerprint, struct input *input,
                     struct error *error)
{
    const int result = sample_fits(fingerprint->head, input, error);

    return result > 0 ? sample_fits(fingerprint->tail, input, error) : result;
}
