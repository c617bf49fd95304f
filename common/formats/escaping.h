// Writing any bytes safely into each kind of output.
#pragma once

#include <stdio.h>

enum escaping {
    ESCAPE_LINE,    // for terminals and line-based formats: control characters become \xNN
    ESCAPE_JSON,    // with its quotes; safe inside an HTML script element too
    ESCAPE_XML,     // for content or an attribute in double quotes
    ESCAPE_XML_LOG, // for content, in a rank's own XML: whatever XML cannot hold becomes "?"
    ESCAPE_CSV,     // with its quotes; a spreadsheet never takes it for a formula
};

// The output is always valid UTF-8.
void put_escaped(FILE *stream, const char *text, enum escaping escaping);
