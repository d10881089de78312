#include "cli/clashes.h"

#include "delivery/checkpoint.h"

#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_node(const char *a, const char *b, mode_t type)
{
    struct stat first, second;

    return stat(a, &first) == 0 && stat(b, &second) == 0 && (first.st_mode & S_IFMT) == type &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* Also of files that are yet to be made. */
static bool is_same_file(const char *a, const char *b)
{
    if (!a || !b)
        return false;
    if (access(a, F_OK) == 0)
        return is_same_node(a, b, S_IFREG);

    char *first = string_copy(a), *second = string_copy(b);
    const bool same = strcmp(basename(first), basename(second)) == 0 &&
                      is_same_node(dirname(first), dirname(second), S_IFDIR);
    free(first);
    free(second);
    return same;
}

/* Each of these is replaced or removed, and would take the records with it. */
static bool is_part_of_checkpoint(const char *path, const char *checkpoint_path)
{
    struct checkpoint checkpoint;
    bool found = false;

    if (!checkpoint_path)
        return false;
    checkpoint_init(&checkpoint, checkpoint_path);
    for (enum checkpoint_part part = 0; part < PART_COUNT; part++)
        found |= is_same_file(path, checkpoint.paths[part]);
    checkpoint_free(&checkpoint);
    return found;
}

static bool is_other_than_a_file(const char *path)
{
    struct stat status;

    return path &&
           (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)));
}

/* To kcat, -c says how many to read. */
static bool is_number(const char *text)
{
    int64_t number;

    return text && bytes_to_int64(bytes_of(text), &number);
}

/* To kcat, -o says where to start or, as in e@1700000000000, to end. */
static bool is_offset(const char *output)
{
    static const char *const words[] = {"beginning", "end", "stored"};

    if (!output)
        return false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(output, words[i]) == 0)
            return true;
    return is_number(output[0] && output[1] == '@' ? output + 2 : output);
}

int clashes_check(const struct options *options, struct error *error)
{
    const struct request *request = &options->request;
    const struct recipe_options *recipe = &options->recipe;
    const struct bound from = request->window.from, until = request->window.until;
    const bool has_from = from.kind != BOUND_NONE, has_tail = request->tail != NO_TAIL;
    const int secrets =
        !!options->secret.file + !!options->secret.command + !!request->url.password;
    const struct {
        bool found;
        const char *text;
    } clashes[] = {
        {request->consume && (has_from || has_tail || request->reset),
         "--consume starts at the broker's cursor: with --from, --tail or --reset it would commit "
         "past unread messages; leave out one or the other"},
        {request->consume && (recipe->where || recipe->count_by) && !options->discard,
         "--consume with -w or --count-by takes messages that it does not write; add --discard to "
         "accept that, or leave out --consume to look"},
        {options->discard && !request->consume, "--discard means nothing without --consume"},
        {recipe->count_by && (options->checkpoint || options->command),
         "--count-by cannot go with -c or --exec: counts are not committed; write the records, "
         "and count those"},
        {recipe->every_ms != MS_NEVER && !recipe->count_by, "--every needs --count-by"},
        {options->output && options->command, "-o and --exec both take the output; choose one"},
        {request->reset && !options->checkpoint, "--reset needs -c FILE, the checkpoint to reset"},
        {has_from && has_tail, "--from and --tail both say where to start; choose one"},
        {until.kind == BOUND_EARLIEST, "nothing lies before --until earliest"},
        {from.kind == until.kind && from.value > until.value, "--from lies after --until"},
        {request->status && (options->output || options->command || options->rejects ||
                             request->follow || request->reset || request->skip_expired ||
                             has_from || has_tail || until.kind != BOUND_NONE),
         "--status reads no messages and changes nothing; leave out -o, --exec, --rejects, -F, "
         "--reset, --skip-expired, --from, --until and --tail"},
        {request->status && (recipe->decode || recipe->body || recipe->explode || recipe->schema ||
                             options->registry),
         "--status decodes no messages; leave out -d, --body, --explode, --schema and --registry"},
        {request->timeout_ms && !request->url.scheme && !options->registry,
         "--timeout limits connecting, which files do not need; --max-time or --idle ends a run"},
        {secrets > 1, "give the secret once: by --secret-file, by --secret-cmd or in the URL"},
        {secrets && !request->url.scheme, "files need no secret; leave it out, or name a broker"},
        {(options->registry_secret.file || recipe->registry_ca_file) && !options->registry,
         "--registry-secret-file and --registry-ca-file need --registry"},
        {is_other_than_a_file(options->checkpoint),
         "-c needs the name of a file, not of a folder, a device or -"},
        {is_number(options->checkpoint),
         "-c names the checkpoint file, and -n says how many messages to read; for a file of that "
         "name, put ./ before it"},
        {is_offset(options->output),
         "-o names the output file, and --tail or --from says where to start; for a file of that "
         "name, put ./ before it"},
        {is_same_file(options->output,
                      options->rejects ? options->rejects : options->default_rejects),
         "-o and --rejects (under -c, CHECKPOINT.rejects) name one file; --rejects - puts rejects "
         "among the records"},
        {is_part_of_checkpoint(options->output, options->checkpoint) ||
             is_part_of_checkpoint(options->rejects, options->checkpoint),
         "the checkpoint needs a file of its own, with its .journal, .pending*, .new and .lock; "
         "give -o or --rejects another name"},
    };

    for (size_t i = 0; i < COUNT_OF(clashes); i++)
        if (clashes[i].found)
            return error_set(error, STATUS_USAGE, "%s", clashes[i].text);
    return 0;
}
