/* The method is Raffaello Giulietti's Schubfach. Its powers of ten are worked out when needed,
 * which for numbers of everyday size is one multiplication, so there is no large table. */
#include "json/number.h"

#include <stdckdint.h>

enum {
    FIVES_IN_A_WORD = 27,
    FIVES_IN_A_LIMB = 13,
    LIMBS = 30, /* hold 5^324, and leave 128 bits of 2^959 / 5^292 */
    MOST_TEXT = 32,
    /* Where the point may lie, counted from the first digit, before an exponent is used. */
    LEFTMOST_POINT = -3,
    RIGHTMOST_POINT = 16,
};

/* 32-bit machines have no integer of this size. */
struct wide {
    uint64_t high, low;
};

struct decimal {
    uint64_t digits;
    int exponent;
};

static uint64_t power_of_five(int exponent)
{
    static const uint64_t low[] = {1, 5, 25, 125, 625, 3125, 15625};
    static const uint64_t high[] = {1, 78125, 6103515625, 476837158203125};

    return low[exponent % 7] * high[exponent / 7];
}

static inline struct wide product_of(uint64_t a, uint64_t b)
{
    const uint64_t a_low = (uint32_t)a, a_high = a >> 32, b_low = (uint32_t)b, b_high = b >> 32;
    const uint64_t first = a_high * b_low + (a_low * b_low >> 32);
    const uint64_t second = a_low * b_high + (uint32_t)first;

    return (struct wide){a_high * b_high + (first >> 32) + (second >> 32), a * b};
}

static void multiply(uint32_t limbs[LIMBS], uint64_t factor)
{
    uint64_t carry = 0;

    for (int i = 0; i < LIMBS; i++, carry >>= 32) {
        carry += limbs[i] * factor;
        limbs[i] = (uint32_t)carry;
    }
}

static void divide(uint32_t limbs[LIMBS], uint64_t divisor)
{
    uint64_t rest = 0;

    for (int i = LIMBS - 1; i >= 0; i--, rest %= divisor) {
        rest = rest << 32 | limbs[i];
        limbs[i] = (uint32_t)(rest / divisor);
    }
}

/* The 64 bits that begin `shift` bits into the limb `top`. */
static uint64_t word_at(const uint32_t *top, int shift)
{
    return ((uint64_t)top[0] << 32 | top[-1]) << shift | (uint64_t)top[-2] << shift >> 32;
}

static struct wide far_power_of_ten(int exponent)
{
    uint32_t limbs[LIMBS] = {};
    const uint32_t *top = &limbs[LIMBS - 1];

    /* Powers of two only shift the bits, so fives will do. */
    limbs[exponent < 0 ? LIMBS - 1 : 4] = exponent < 0 ? UINT32_C(1) << 31 : 1;
    for (int left = exponent < 0 ? -exponent : exponent; left > 0; left -= FIVES_IN_A_LIMB)
        (exponent < 0 ? divide : multiply)(limbs, power_of_five(MIN(left, FIVES_IN_A_LIMB)));
    while (!*top)
        top--;

    const int shift = __builtin_clz(*top);
    const bool exact = exponent >= 0 && exponent <= 55;
    struct wide power = {word_at(top, shift), word_at(top - 2, shift)};

    power.high += ckd_add(&power.low, power.low, (uint64_t)!exact);
    return power;
}

/* The leading 128 bits of 10^exponent, rounded up. */
static struct wide power_of_ten(int exponent)
{
    if (UNLIKELY(exponent < 0 || exponent > FIVES_IN_A_WORD))
        return far_power_of_ten(exponent);

    const uint64_t power = power_of_five(exponent);
    return (struct wide){power << __builtin_clzll(power), 0};
}

/* The top word of the product, made odd if the product is not whole. */
static inline uint64_t scale(struct wide power, uint64_t number)
{
    struct wide product = product_of(power.high, number);

    if (UNLIKELY(power.low))
        product.high += ckd_add(&product.low, product.low, product_of(power.low, number).high);
    return product.high | (product.low > 1);
}

/* For significand * 2^exponent. `lopsided`: the next number down is nearer than the next up.
 * The scaled values count quarters of the last digit. */
