// Reads descriptions of ioctl requests.
#include "common/formats/ioctl_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/formats/line_reader.h"

#define BLANKS " \t"

static bool take_prefix(char **text, const char *prefix)
{
    if (strncasecmp(*text, prefix, strlen(prefix)) != 0)
        return false;
    *text += strlen(prefix);
    return true;
}

// Decimal, or hexadecimal after 0x.
static bool take_number(char **text, uint64_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    errno = 0;
    *number = strtoull(*text, text, strncasecmp(*text, "0x", 2) != 0 ? 10 : 16);
    return !errno && *number <= UINT32_MAX;
}

static bool parse_range(char *text, struct ioctl_range *range)
{
    range->is_indirect = take_prefix(&text, "*");
    if ((range->is_indirect || strchr(text, ':')) && !(take_number(&text, &range->offset) && take_prefix(&text, ":")))
        return false;
    if (take_prefix(&text, "u32@"))
        range->size_width = sizeof(uint32_t);
    else if (take_prefix(&text, "u64@"))
        range->size_width = sizeof(uint64_t);
    return take_number(&text, &range->size) && !*text;
}

static char *add_word(const struct line_reader *reader, struct ioctl_description *entry, char *word)
{
    char *value = word;
    char **text = take_prefix(&value, "name=") ? &entry->name : take_prefix(&value, "device=") ? &entry->device : NULL;
    if (text) {
        if (*text || !*value)
            return line_reader_error(reader, "'%s' needs one value", word);
        *text = xstrdup(value);
        return NULL;
    }
    struct ioctl_range range = {.is_write = take_prefix(&value, "writes=")};
    if (!range.is_write && !take_prefix(&value, "reads="))
        return line_reader_error(reader, "expected name=, device=, reads= or writes=, not '%s'", word);
    if (!parse_range(value, &range))
        return line_reader_error(reader, "'%s' is no range: use SIZE, OFFSET:SIZE or *OFFSET:SIZE", value);
    *VECTOR_PUSH(&entry->ranges) = range;
    return NULL;
}

static char *parse_line(const struct line_reader *reader, struct ioctl_description *entry, char *line)
{
    char *rest = NULL;
    char *word = strtok_r(line, BLANKS, &rest);
    char *end = word;
    uint64_t request = 0;
    if (!take_number(&end, &request) || *end)
        return line_reader_error(reader, "expected a request's 32-bit number, such as 0x30000001, not '%s'", word);
    entry->request = request;
    char *error = NULL;
    while (!error && (word = strtok_r(NULL, BLANKS, &rest)) && *word != '#')
        error = add_word(reader, entry, word);
    return error;
}

static void free_entry(struct ioctl_description *entry)
{
    free(entry->name);
    free(entry->device);
    free(entry->ranges.items);
}

char *ioctl_file_load(struct ioctl_descriptions *set, const char *path)
{
    struct line_reader reader;
    char *error = line_reader_open(&reader, path, "ioctl file");
    for (char *line; !error && (line = line_reader_next(&reader));) {
        struct ioctl_description entry = {0};
        error = parse_line(&reader, &entry, line);
        if (error)
            free_entry(&entry);
        else
            *VECTOR_PUSH(&set->entries) = entry;
    }
    line_reader_close(&reader);
    return error;
}

void ioctl_descriptions_clear(struct ioctl_descriptions *set)
{
    for (size_t i = 0; i < set->entries.count; i++)
        free_entry(&set->entries.items[i]);
    free(set->entries.items);
    *set = (struct ioctl_descriptions){0};
}
