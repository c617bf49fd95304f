// A byte that is no part of a UTF-8 character becomes U+FFFD, unless the kind of output says otherwise.
#include "common/formats/escaping.h"

#include <string.h>

#include "common/formats/utf8.h"

// Returns false for a character that stands for itself.
static bool put_special(FILE *stream, uint32_t character, enum escaping escaping)
{
    bool is_control = character < ' ' || (character >= 0x7f && character < 0xa0);
    bool is_layout = character == '\n' || character == '\t';
    bool is_markup = character == '<' || character == '>' || character == '&';
    if (escaping == ESCAPE_XML_LOG && (character == INVALID_CHARACTER || (character < ' ' && !is_layout)))
        fputc('?', stream);
    else if (character == INVALID_CHARACTER)
        fputs("\xef\xbf\xbd", stream);
    else if (escaping == ESCAPE_JSON && (character == '"' || character == '\\'))
        fprintf(stream, "\\%c", (char)character);
    else if (escaping == ESCAPE_JSON && (is_control || character == '<'))
        fprintf(stream, "\\u%04x", character);
    else if ((escaping == ESCAPE_XML || escaping == ESCAPE_XML_LOG) && is_markup)
        fputs(character == '<' ? "&lt;" : character == '>' ? "&gt;" : "&amp;", stream);
    else if (escaping == ESCAPE_XML && (character == '"' || is_layout))
        fprintf(stream, "&#%u;", character);
    else if (escaping == ESCAPE_CSV && character == '"')
        fputs("\"\"", stream);
    else if (is_control && escaping != ESCAPE_XML_LOG)
        fprintf(stream, "\\x%02x", character);
    else
        return false;
    return true;
}

void put_escaped(FILE *stream, const char *text, enum escaping escaping)
{
    bool is_quoted = escaping == ESCAPE_JSON || escaping == ESCAPE_CSV;
    if (is_quoted)
        fputc('"', stream);
    if (escaping == ESCAPE_CSV && text[0] && strchr("=+-@", text[0]))
        fputc('\'', stream);
    while (*text) {
        const char *start = text;
        if (!put_special(stream, next_character(&text), escaping))
            fwrite_unlocked(start, 1, text - start, stream);
    }
    if (is_quoted)
        fputc('"', stream);
}
