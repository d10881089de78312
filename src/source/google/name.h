/* Google's names of resources, such as projects/P/subscriptions/S. */
#ifndef SOURCE_GOOGLE_NAME_H
#define SOURCE_GOOGLE_NAME_H

#include "net/url.h"

/* `pattern` is a name with * for each id. `text` gives those ids between slashes, or is the whole
 * name as Google's console shows it. Returns the whole name, to be freed, or nullptr. */
char *google_name_parse(const char *pattern, struct bytes text);

/* The same for a source's URL. Failure is a usage error that shows `usage`. */
char *google_name_of_url(const char *pattern, const struct url *url, const char *usage,
                         struct error *error);

/* The id that follows the last slash. */
const char *google_name_id(const char *name);

#endif
