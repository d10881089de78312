/* Two kinds of time: milliseconds on a steady clock for waiting, and nanoseconds since 1970 for
 * the time of a message. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include "base/buffer.h"

constexpr int64_t MS_NEVER = INT64_MAX;
constexpr int64_t MS_PER_SECOND = 1000;
constexpr int64_t NS_PER_MS = 1'000'000;
constexpr int64_t NS_PER_SECOND = 1'000'000'000;
constexpr int64_t SECONDS_PER_DAY = 86400;
constexpr int64_t NO_TIME = INT64_MIN;

int64_t clock_ms(void);

/* The steady time `duration_ms` from now; MS_NEVER stays MS_NEVER. */
int64_t clock_after(int64_t duration_ms);

/* The timeout for poll() that ends at `at_ms`. */
int clock_timeout(int64_t at_ms);

int64_t time_now(void);

/* NO_TIME outside the years 1678 to 2261. */
int64_t time_from_parts(int64_t seconds, int64_t nanoseconds);
int64_t time_from_ms(int64_t milliseconds);

/* NO_TIME if there is no such day or time of day. */
int64_t time_from_civil(int year, int month, int day, int hour, int minute, int second);

/* An RFC 3339 time or date, in UTC unless it names a zone; seconds are optional. Else NO_TIME. */
int64_t time_parse(struct bytes text);

/* Adds 2027-01-02T03:04:05.678Z, with 0, 3, 6 or 9 fraction digits as the value needs. */
void time_write(struct buffer *out, int64_t time);

/* The two halves of that, for any year: a date from days since 1970, and a time of day. */
void time_write_date(struct buffer *out, int64_t days);
void time_write_of_day(struct buffer *out, int64_t nanoseconds);

/* 250ms, 90s, 1.5m, 2h, 3d, or bare seconds. */
bool duration_parse(const char *text, int64_t *duration_ms);

#endif
