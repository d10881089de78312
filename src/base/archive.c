#include "base/archive.h"

enum { USES_OF_A_STEM = 16, LEAST_WASTE = 64 * KIB };

struct entry {
    uint8_t id[sizeof(int64_t)];
    uint32_t stem; /* the entry that spells out the start of this one's name */
    uint32_t rest_size;
    uint16_t start_size;
    uint8_t note_size;
    bool removed : 1, marked : 1, owns_id : 1;
    uint8_t bytes[]; /* the rest of the name, then the note */
};

/* An entry's number is its place in these units, plus 1. */
enum { UNIT = alignof(struct entry) };

void archive_free(struct archive *archive)
{
    buffer_free(&archive->entries);
    slots_free(&archive->by_name);
    slots_free(&archive->by_id);
    *archive = (struct archive){};
}

static struct entry *entry_of(const struct archive *archive, size_t number)
{
    return (struct entry *)(archive->entries.data + (number - 1) * UNIT);
}

static size_t end_number(const struct archive *archive)
{
    return archive->entries.size / UNIT + 1;
}

static void end_at(struct archive *archive, size_t number)
{
    archive->entries.size = (number - 1) * UNIT;
}

static size_t units_of(const struct entry *entry)
{
    return (offsetof(struct entry, bytes) + entry->rest_size + entry->note_size + UNIT - 1) / UNIT;
}

static struct bytes id_of(const struct entry *entry)
{
    return bytes_at(entry->id, sizeof entry->id);
}

static struct bytes start_of(const struct archive *archive, const struct entry *entry)
{
    return bytes_at(entry_of(archive, entry->stem)->bytes, entry->start_size);
}

static struct bytes rest_of(const struct entry *entry)
{
    return bytes_at(entry->bytes, entry->rest_size);
}

static bool has_name(const struct archive *archive, size_t number, struct bytes name)
{
    const struct entry *entry = entry_of(archive, number);

    return bytes_start_with(name, start_of(archive, entry)) &&
           bytes_equal(bytes_after(name, entry->start_size), rest_of(entry));
}

/* These two leave the probe at the slot that the key has, had or would get. */
static size_t probe_name(const struct archive *archive, struct bytes name, struct probe *probe)
{
    *probe = slots_probe(&archive->by_name, name);
    for (size_t number; (number = slots_next(&archive->by_name, probe));)
        if (has_name(archive, number, name))
            return entry_of(archive, number)->removed ? 0 : number;
    return 0;
}

static size_t probe_id(const struct archive *archive, struct bytes id, struct probe *probe)
{
    *probe = slots_probe(&archive->by_id, id);
    for (size_t number; (number = slots_next(&archive->by_id, probe));) {
        const struct entry *entry = entry_of(archive, number);

        if (bytes_equal(id_of(entry), id))
            return entry->removed ? 0 : number;
    }
    return 0;
}

size_t archive_find(struct archive *archive, struct bytes name)
{
    size_t number =
        archive->found ? archive->found + units_of(entry_of(archive, archive->found)) : 1;

    if (number == end_number(archive) || entry_of(archive, number)->removed ||
        !has_name(archive, number, name))
        number = archive->count ? probe_name(archive, name, &(struct probe){}) : 0;
    if (number)
        archive->found = number;
    return number;
}

size_t archive_find_id(const struct archive *archive, int64_t id)
{
    return archive->count ? probe_id(archive, bytes_at(&id, sizeof id), &(struct probe){}) : 0;
}

size_t archive_next(const struct archive *archive, size_t entry)
{
    do
        entry += entry ? units_of(entry_of(archive, entry)) : 1;
    while (entry < end_number(archive) && entry_of(archive, entry)->removed);
    return entry < end_number(archive) ? entry : 0;
}

int64_t archive_id(const struct archive *archive, size_t entry)
{
    int64_t id;

    memcpy(&id, entry_of(archive, entry)->id, sizeof id);
    return id;
}

struct bytes archive_note(const struct archive *archive, size_t entry)
{
    return bytes_at(bytes_end(rest_of(entry_of(archive, entry))),
                    entry_of(archive, entry)->note_size);
}

struct bytes archive_name(const struct archive *archive, size_t entry, struct buffer *room)
{
    room->size = 0;
    buffer_add(room, start_of(archive, entry_of(archive, entry)));
    buffer_add(room, rest_of(entry_of(archive, entry)));
    return buffer_view(room);
}

bool archive_mark(struct archive *archive, size_t entry, bool marked)
{
    const bool before = entry_of(archive, entry)->marked;

    entry_of(archive, entry)->marked = marked;
    return before;
}

