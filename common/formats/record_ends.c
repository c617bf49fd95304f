// Reads one chunk of known size at either end of a record.
#include "common/formats/record_ends.h"

#include <stdio.h>
#include <string.h>

static bool read_chunk(const char *path, bool is_last, enum record_type type, void *payload, size_t size)
{
    struct record_chunk head;
    FILE *file = fopen(path, "re");
    bool is_read =
        file &&
        !(is_last ? fseek(file, -(long)(sizeof head + size), SEEK_END) : fseek(file, strlen(RECORD_MAGIC), SEEK_SET)) &&
        fread(&head, sizeof head, 1, file) == 1 && head.type == type && head.size == size &&
        fread(payload, size, 1, file) == 1;
    if (file)
        fclose(file);
    return is_read;
}

bool record_read_process(const char *path, struct record_process *process)
{
    return read_chunk(path, false, RECORD_PROCESS, process, sizeof *process);
}

bool record_read_end(const char *path, struct record_end *end)
{
    return read_chunk(path, true, RECORD_END, end, sizeof *end);
}
