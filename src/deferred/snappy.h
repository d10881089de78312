/* The function of snappy that we call. The library is small, but brings C++'s. */
#ifndef DEFERRED_SNAPPY_H
#define DEFERRED_SNAPPY_H

#include "deferred/function.h"

#include <snappy-c.h>

#define snappy_uncompress DEFERRED(SNAPPY, snappy_uncompress)

#endif
