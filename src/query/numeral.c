#include "query/numeral.h"

constexpr int64_t LARGEST_EXPONENT = 1'000'000'000'000'000'000;

enum { MOST_ZEROS_WRITTEN = 30 };

static bool is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

static const uint8_t *skip_digits(const uint8_t *at, const uint8_t *end)
{
    while (at < end && is_digit(*at))
        at++;
    return at;
}

static int take_sign(const uint8_t **at, const uint8_t *end)
{
    if (*at == end || (**at != '-' && **at != '+'))
        return 1;
    return *(*at)++ == '-' ? -1 : 1;
}

static bool parse_exponent(const uint8_t *at, const uint8_t *end, int64_t *exponent)
{
    if (*at != 'e' && *at != 'E')
        return false;
    at++;

    const int sign = take_sign(&at, end);
    if (at == end || skip_digits(at, end) != end)
        return false;
    for (; at < end; at++)
        *exponent =
            *exponent < LARGEST_EXPONENT / 10 ? *exponent * 10 + (*at - '0') : LARGEST_EXPONENT;
    *exponent *= sign;
    return true;
}

bool numeral_parse(struct bytes text, struct numeral *number)
{
    if (!text.size)
        return false;

    const uint8_t *first = text.data, *end = bytes_end(text);
    const int sign = take_sign(&first, end);
    const uint8_t *point = skip_digits(first, end);
    const bool has_point = point < end && *point == '.';
    const uint8_t *last = has_point ? skip_digits(point + 1, end) : point;
    int64_t exponent = 0;

    if (last - first == has_point || (last < end && !parse_exponent(last, end, &exponent)))
        return false;
    while (first < last && (*first == '0' || *first == '.'))
        first++;
    while (first < last && (last[-1] == '0' || last[-1] == '.'))
        last--;
    *number = (struct numeral){.sign = first < last ? sign : 0,
                               .digits = bytes_between(first, last),
                               .exponent = exponent + (point - first) + (first > point)};
    return true;
}

static int compare_digits(struct bytes a, struct bytes b)
{
    size_t i = 0, j = 0;

    for (; i < a.size && j < b.size; i++, j++) {
        i += a.data[i] == '.';
        j += b.data[j] == '.';
        if (a.data[i] != b.data[j])
            return a.data[i] - b.data[j];
    }
    return (i < a.size) - (j < b.size);
}

int numeral_compare(const struct numeral *a, const struct numeral *b)
{
    if (a->sign != b->sign || a->sign == 0)
        return a->sign - b->sign;
    if (a->exponent != b->exponent)
        return a->exponent < b->exponent ? -a->sign : a->sign;
    return a->sign * compare_digits(a->digits, b->digits);
}

/* Adds the digits with a point after `whole` of them, or zeros until there are that many. */
static void write_digits(struct bytes digits, int64_t whole, struct buffer *out)
{
    uint8_t *at = buffer_reserve(out, digits.size + MOST_ZEROS_WRITTEN + strlen("0."));
    int64_t place = MIN(whole, 0);

    if (whole <= 0)
        *at++ = '0';
    for (size_t i = 0; i < digits.size || place < whole; place++) {
        if (place == whole)
            *at++ = '.';
        i += i < digits.size && digits.data[i] == '.';
        *at++ = place >= 0 && i < digits.size ? digits.data[i++] : '0';
    }
    out->size = (size_t)(at - out->data);
}

static void write_plainly(const struct numeral *number, struct buffer *out)
{
    if (number->sign < 0)
        buffer_add_byte(out, '-');
    if (number->sign == 0) {
        buffer_add_byte(out, '0');
    } else if (number->exponent >= -MOST_ZEROS_WRITTEN && number->exponent <= MOST_ZEROS_WRITTEN) {
        write_digits(number->digits, number->exponent, out);
    } else {
        write_digits(number->digits, 0, out);
        buffer_add_byte(out, 'e');
        buffer_add_int64(out, number->exponent);
    }
}

void numeral_respell(struct bytes json, struct buffer *out)
{
    struct numeral number;

    if (json.size <= MOST_ZEROS_WRITTEN &&
        skip_digits(json.data, bytes_end(json)) == bytes_end(json))
        buffer_add(out, json);
    else if (numeral_parse(json, &number))
        write_plainly(&number, out);
}
