// Reads the words of a monitor command. See commands.h.
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/findings/output.h"
#include "runtime/services/commands/commands.h"

#define SPACES " \t\r\n"

char *monitor_word(struct command_line *line)
{
    line->rest += strspn(line->rest, SPACES);
    char *word = line->rest;
    line->rest += strcspn(word, SPACES);
    if (*line->rest)
        *line->rest++ = 0;
    return *word ? word : NULL;
}

int monitor_choice(const char *word, const char *choices)
{
    int found = -1, fitting = 0, position = 0;
    for (const char *choice = choices; word && *choice; position++) {
        size_t length = strcspn(choice, " ");
        if (!strncmp(choice, word, strlen(word))) {
            if (length == strlen(word))
                return position;
            found = position;
            fitting++;
        }
        choice += length + (choice[length] != 0);
    }
    if (fitting == 1)
        return found;
    if (word)
        log_line("'%s' is %s; expected one of: %s", word, fitting ? "ambiguous" : "unknown", choices);
    else
        log_line("expected one of: %s", choices);
    return -1;
}

bool monitor_number(const char *word, uint64_t *number)
{
    char *end = NULL;
    errno = 0;
    if (word && isdigit((unsigned char)*word))
        *number = strtoull(word, &end, word[0] == '0' && tolower(word[1]) == 'x' ? 16 : 10);
    if (end && !*end && !errno)
        return true;
    log_line("expected a number, such as 16 or 0x10%s%s", word ? ", not " : "", word ? word : "");
    return false;
}

bool monitor_range(struct command_line *line, uint64_t *start, uint64_t *size)
{
    for (char *bracket = line->rest; (bracket = strpbrk(bracket, "[]"));)
        *bracket = ' ';
    if (!monitor_number(monitor_word(line), start))
        return false;
    const char *length = monitor_word(line);
    *size = 1;
    if (length && !monitor_number(length, size))
        return false;
    if (monitor_word(line) || *start + *size < *start) {
        log_line("expected just an address and a length that fits above it");
        return false;
    }
    return true;
}
