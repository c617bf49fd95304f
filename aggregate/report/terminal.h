// Text for people: it fits the width, has colour only on a terminal, and never passes a control character on.
#pragma once

#include "aggregate/support/interner.h"
#include "aggregate/support/text.h"

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_FAINT, STYLE_ERROR, STYLE_WARNING };

struct terminal {
    FILE *stream;
    size_t width; // SIZE_MAX for a file or a pipe, unless COLUMNS is set
    bool has_colour, has_output, wants_gap;
    bool folds_names; // at first, only if there is a width
    struct interner texts;
};

struct terminal terminal_open(FILE *stream);
void terminal_close(struct terminal *terminal);

// Puts an empty line before whatever comes next, unless it is the first thing.
void terminal_gap(struct terminal *terminal);
// One paragraph. If it must wrap, its further lines are indented a little more.
void print_text(struct terminal *terminal, enum style style, int indent, const char *format, ...) PRINTF_LIKE(4);
// Starts a section.
void print_heading(struct terminal *terminal, const char *format, ...) PRINTF_LIKE(2);
// One line, which is cut if it is too long. Tabs become spaces.
void print_line(struct terminal *terminal, enum style style, const char *format, ...) PRINTF_LIKE(3);
// With `folds_names`, a long C++ name loses its template arguments and parameters, and then its outer scopes.
const char *short_name(struct terminal *terminal, const char *name);

enum { MAX_TABLE_COLUMNS = 16 };

// Add the columns, then the cells row by row, then print. When space is short, the columns with the highest
// `expendability` go first and those with 0 never; then the last column is cut.
struct table {
    struct terminal *terminal;
    size_t column_count;
    struct {
        bool is_left, is_dropped;
        int expendability;
        size_t width;
    } columns[MAX_TABLE_COLUMNS];
    VECTOR(const char *) cells;
};

// A title that starts with '<' aligns its column to the left.
void table_column(struct table *table, int expendability, const char *format, ...) PRINTF_LIKE(3);
void table_cell(struct table *table, const char *format, ...) PRINTF_LIKE(2);
void table_number(struct table *table, uint64_t number);
void table_share(struct table *table, double part, double whole);
// Also frees the table.
void table_print(struct table *table);
