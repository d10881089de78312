#include "query/fields.h"

#include "json/utf8.h"
#include "json/writer.h"

#include <stdlib.h>

/* Takes NAME= off `*rest`, if it opens with that. */
static struct bytes take_name(struct bytes *rest)
{
    const size_t size = strcspn((const char *)rest->data, "=,[");
    const struct bytes name = bytes_trim(bytes_at(rest->data, size));

    if (size == rest->size || rest->data[size] != '=')
        return NO_BYTES;
    *rest = bytes_after(*rest, size + 1);
    return name;
}

static int parse_field(struct field *field, struct paths *paths, struct bytes *rest,
                       struct error *error)
{
    const struct bytes start = *rest;

    field->name = take_name(rest);
    if (field->name.data && (!field->name.size || !utf8_valid(field->name))) {
        *rest = start;
        return error_set(error, STATUS_USAGE, "expected a name before =");
    }
    if (paths_add_item(paths, rest, &field->path, error) < 0)
        return -1;
    if (rest->size && rest->data[0] != ',')
        return error_set(error, STATUS_USAGE, "expected a comma, or . or [ to go on with the path");
    if (!field->name.data)
        field->name = field->path.name;
    return 0;
}

int fields_add(struct fields *fields, struct paths *paths, const char *option, const char *list,
               struct error *error)
{
    for (struct bytes rest = bytes_at(list, strlen(list));; rest = bytes_after(rest, 1)) {
        struct field field = {};
        bool added;

        if (parse_field(&field, paths, &rest, error) < 0)
            return path_error_at(error, option, list, rest);
        table_put(&fields->names, field.name, &added);
        if (!added)
            return error_set(error, STATUS_USAGE,
                             "%s has two fields named '%.*s'; rename one, as in NAME=%.*s", option,
                             BYTES_SHOWN(field.name), BYTES_SHOWN(field.path.text));

        buffer_add_byte(&field.key, fields->count ? ',' : '{');
        json_write_string(&field.key, field.name);
        buffer_add_byte(&field.key, ':');
        fields->items =
            memory_grow(fields->items, &fields->capacity, fields->count + 1, sizeof field);
        fields->items[fields->count++] = field;
        if (!rest.size)
            return 0;
    }
}

void fields_free(struct fields *fields)
{
    for (size_t i = 0; i < fields->count; i++)
        buffer_free(&fields->items[i].key);
    free(fields->items);
    table_free(&fields->names);
    *fields = (struct fields){};
}
