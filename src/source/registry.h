/* The sources that brokercat knows. */
#ifndef SOURCE_REGISTRY_H
#define SOURCE_REGISTRY_H

#include "source/source.h"

/* Ends with nullptr. */
extern const struct source_type *const source_types[];

/* `scheme` is nullptr for files. */
const struct source_type *registry_find(const char *scheme, struct error *error);

/* Opens the source that the request names, and refuses options that it cannot honour. */
struct source *registry_open(const struct request *request, struct error *error);

#endif
