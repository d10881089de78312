#include "base/clock.h"

#include <limits.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <time.h>

/* The calendar repeats every 400 years. Its years begin in March here, so that a leap day is the
 * last day of one. */
enum { DAYS_PER_ERA = 146097, DAYS_FROM_YEAR_0_TO_1970 = 719468 };

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static int64_t floor_divide(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

int64_t clock_ms(void)
{
    return read_clock(CLOCK_MONOTONIC) / NS_PER_MS;
}

int64_t clock_after(int64_t duration_ms)
{
    int64_t at;

    return ckd_add(&at, clock_ms(), duration_ms) ? MS_NEVER : at;
}

int clock_timeout(int64_t at_ms)
{
    if (at_ms == MS_NEVER)
        return -1;

    const int64_t left = at_ms - clock_ms();
    return (int)MAX(0, MIN(left, INT_MAX));
}

int64_t time_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t time_from_parts(int64_t seconds, int64_t nanoseconds)
{
    int64_t time;

    if (ckd_mul(&time, seconds, NS_PER_SECOND) || ckd_add(&time, time, nanoseconds))
        return NO_TIME;
    return time;
}

int64_t time_from_ms(int64_t milliseconds)
{
    return time_from_parts(milliseconds / MS_PER_SECOND, milliseconds % MS_PER_SECOND * NS_PER_MS);
}

static int64_t days_before_year(int64_t year)
{
    return year * 365 + year / 4 - year / 100 + year / 400;
}

static int64_t days_before_month(int64_t months_after_march)
{
    return (153 * months_after_march + 2) / 5;
}

static int64_t days_since_1970(int64_t year, int64_t month)
{
    return days_before_year(year - (month < 3)) + days_before_month((month + 9) % 12) -
           DAYS_FROM_YEAR_0_TO_1970;
}

int64_t time_from_civil(int year, int month, int day, int hour, int minute, int second)
{
    if (year < 1 || month < 1 || month > 12 || day < 1 || hour < 0 || hour > 23 || minute < 0 ||
        minute > 59 || second < 0 || second > 60)
        return NO_TIME;

    const int64_t days = days_since_1970(year, month) + day - 1;
    if (days >= days_since_1970((int64_t)year + month / 12, month % 12 + 1))
        return NO_TIME;
    return time_from_parts(((days * 24 + hour) * 60 + minute) * 60 + second, 0);
}

static bool take_one_of(struct bytes *text, const char *choices)
{
    if (!text->size || !text->data[0] || !strchr(choices, text->data[0]))
        return false;
    *text = bytes_after(*text, 1);
    return true;
}

static bool take_digits(struct bytes *text, size_t count, int *number)
{
    int value = 0;

    if (text->size < count)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (text->data[i] < '0' || text->data[i] > '9')
            return false;
        value = value * 10 + text->data[i] - '0';
    }
    *text = bytes_after(*text, count);
    *number = value;
    return true;
}

static bool take_fraction(struct bytes *text, int64_t *nanoseconds)
{
    const size_t before = text->size;
    int digit;

    for (int64_t worth = NS_PER_SECOND / 10; take_digits(text, 1, &digit); worth /= 10)
        *nanoseconds += digit * worth;
    return text->size < before;
}

static bool take_zone(struct bytes *text, int64_t *seconds_east)
{
    const bool west = bytes_start_with(*text, BYTES("-"));
    int hours, minutes;

    if (!text->size || take_one_of(text, "Zz"))
        return true;
    if (!take_one_of(text, "+-") || !take_digits(text, 2, &hours))
        return false;
    take_one_of(text, ":");
    if (!take_digits(text, 2, &minutes) || hours > 23 || minutes > 59)
        return false;
    *seconds_east = (int64_t)(hours * 60 + minutes) * (west ? -60 : 60);
    return true;
}

