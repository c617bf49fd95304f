// Strings and lists of words.
#include "launcher/support/words.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

#include "common/containers/arena.h"

char *text_room(size_t length)
{
    static struct arena texts;
    return arena_alloc(&texts, length + 1);
}

const char *text_of(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = text_room(length);
    va_start(arguments, format);
    vsnprintf(text, length + 1, format, arguments);
    va_end(arguments);
    return text;
}

const char *text_keep(char *text)
{
    static VECTOR(char *) kept;
    return *VECTOR_PUSH(&kept) = text;
}

long number_in(const char *text)
{
    if (!text || !isdigit((unsigned char)*text))
        return -1;
    char *end = NULL;
    long number = strtol(text, &end, 10);
    return *end || number > INT_MAX ? -1 : number;
}

void words_add(string_list *list, const char *word)
{
    *VECTOR_PUSH(list) = word;
}

void words_add_all(string_list *list, const string_list *more)
{
    for (size_t i = 0; i < more->count; i++)
        words_add(list, more->items[i]);
}

bool words_split(string_list *list, const char *text)
{
    char *out = text_room(strlen(text));
    while (*text) {
        if (isspace((unsigned char)*text)) {
            text++;
        } else if (*text == '#') {
            text += strcspn(text, "\n");
        } else {
            words_add(list, out);
            char quote = 0;
            for (; *text && (quote || !isspace((unsigned char)*text)); text++) {
                if (*text == quote)
                    quote = 0;
                else if (!quote && (*text == '\'' || *text == '"'))
                    quote = *text;
                else
                    *out++ = *text;
            }
            if (quote)
                return false;
            out++;
        }
    }
    return true;
}

char *const *words_argv(string_list *list)
{
    words_add(list, NULL);
    list->count--;
    return (char *const *)list->items;
}

const char *words_joined(const string_list *list)
{
    const char *text = "";
    for (size_t i = 0; i < list->count; i++)
        text = text_of(strchr(list->items[i], ' ') ? "%s%s'%s'" : "%s%s%s", text, i ? " " : "", list->items[i]);
    return text;
}
