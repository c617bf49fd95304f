// Wrapping, cutting and aligning by the width that characters take on the screen.
#include "aggregate/report/terminal.h"

#include <locale.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "aggregate/causes/place.h"

enum {
    MIN_WIDTH = 20,
    USUAL_WIDTH = 80,
    HANGING_INDENT = 2,
    COLUMN_GAP = 2,
    LAST_COLUMN_WISH = 30,
    LONGEST_FOLDED_NAME = 70
};

struct terminal terminal_open(FILE *stream)
{
    struct terminal terminal = {.stream = stream, .width = SIZE_MAX};
    int descriptor = fileno(stream);
    const char *columns = getenv("COLUMNS");
    const char *no_colour = getenv("NO_COLOR");
    const char *kind = getenv("TERM");
    if (descriptor >= 0 && isatty(descriptor)) {
        struct winsize size = {0};
        terminal.width = ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : USUAL_WIDTH;
        terminal.has_colour = !(no_colour && *no_colour) && !(kind && equal(kind, "dumb"));
    }
    if (descriptor >= 0 && columns && strtol(columns, NULL, 10) > 0)
        terminal.width = strtol(columns, NULL, 10);
    terminal.width = max_u64(terminal.width, MIN_WIDTH);
    terminal.folds_names = terminal.width != SIZE_MAX;
    return terminal;
}

void terminal_close(struct terminal *terminal)
{
    fflush(terminal->stream);
    interner_clear(&terminal->texts);
}

void terminal_gap(struct terminal *terminal)
{
    terminal->wants_gap = terminal->has_output;
}

static size_t character_width(uint32_t character)
{
    static locale_t utf8;
    if (character < 0x80 || (!utf8 && !(utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL))))
        return 1;
    locale_t previous = uselocale(utf8);
    int width = wcwidth(character);
    uselocale(previous);
    return width < 0 ? 1 : width;
}

static size_t text_width(const char *text)
{
    size_t width = 0;
    while (*text)
        width += character_width(next_character(&text));
    return width;
}

// How many bytes fit in `width`.
static size_t fitting_length(const char *text, size_t width)
{
    const char *end = text;
    for (size_t used = 0; *end;) {
        const char *next = end;
        used += character_width(next_character(&next));
        if (used > width)
            break;
        end = next;
    }
    return end - text;
}

static const char *printable(struct terminal *terminal, const char *format, va_list arguments, bool expand_tabs)
{
    char *raw = xvasprintf(format, arguments);
    struct text buffer;
    FILE *stream = text_open(&buffer);
    for (char *rest = raw; rest;) {
        put_escaped(stream, strsep(&rest, expand_tabs ? "\t" : ""), ESCAPE_LINE);
        fputs(rest ? "    " : "", stream);
    }
    const char *kept = intern_text(&terminal->texts, text_close(&buffer));
    free(buffer.bytes);
    free(raw);
    return kept;
}

#define PRINTABLE(terminal, format, expand_tabs)                                                                       \
    ({                                                                                                                 \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        const char *formatted = printable(terminal, format, arguments, expand_tabs);                                   \
        va_end(arguments);                                                                                             \
        formatted;                                                                                                     \
    })

static void put_line(struct terminal *terminal, enum style style, int indent, const char *text, size_t length,
                     const char *ending)
{
    static const char *const codes[] = {"", "\033[1m", "\033[2m", "\033[1;31m", "\033[1;33m"};
    bool is_styled = terminal->has_colour && style != STYLE_PLAIN;
    while (length && text[length - 1] == ' ')
        length--;
    fprintf(terminal->stream, "%s%*s%s%.*s%s%s\n", terminal->wants_gap ? "\n" : "", indent, "",
            is_styled ? codes[style] : "", (int)length, text, ending, is_styled ? "\033[0m" : "");
    terminal->has_output = true;
    terminal->wants_gap = false;
}

