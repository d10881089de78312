#include "pipeline/stencil.h"

#include <stdlib.h>

enum { MOST_ROOM = 1 * MIB };

struct cut {
    size_t lead; /* how much of the fixed text precedes it, since the cut before */
    struct json_span span;
};

void stencil_make(struct stencil *stencil, const struct fields *fields,
                  const struct json_selection *selection, uint64_t shape_id, stencil_model *model,
                  void *context)
{
    static const uint8_t nul[1 + BYTES_PADDING];
    const struct json_memo *memo = json_memo_for(selection, SLOT_BODY, shape_id);
    const struct json_span *spans = (const void *)memo->spans.data;

    stencil->shape_id = shape_id;
    stencil->text.size = stencil->cuts.size = 0;
    if (memo->finds.size)
        return;

    struct json_span *by_slot = memory_new(selection->selector->count, sizeof *by_slot);
    struct bytes *stand_ins = memory_new(selection->selector->count, sizeof *stand_ins);
    for (size_t i = 0; i < memo->spans.size / sizeof *spans; i++) {
        by_slot[spans[i].slot] = spans[i];
        stand_ins[spans[i].slot] = bytes_at(nul, 1);
    }
    model(context, stand_ins, &stencil->text);

    struct bytes rest = buffer_view(&stencil->text);
    for (size_t i = 0; i < fields->count; i++) {
        const size_t slot = fields->items[i].path.slot;

        if (stand_ins[slot].data) {
            const struct cut cut = {bytes_split(&rest, '\0').size, by_slot[slot]};

            buffer_add(&stencil->cuts, bytes_at(&cut, sizeof cut));
        }
    }
    free(stand_ins);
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
            rest = bytes_after(rest, lead.size + 1);
        }
        at = bytes_copy_padded(at, rest);
        out->size += (size_t)(at - start);
        outcome_mark(outcome, VERDICT_WRITTEN, (size_t)(at - start));
    }
    return line;
}