int64_t time_parse(struct bytes text)
{
    int year, month, day, hour = 0, minute = 0, second = 0;
    int64_t fraction = 0, seconds_east = 0;

    if (!take_digits(&text, 4, &year) || !take_one_of(&text, "-") ||
        !take_digits(&text, 2, &month) || !take_one_of(&text, "-") || !take_digits(&text, 2, &day))
        return NO_TIME;
    if (take_one_of(&text, "Tt ")) {
        if (!take_digits(&text, 2, &hour) || !take_one_of(&text, ":") ||
            !take_digits(&text, 2, &minute) ||
            (take_one_of(&text, ":") && !take_digits(&text, 2, &second)) ||
            (take_one_of(&text, ".") && !take_fraction(&text, &fraction)) ||
            !take_zone(&text, &seconds_east))
            return NO_TIME;
    }

    const int64_t local = time_from_civil(year, month, day, hour, minute, second);
    if (text.size || local == NO_TIME)
        return NO_TIME;
    return time_from_parts(local / NS_PER_SECOND - seconds_east, fraction);
}

static void write_digits(struct buffer *out, char before, int64_t number, size_t count)
{
    if (before)
        buffer_add_byte(out, (uint8_t)before);

    uint8_t *digits = buffer_reserve(out, count);
    out->size += count;
    for (uint32_t rest = (uint32_t)number; count--; rest /= 10)
        digits[count] = (uint8_t)('0' + rest % 10);
}

void time_write_date(struct buffer *out, int64_t days)
{
    const int64_t era = floor_divide(days + DAYS_FROM_YEAR_0_TO_1970, DAYS_PER_ERA);
    const int64_t day_of_era = days + DAYS_FROM_YEAR_0_TO_1970 - era * DAYS_PER_ERA;
    int64_t year = day_of_era / 365;

    if (days_before_year(year) > day_of_era)
        year--;

    const int64_t day_of_year = day_of_era - days_before_year(year);
    const int64_t months_after_march = (5 * day_of_year + 2) / 153;
    const int64_t month = (months_after_march + 2) % 12 + 1;

    year += era * 400 + (month < 3);
    if (year >= 0 && year <= 9999)
        write_digits(out, '\0', year, 4);
    else
        buffer_format(out, "%+05lld", (long long)year);
    write_digits(out, '-', month, 2);
    write_digits(out, '-', day_of_year - days_before_month(months_after_march) + 1, 2);
}

void time_write_of_day(struct buffer *out, int64_t nanoseconds)
{
    const int64_t seconds = nanoseconds / NS_PER_SECOND;
    int64_t fraction = nanoseconds % NS_PER_SECOND;
    size_t digits = 9;

    write_digits(out, '\0', seconds / 3600, 2);
    write_digits(out, ':', seconds / 60 % 60, 2);
    write_digits(out, ':', seconds % 60, 2);
    if (!fraction)
        return;
    for (; fraction % 1000 == 0; fraction /= 1000)
        digits -= 3;
    write_digits(out, '.', fraction, digits);
}

void time_write(struct buffer *out, int64_t time)
{
    const int64_t per_day = SECONDS_PER_DAY * NS_PER_SECOND;

    time_write_date(out, floor_divide(time, per_day));
    buffer_add_byte(out, 'T');
    time_write_of_day(out, (time % per_day + per_day) % per_day);
    buffer_add_byte(out, 'Z');
}

bool duration_parse(const char *text, int64_t *duration_ms)
{
    static const struct {
        const char *suffix;
        double ms;
    } units[] = {{"ms", 1}, {"", 1e3}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}};
    const double longest_ms = 100 * 365 * 86400e3;
    char *suffix;
    const double number = strtod(text, &suffix);

    if (suffix == text || suffix != text + strspn(text, "0123456789."))
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcmp(suffix, units[i].suffix) == 0 && number * units[i].ms <= longest_ms) {
            *duration_ms = (int64_t)(number * units[i].ms * 1e3 + 999) / 1000;
            return true;
        }
    }
    return false;
}
