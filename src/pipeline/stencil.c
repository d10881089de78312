#include "pipeline/stencil.h"

#include <stdlib.h>

enum { MOST_ROOM = 1 * MIB };

struct cut {
    size_t lead; /* how much of the fixed text precedes it, since the cut before */
    struct json_span span;
};

void stencil_make(struct stencil *stencil, const struct fields *fields,
                  const struct json_selection *selection, uint64_t shape_id)
{
    const struct json_memo *memo = json_memo_for(selection, SLOT_BODY, shape_id);
    const struct json_span *spans = (const void *)memo->spans.data;

    stencil->shape_id = shape_id;
    stencil->text.size = stencil->cuts.size = 0;
    if (memo->finds.size)
        return;

    struct json_span *by_slot = memory_new(selection->selector->count, sizeof *by_slot);
    for (size_t i = 0; i < memo->spans.size / sizeof *spans; i++)
        by_slot[spans[i].slot] = spans[i];
    for (size_t i = 0, placed = 0; i < fields->count; i++) {
        const size_t slot = fields->items[i].path.slot;

        buffer_add(&stencil->text, buffer_view(&fields->items[i].key));
        if (selection->values[slot].data) {
            const struct cut cut = {stencil->text.size - placed, by_slot[slot]};

            buffer_add(&stencil->cuts, bytes_at(&cut, sizeof cut));
            placed = stencil->text.size;
        } else {
            buffer_add(&stencil->text, json_null_text());
        }
    }
    buffer_add(&stencil->text, BYTES("}\n"));
    free(by_slot);
}

void stencil_free(struct stencil *stencil)
{
    buffer_free(&stencil->text);
    buffer_free(&stencil->cuts);
}

size_t stencil_write(const struct stencil *stencil, struct json_index *index, size_t line,
                     size_t end, size_t enough, struct outcome *outcome)
{
    const struct cut *const cuts = (const void *)stencil->cuts.data;
    const size_t cut_count = stencil->cuts.size / sizeof *cuts;
    const struct bytes fixed = buffer_view(&stencil->text);
    const uint8_t *const text = index->text;
    struct buffer *out = &outcome->records;

    for (; line < end && out->size <= enough; line++) {
        const size_t room = fixed.size + cut_count * json_index_turn_to(index, line).size;
        const uint32_t *const offsets = index->offsets;
        struct bytes rest = fixed;

        if (UNLIKELY(room > MOST_ROOM))
            break;

        uint8_t *const start = buffer_reserve(out, room), *at = start;
        for (const struct cut *cut = cuts; cut < cuts + cut_count; cut++) {
            const struct bytes lead = bytes_at(rest.data, cut->lead);
            const struct bytes value = json_span_text(&cut->span, text, offsets);

            at = bytes_copy_padded(bytes_copy_padded(at, lead), value);
            rest = bytes_after(rest, lead.size);
        }
        at = bytes_copy_padded(at, rest);
        out->size += (size_t)(at - start);
        outcome_mark(outcome, VERDICT_WRITTEN, (size_t)(at - start));
    }
    return line;
}
