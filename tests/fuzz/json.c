/* Any bytes as JSON: every kernel must agree with the model. What precedes a NUL sets shapes,
 * one a line, and the first line sets one for the others. */
#include "../unit/json_model.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct kernel *kernels[MOST_KERNELS];
    uint8_t *padded = memory_new(size + BYTES_PADDING, 1);
    struct bytes text = bytes_at(memcpy(padded, data, size), size);
    const struct bytes before = memchr(padded, 0, size) ? bytes_split(&text, 0) : NO_BYTES;
    bool valid;
    size_t count;

    /* Padding may hold anything, such as what would complete the text. */
    for (size_t i = 0; size && i < BYTES_PADDING; i++)
        padded[size + i] = data[i % size];
    for (size_t i = kernel_list(kernels); i--;)
        if (!model_agrees_after(kernels[i], before, text, &valid) ||
            !model_agrees_on_lines(kernels[i], text, &count) ||
            kernels[i]->utf8_valid(bytes_at(data, size)) !=
                (utf8_valid_size(bytes_at(data, size)) == size))
            abort();
    free(padded);
    return 0;
}
