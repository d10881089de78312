#include "source/reader/capture.h"

/* A file is named after the start of its window, which lasts 15 minutes at most. */
constexpr int64_t LONGEST_WINDOW_NS = 16 * 60 * NS_PER_SECOND;

enum part { PARTITION, YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, PART_COUNT };

/* Takes the last name off `*path`. */
static struct bytes take_name(struct bytes *path)
{
    const uint8_t *slash = memrchr(path->data, '/', path->size);
    const struct bytes name = bytes_between(slash ? slash + 1 : path->data, bytes_end(*path));

    path->size -= name.size + (slash != nullptr);
    return name;
}

static bool read_part(struct bytes name, int part, int *number)
{
    const size_t digits = part == YEAR ? 4 : 2;
    int64_t value;

    if ((part != PARTITION && name.size != digits) || !bytes_to_int64(name, &value) || value < 0 ||
        value > INT32_MAX)
        return false;
    *number = (int)value;
    return true;
}

/* NO_TIME unless the path ends with the parts up to `last`. */
static int64_t read_parts(struct bytes path, int last, int64_t *partition)
{
    int parts[PART_COUNT] = {};

    for (int part = last; part >= PARTITION; part--)
        if (!read_part(take_name(&path), part, &parts[part]))
            return NO_TIME;

    const int64_t time = time_from_civil(parts[YEAR], parts[MONTH], parts[DAY], parts[HOUR],
                                         parts[MINUTE], parts[SECOND]);
    if (time != NO_TIME)
        *partition = parts[PARTITION];
    return time;
}

struct capture_name capture_name_parse(struct bytes path)
{
    struct capture_name parsed = {NO_PARTITION, NO_TIME, NO_TIME};
    struct bytes folder = path;
    struct bytes name = take_name(&folder);
    const struct bytes stem = bytes_split(&name, '.');

    path = bytes_between(path.data, bytes_end(stem));
    parsed.from = read_parts(path, SECOND, &parsed.partition);
    if (parsed.from != NO_TIME)
        parsed.until = MIN(parsed.from, INT64_MAX - LONGEST_WINDOW_NS) + LONGEST_WINDOW_NS;
    else
        read_parts(path, MINUTE, &parsed.partition);
    return parsed;
}
