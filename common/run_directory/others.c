// A line is the kind's letter, a space and the text.
#include "common/run_directory/others.h"

#include <stdlib.h>
#include <string.h>

#include "common/files.h"

enum { LARGEST_FILE = 256 << 20 };

bool others_add(const char *directory, long rank, enum other_kind kind, const char *text)
{
    char *line = xasprintf("%c %s\n", kind, text);
    // A file's name may hold a newline.
    for (char *newline; (newline = strchr(line, '\n')) && newline[1];)
        *newline = ' ';
    bool is_added = run_file_append(rank_path(directory, rank, OTHERS_SUFFIX), line);
    free(line);
    return is_added;
}

bool others_exist(const char *directory, long rank)
{
    return run_file_exists(rank_path(directory, rank, OTHERS_SUFFIX));
}

void others_read(const char *path, void (*visit)(enum other_kind kind, const char *text, void *context), void *context)
{
    char *lines = read_file(path, LARGEST_FILE, NULL);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
        if (line[0] && line[1] == ' ')
            visit((enum other_kind)line[0], line + 2, context);
    free(lines);
}