static void put_wrapped(struct terminal *terminal, enum style style, int indent, const char *text)
{
    for (int margin = indent; *text; margin = indent + HANGING_INDENT) {
        size_t length = fitting_length(text, terminal->width - margin);
        const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;
        if (space && space > text)
            length = space - text;
        put_line(terminal, style, margin, text, length, "");
        text += length + strspn(text + length, " ");
    }
}

static void put_cut(struct terminal *terminal, enum style style, const char *text)
{
    bool fits = text_width(text) <= terminal->width;
    put_line(terminal, style, 0, text, fits ? strlen(text) : fitting_length(text, terminal->width - strlen("...")),
             fits ? "" : "...");
}

void print_text(struct terminal *terminal, enum style style, int indent, const char *format, ...)
{
    put_wrapped(terminal, style, indent, PRINTABLE(terminal, format, false));
}

void print_heading(struct terminal *terminal, const char *format, ...)
{
    terminal_gap(terminal);
    put_wrapped(terminal, STYLE_BOLD, 0, PRINTABLE(terminal, format, false));
}

void print_line(struct terminal *terminal, enum style style, const char *format, ...)
{
    put_cut(terminal, style, PRINTABLE(terminal, format, true));
}

const char *short_name(struct terminal *terminal, const char *name)
{
    size_t room = terminal->width == SIZE_MAX ? LONGEST_FOLDED_NAME : max_u64(LAST_COLUMN_WISH, terminal->width / 3);
    if (!terminal->folds_names || strlen(name) <= room)
        return name;
    const char *start = folded_name(&terminal->texts, name);
    for (const char *scope; strlen(start) > room && (scope = strstr(start, "::")) && strstr(scope + 2, "::");)
        start = scope + 2;
    return start;
}

void table_column(struct table *table, int expendability, const char *format, ...)
{
    const char *title = PRINTABLE(table->terminal, format, false);
    table->columns[table->column_count].is_left = title[0] == '<';
    table->columns[table->column_count++].expendability = expendability;
    *VECTOR_PUSH(&table->cells) = title + (title[0] == '<');
}

void table_cell(struct table *table, const char *format, ...)
{
    const char *text = PRINTABLE(table->terminal, format, true);
    *VECTOR_PUSH(&table->cells) = text;
}

void table_number(struct table *table, uint64_t number)
{
    table_cell(table, "%s", with_commas(number).text);
}

void table_share(struct table *table, double part, double whole)
{
    table_cell(table, "%s", percentage(part, whole).text);
}

static void fit_columns(struct table *table)
{
    size_t last = table->column_count - 1;
    size_t needed = 0;
    for (size_t column = 0; column <= last; column++) {
        size_t width = 0;
        for (size_t cell = column; cell < table->cells.count; cell += table->column_count)
            width = max_u64(width, text_width(table->cells.items[cell]));
        table->columns[column].width = width;
        needed += COLUMN_GAP + (column == last ? min_u64(width, LAST_COLUMN_WISH) : width);
    }
    while (needed > table->terminal->width) {
        size_t worst = last;
        for (size_t column = 0; column < last; column++)
            if (!table->columns[column].is_dropped &&
                table->columns[column].expendability > (worst == last ? 0 : table->columns[worst].expendability))
                worst = column;
        if (worst == last)
            return;
        table->columns[worst].is_dropped = true;
        needed -= COLUMN_GAP + table->columns[worst].width;
    }
}

void table_print(struct table *table)
{
    fit_columns(table);
    for (size_t first = 0; first < table->cells.count; first += table->column_count) {
        struct text line;
        text_open(&line);
        for (size_t column = 0; column < table->column_count; column++) {
            const char *text = table->cells.items[first + column];
            int padding = (int)(table->columns[column].width - text_width(text));
            bool is_left = table->columns[column].is_left;
            if (!table->columns[column].is_dropped)
                fprintf(line.stream, "%*s%s%*s", COLUMN_GAP + (is_left ? 0 : padding), "", text,
                        is_left && column + 1 < table->column_count ? padding : 0, "");
        }
        put_cut(table->terminal, first ? STYLE_PLAIN : STYLE_FAINT, text_close(&line));
        free(line.bytes);
    }
    free(table->cells.items);
}
