#include "format/terminal.h"

#include "json/utf8.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct terminal_size terminal_size(void)
{
    struct winsize size;

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_col || !size.ws_row)
        return (struct terminal_size){80, 24};
    return (struct terminal_size){size.ws_col, size.ws_row};
}

bool terminal_can_redraw(void)
{
    return !bytes_equal(bytes_of(getenv("TERM")), BYTES("dumb"));
}

static bool is_control(uint32_t code)
{
    const bool breaks_or_reorders =
        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

    return code < ' ' || (code >= 0x7f && code <= 0x9f) || breaks_or_reorders;
}

void terminal_write(struct bytes text, struct buffer *out)
{
    while (text.size) {
        uint32_t code;
        const size_t size = utf8_decode(text, &code);

        if (size == 0)
            buffer_format(out, "\\x%02x", text.data[0]);
        else if (is_control(code) && code != '\t' && code != '\n')
            buffer_format(out, "\\u%04x", code);
        else
            buffer_add(out, bytes_at(text.data, size));
        text = bytes_after(text, MAX(size, 1));
    }
}

static int add(struct view *, struct bytes lines, struct buffer *out, struct error *)
{
    terminal_write(lines, out);
    return 0;
}

static void destroy(struct view *view)
{
    free(view);
}

struct view *terminal_view(void)
{
    struct view *view = memory_new(1, sizeof *view);

    *view = (struct view){add, view_never_ticks, view_holds_nothing, destroy, nullptr};
    return view;
}
