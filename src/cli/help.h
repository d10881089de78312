/* The text of --help. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "base/buffer.h"
#include "base/error.h"

/* `topic` is nullptr, "file", a scheme or a URL. */
int help_write(const char *topic, struct buffer *out, struct error *error);

#endif
