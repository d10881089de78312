/* The one interface of every source. Adding a source is one folder and one line in registry.c. */
#ifndef SOURCE_SOURCE_H
#define SOURCE_SOURCE_H

#include "auth/secret.h"
#include "base/bookmark.h"
#include "base/notes.h"
#include "base/window.h"
#include "net/url.h"
#include "source/feed.h"
#include "source/settings.h"

constexpr int64_t NO_TAIL = -1;
constexpr int64_t NO_COUNT = INT64_MAX;

/* What the user asked of a source. It outlives the source. */
struct request {
    const char *const *files; /* the SOURCE arguments, if they are not a URL; "-" is stdin */
    size_t file_count;
    struct url url;
    struct settings settings; /* checked against the source's table */
    struct secret *secret;    /* never nullptr; only the source's thread uses it */

    /* For files, once a checkpoint exists, `from` and `tail` come from there. */
    struct window window;
    int64_t tail;
    int64_t count;      /* -n. The pipeline stops there; a queue should prefetch no more. */
    int64_t idle_ms;    /* --idle, or MS_NEVER. The pipeline applies it. */
    int64_t timeout_ms; /* for connecting; see retry.h */
    int64_t started;    /* the time at which the run began */
    size_t max_size;    /* of a message */
    bool follow, consume, reset, skip_expired;
    bool checkpointed;   /* -c */
    bool status;         /* --status */
    bool selective;      /* a message may give no output, so -n may need more than `count` */
    bool slow_commits;   /* commits lag by a tenth of a second or more: keep a wide window */
    bool has_schema;     /* --schema or --registry: a message may be binary Avro */
    bool explodes_body;  /* --explode '$' of bodies as they are: a file may be one big array */
    bool shows_progress; /* else the end is not worth any work to find */

    /* What the checkpoint held at the start; empty without one. Filled in after `open`. Files may
     * be very many, so their positions go straight to `accounts` instead (see recall.h). */
    struct bookmark bookmark;
    struct archive *accounts;

    /* This run's output, checkpoint and the like, which may not exist yet; ends with nullptr. */
    const char *const *own_files;
    struct notes *notes;
};

/* From this, rules.c refuses the options that make no sense. A source refuses only what is
 * particular to it, or what it learns once connected. */
enum shape {
    SHAPE_FILES,  /* can be read again; the pipeline applies the window */
    SHAPE_STREAM, /* stdin: like files, but cannot be read again */
    SHAPE_LOG,    /* partitions with offsets; the source applies the window */
    SHAPE_QUEUE,  /* keeps what is not acknowledged; a look has the window applied for it */
    SHAPE_TOPIC,  /* keeps nothing for us */
};

/* A source's own struct begins with this. */
struct source {
    const struct source_type *type; /* set by the registry */
    enum shape shape;
    bool has_cursor; /* a log with a broker-side cursor, which --consume commits */
    /* Tells this source's checkpoint from another's. It holds no secret, and stays the same when
     * the credentials or the order of a failover list change. The source owns it. */
    char *identity;
};

struct source_type {
    const char *scheme;  /* nullptr for files */
    const char *usage;   /* the form of the URL */
    const char *summary; /* one line */
    const struct setting *settings;
    bool passes_settings;          /* keys that are not in the table are not an error */
    bool takes_connection_strings; /* any other source is refused an Azure connection string */
    const char *missing;           /* if left out of this build: the packages to install */

    /* Checks the request and reaches no server. Runs before any thread starts. */
    struct source *(*open)(const struct request *request, struct error *error);

    /* Reads into the feed, on a thread of its own; see feed.h. What was added before a failure is
     * still delivered. ERROR_CANCELLED is not a failure. */
    int (*run)(struct source *source, struct feed *feed, struct error *error);

    /* In place of `run` for --status: calls `feed_add_status` for each partition, queue or file. */
    int (*status)(struct source *source, struct feed *feed, struct error *error);

    /* Called once every batch has let go of what it held. */
    void (*free)(struct source *source);
};

#endif
