#include "cli/declared.h"

#include "cli/options.h"

#define AT(member) offsetof(struct options, member)

const struct declared_option declared_options[] = {
    {OPTION_HEADING, .help = "What to read"},
    {OPTION_FLAG, 'F', "follow", nullptr, AT(request.follow),
     "keep reading, and reconnect for ever"},
    {OPTION_BOUND, 0, "from", "X", AT(request.window.from),
     "earliest, latest, an offset, a time or an age (2h)"},
    {OPTION_BOUND, 0, "until", "X", AT(request.window.until), "stop before X"},
    {OPTION_NUMBER, 0, "tail", "N", AT(request.tail), "the last N of each partition"},
    {OPTION_PARTITIONS, 'p', "partition", "LIST", 0, "only these partitions (0,2,4-7)"},
    {OPTION_NUMBER, 'n', "count", "N", AT(request.count), "stop after N messages gave output"},
    {OPTION_DURATION, 0, "idle", "DUR", AT(request.idle_ms), "stop after this much silence"},
    {OPTION_DURATION, 0, "max-time", "DUR", AT(max_time_ms), "stop after this long"},
    {OPTION_FLAG, 0, "status", nullptr, AT(request.status), "show positions and lag; read nothing"},

    {OPTION_HEADING, .help = "Connecting"},
    {OPTION_SETTING, 'X', nullptr, "KEY=VALUE", 0, "an option of the source; see --help SCHEME"},
    {OPTION_TEXT, 0, "secret-file", "FILE", AT(secret.file),
     "the password, token or connection string"},
    {OPTION_TEXT, 0, "secret-cmd", "CMD", AT(secret.command), "a command that prints it"},
    {OPTION_DURATION, 0, "timeout", "DUR", AT(request.timeout_ms),
     "give up connecting after this long (30s)"},

    {OPTION_HEADING, .help = "Delivery"},
    {OPTION_FLAG, 0, "consume", nullptr, AT(request.consume),
     "acknowledge what has been delivered"},
    {OPTION_FLAG, 0, "discard", nullptr, AT(discard), "let --consume take what is not written"},
    {OPTION_TEXT, 'c', "checkpoint", "FILE", AT(checkpoint),
     "resume from FILE and keep it current"},
    {OPTION_FLAG, 0, "reset", nullptr, AT(request.reset), "start the checkpoint again at --from"},
    {OPTION_FLAG, 0, "skip-expired", nullptr, AT(request.skip_expired),
     "move on from a position that has expired"},
    {OPTION_TEXT, 'o', "output", "FILE", AT(output), "append to FILE; exactly once with -c"},
    {OPTION_TEXT, 0, "exec", "CMD", AT(command), "give each batch to CMD; commit on exit 0"},
    {OPTION_TEXT, 0, "rejects", "FILE", AT(rejects), "keep bad messages here; - among the records"},

    {OPTION_HEADING, .help = "Decoding"},
    {OPTION_TEXT, 'd', "decode", "LAYERS", AT(recipe.decode),
     "auto, none, or a list such as base64,gzip,avro"},
    {OPTION_TEXT, 0, "body", "PATH", AT(recipe.body), "take the real body from this field"},
    {OPTION_TEXT, 0, "explode", "PATH", AT(recipe.explode),
     "a record for each element of an array"},
    {OPTION_TEXT, 0, "schema", "FILE", AT(recipe.schema), "the Avro schema of the bodies"},
    {OPTION_REGISTRY, 0, "registry", "URL", 0, "a Confluent schema registry"},
    {OPTION_TEXT, 0, "registry-secret-file", "FILE", AT(registry_secret.file),
     "its password, or without a user its token"},
    {OPTION_TEXT, 0, "registry-ca-file", "FILE", AT(recipe.registry_ca_file),
     "the certificates to check it against"},
    {OPTION_SIZE, 0, "max-size", "SIZE", AT(request.max_size), "the largest message (64M)"},

    {OPTION_HEADING, .help = "Output"},
    {OPTION_FIELDS, 'f', "fields", "LIST", 0, "pick fields: [NAME=]PATH,... such as a.b,@offset"},
    {OPTION_FLAG, 'm', "meta", nullptr, AT(recipe.meta),
     "the body with its offset, time and headers"},
    {OPTION_TEXT, 'w', "where", "EXPR", AT(recipe.where), "only records for which EXPR holds"},
    {OPTION_TEXT, 0, "count-by", "LIST", AT(recipe.count_by), "count records by these fields"},
    {OPTION_DURATION, 0, "every", "DUR", AT(recipe.every_ms), "show the counts this often"},
    {OPTION_FORMAT, 0, "format", "FORMAT", 0, "ndjson, csv, tsv, table or raw"},
    {OPTION_FLAG, 'v', "verbose", nullptr, AT(verbose), "log connections and a closing summary"},
    {OPTION_FLAG, 'q', "quiet", nullptr, AT(quiet), "show no progress"},
    {OPTION_FLAG, 'h', "help", nullptr, AT(help), "this, or with a SCHEME that source's options"},
    {OPTION_FLAG, 'V', "version", nullptr, AT(version), "the version"},
};

const size_t declared_option_count = COUNT_OF(declared_options);