static struct decimal shortest(uint64_t significand, int exponent, bool lopsided)
{
    /* Fixed-point forms of log10(2), log10(4/3) and log2(10). */
    const int tens = (exponent * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    const int shift = exponent + (-tens * 1741647 >> 19) + 1;
    const struct wide power = power_of_ten(-tens);
    const uint64_t odd = significand & 1;
    const uint64_t least = scale(power, (4 * significand - 2 + lopsided) << shift) + odd;
    const uint64_t most = scale(power, (4 * significand + 2) << shift) - odd;
    const uint64_t value = scale(power, 4 * significand << shift);
    const uint64_t digits = value / 4, fewer = digits / 10;

    if (fewer && (least <= 40 * fewer) != (40 * fewer + 40 <= most))
        return (struct decimal){fewer + (least > 40 * fewer), tens + 1};
    if ((least <= 4 * digits) != (4 * digits + 4 <= most))
        return (struct decimal){digits + (least > 4 * digits), tens};
    return (struct decimal){digits + (value + (digits & 1) > 4 * digits + 2), tens};
}

static void drop_zeros(struct decimal *number, uint64_t power, int count)
{
    if (number->digits % power == 0) {
        number->digits /= power;
        number->exponent += count;
    }
}

/* Writes backwards from `end`. */
static struct bytes spell(uint64_t digits, uint8_t *end)
{
    uint8_t *first = end;

    for (; digits >= 100; digits /= 100) {
        const unsigned pair = (unsigned)(digits % 100);

        *--first = (uint8_t)('0' + pair % 10);
        *--first = (uint8_t)('0' + pair / 10);
    }
    for (; digits; digits /= 10)
        *--first = (uint8_t)('0' + digits % 10);
    return bytes_between(first, end);
}

/* Adds the first `size` bytes. A copy of constant size is much the faster. */
static void add_short(struct buffer *out, const uint8_t *text, size_t size)
{
    memcpy(buffer_reserve(out, MOST_TEXT), text, MOST_TEXT);
    out->size += size;
}

static void write_decimal(struct buffer *out, struct decimal number)
{
    /* The digits lie between runs of zeros, from which 0.001 and 1000.0 are cut. */
    uint8_t text[3 * MOST_TEXT];

    memset(text, '0', sizeof text);
    drop_zeros(&number, 100000000, 8);
    drop_zeros(&number, 100000000, 8);
    drop_zeros(&number, 10000, 4);
    drop_zeros(&number, 100, 2);
    drop_zeros(&number, 10, 1);

    const struct bytes digits = spell(number.digits, text + MOST_TEXT);
    const int count = (int)digits.size, point = count + number.exponent;
    const bool plain = point >= LEFTMOST_POINT && point <= RIGHTMOST_POINT;
    const int split = plain ? point : 1, whole = MAX(split, 1);

    add_short(out, digits.data + split - whole, (size_t)whole);
    if (plain || count > 1) {
        buffer_add_byte(out, '.');
        add_short(out, digits.data + split, (size_t)MAX(count - split, 1));
    }
    if (!plain) {
        buffer_add_byte(out, 'e');
        buffer_add_int64(out, point - 1);
    }
}

static void write_binary(struct buffer *out, uint64_t bits, int fraction_bits, int exponent_bits)
{
    const uint64_t hidden_bit = UINT64_C(1) << fraction_bits, fraction = bits & (hidden_bit - 1);
    const int all_ones = (1 << exponent_bits) - 1, field = (int)(bits >> fraction_bits) & all_ones;
    const bool negative = bits >> (fraction_bits + exponent_bits);

    if (field == all_ones) {
        buffer_add_string(out, fraction ? "\"NaN\"" : negative ? "\"-Infinity\"" : "\"Infinity\"");
        return;
    }
    if (negative)
        buffer_add_byte(out, '-');
    if (field || fraction)
        write_decimal(out, shortest(field ? hidden_bit | fraction : fraction,
                                    MAX(field, 1) - all_ones / 2 - fraction_bits,
                                    !fraction && field > 1));
    else
        buffer_add(out, BYTES("0.0"));
}

void json_write_double(struct buffer *out, double number)
{
    uint64_t bits;

    memcpy(&bits, &number, sizeof bits);
    write_binary(out, bits, 52, 11);
}

void json_write_float(struct buffer *out, float number)
{
    uint32_t bits;

    memcpy(&bits, &number, sizeof bits);
    write_binary(out, bits, 23, 8);
}
