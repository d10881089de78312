#include "json/number.h"

#include "suite.h"

#include <math.h>
#include <stdio.h>

enum { ROUNDS = 20000 };

static bool reads_back(const char *text, double number, bool single)
{
    return single ? strtof(text, nullptr) == (float)number : strtod(text, nullptr) == number;
}

static int count_digits(const char *text)
{
    const char *first = text + strcspn(text, "123456789"), *end = text + strcspn(text, "e");
    int count = 0;

    while (end > first && (end[-1] == '0' || end[-1] == '.'))
        end--;
    for (; first < end; first++)
        count += *first != '.';
    return count;
}

/* The C library is the judge: it reads back, one digit fewer would not, and it is the nearest. */
static void check(double number, bool single)
{
    struct buffer out = {};
    char fewer[400], nearest[400];

    if (!isfinite(number) || number == 0)
        return;
    if (single)
        json_write_float(&out, (float)number);
    else
        json_write_double(&out, number);

    const char *text = buffer_string(&out);
    const int digits = count_digits(text);
    snprintf(fewer, sizeof fewer, "%.*e", MAX(digits - 2, 0), number);
    snprintf(nearest, sizeof nearest, "%.*e", digits - 1, number);
    if (!reads_back(text, number, single) || (digits > 1 && reads_back(fewer, number, single)) ||
        (reads_back(nearest, number, single) &&
         strtold(nearest, nullptr) != strtold(text, nullptr)))
        ck_abort_msg("%a was written as %s", number, text);
    buffer_free(&out);
}

START_TEST(known_numbers_have_their_usual_text)
{
    static const struct {
        double number;
        const char *text;
    } cases[] = {
        {0.0, "0.0"},
        {-0.0, "-0.0"},
        {20, "20.0"},
        {-10.55, "-10.55"},
        {0.1 + 0.2, "0.30000000000000004"},
        {0.0001, "0.0001"},
        {0.000015, "1.5e-5"},
        {1e15, "1000000000000000.0"},
        {1e16, "1e16"},
        {1e23, "1e23"},
        {5e-324, "5e-324"},
        {1.7976931348623157e308, "1.7976931348623157e308"},
        {NAN, "\"NaN\""},
        {INFINITY, "\"Infinity\""},
        {-INFINITY, "\"-Infinity\""},
    };
    struct buffer out = {};

    for (size_t i = 0; i < COUNT_OF(cases); i++, out.size = 0) {
        json_write_double(&out, cases[i].number);
        assert_bytes(buffer_view(&out), cases[i].text);
    }
    json_write_float(&out, 1.1F);
    assert_bytes(buffer_view(&out), "1.1");
    buffer_free(&out);
}

START_TEST(powers_of_two_and_their_neighbours_are_shortest)
{
    for (int exponent = -1074; exponent < 1024; exponent++) {
        const double power = ldexp(1, exponent);
        const float small_power = ldexpf(1, exponent);

        check(power, false);
        check(nextafter(power, 0), false);
        check(nextafter(power, INFINITY), false);
        check(small_power, true);
        check(nextafterf(small_power, 0), true);
        check(nextafterf(small_power, INFINITY), true);
    }
}

START_TEST(random_numbers_are_shortest)
{
    union {
        uint64_t bits;
        double number;
        float halves[2];
    } random = {1};

    for (int i = 0; i < ROUNDS; i++) {
        random.bits ^= random.bits << 13;
        random.bits ^= random.bits >> 7;
        random.bits ^= random.bits << 17;
        check(random.number, false);
        check(random.halves[0], true);
        check((double)(random.bits >> random.bits % 64) / 1000, false);
    }
}

SUITE(known_numbers_have_their_usual_text, powers_of_two_and_their_neighbours_are_shortest,
      random_numbers_are_shortest)