void archive_remove(struct archive *archive, size_t entry)
{
    if (!entry)
        return;
    entry_of(archive, entry)->removed = true;
    archive->removed_size += units_of(entry_of(archive, entry)) * UNIT;
    archive->count--;
}

static void index_anew(struct archive *archive)
{
    struct buffer name = {};

    /* A slot can number 16 GiB of entries. More count as running out of memory. */
    if (end_number(archive) > UINT32_MAX)
        memory_check(nullptr);
    slots_clear(&archive->by_name, 2 * archive->count, 16 * end_number(archive) + UINT16_MAX);
    slots_clear(&archive->by_id, archive->by_name.count, archive->by_name.number_mask);
    for (size_t number = 0; (number = archive_next(archive, number));) {
        slots_add(&archive->by_name, archive_name(archive, number, &name), number);
        if (entry_of(archive, number)->owns_id)
            slots_add(&archive->by_id, id_of(entry_of(archive, number)), number);
    }
    buffer_free(&name);
}

/* How much of the name can be borrowed. If nothing, the next entry is the new stem. */
static uint16_t borrow_start(struct archive *archive, struct bytes name)
{
    const bool has_stem = archive->stem && archive->stem_uses++ < USES_OF_A_STEM;
    const struct bytes stem = has_stem ? rest_of(entry_of(archive, archive->stem)) : NO_BYTES;
    const size_t most = MIN(MIN(stem.size, name.size), UINT16_MAX);
    uint16_t size = 0;

    while (size < most && stem.data[size] == name.data[size])
        size++;
    if (size == 0) {
        archive->stem = end_number(archive);
        archive->stem_uses = 0;
    }
    return size;
}

static size_t append(struct archive *archive, struct bytes name, int64_t id, struct bytes note)
{
    const size_t number = end_number(archive);
    const uint16_t start_size = borrow_start(archive, name);
    struct entry entry = {.stem = (uint32_t)archive->stem,
                          .rest_size = (uint32_t)(name.size - start_size),
                          .start_size = start_size,
                          .note_size = (uint8_t)note.size};

    memcpy(entry.id, &id, sizeof id);
    buffer_reserve(&archive->entries, units_of(&entry) * UNIT);
    buffer_add(&archive->entries, bytes_at(&entry, offsetof(struct entry, bytes)));
    buffer_add(&archive->entries, bytes_after(name, start_size));
    buffer_add(&archive->entries, note);
    end_at(archive, number + units_of(&entry));
    archive->count++;
    return number;
}

static void claim_id(struct archive *archive, size_t number, enum id_claim claim)
{
    struct probe probe;
    const size_t owner = probe_id(archive, id_of(entry_of(archive, number)), &probe);

    if (owner && claim == ID_IF_FREE)
        return;
    if (owner)
        entry_of(archive, owner)->owns_id = false;
    entry_of(archive, number)->owns_id = true;
    slots_fill(&archive->by_id, &probe, number);
}

size_t archive_put(struct archive *archive, struct bytes name, int64_t id, enum id_claim claim,
                   struct bytes note)
{
    struct probe probe;

    /* The index of ids is never the fuller one. */
    if (!slots_have_room(&archive->by_name, end_number(archive)))
        index_anew(archive);
    archive_remove(archive, probe_name(archive, name, &probe));

    const size_t number = append(archive, name, id, note);
    slots_fill(&archive->by_name, &probe, number);
    if (id)
        claim_id(archive, number, claim);
    return number;
}

/* Returns the number that follows the entry's new place. */
static size_t move(struct archive *archive, size_t from, size_t to)
{
    const size_t units = units_of(entry_of(archive, from));

    memmove(entry_of(archive, to), entry_of(archive, from), units * UNIT);
    return to + units;
}

/* A removed stem stays for as long as a name borrows from it. */
void archive_tidy(struct archive *archive)
{
    size_t end = 1, old_stem = 0, new_stem = 0;

    if (archive->removed_size < MAX(archive->entries.size / 4, LEAST_WASTE))
        return;
    for (size_t number = archive_next(archive, 0), next; number; number = next) {
        struct entry *entry = entry_of(archive, number);

        next = archive_next(archive, number);
        if (entry->stem != old_stem) {
            old_stem = entry->stem;
            new_stem = end;
            if (old_stem != number)
                end = move(archive, old_stem, end);
        }
        entry->stem = (uint32_t)new_stem;
        end = move(archive, number, end);
    }
    end_at(archive, end);
    archive->removed_size = archive->stem = archive->found = 0;
    index_anew(archive);
}
