// The framing of a record. It stops at the first chunk that is not whole.
#include "aggregate/merge/record_chunks.h"

#include <errno.h>
#include <stdlib.h>

#include "aggregate/support/files.h"
#include "aggregate/support/text.h"

// Types grow one at a time, so anything far beyond the known ones is not a chunk at all.
enum { MAX_PLAUSIBLE_TYPE = 255 };

void record_chunks_note_damage(struct record_chunks *file, size_t offset)
{
    if (!file->problem[0])
        snprintf(file->problem, sizeof file->problem, "is damaged at byte %zu", offset);
}

// Returns where it stopped.
static size_t split(struct record_chunks *file, const char *bytes, size_t size, bool *is_cut)
{
    size_t offset = strlen(RECORD_MAGIC);
    *is_cut = true;
    while (size - offset >= sizeof(struct record_chunk)) {
        const struct record_chunk *header = (const void *)(bytes + offset);
        size_t padded = sizeof *header + align_up(header->size, 8);
        bool is_valid = header->type == RECORD_PROCESS
                            ? header->size >= sizeof(struct record_process)
                            : file->chunks.count && header->type && header->type <= MAX_PLAUSIBLE_TYPE;
        if (!is_valid || padded > size - offset) {
            *is_cut = is_valid;
            break;
        }
        *VECTOR_PUSH(&file->chunks) = (struct chunk){header->type, header->size, offset, (const char *)(header + 1)};
        offset += padded;
    }
    return offset;
}

// The start of the last segment, or NULL if that segment has ended.
static const struct record_process *unfinished_segment(const struct record_chunks *file)
{
    for (size_t i = file->chunks.count; i-- > 0 && file->chunks.items[i].type != RECORD_END;)
        if (file->chunks.items[i].type == RECORD_PROCESS)
            return (const void *)file->chunks.items[i].payload;
    return NULL;
}

static void apply_checkpoint(struct record_chunks *file, const char *record_path)
{
    const struct record_process *process = unfinished_segment(file);
    if (!process || !ends_with(record_path, RECORD_SUFFIX))
        return;
    char *path = xasprintf("%.*s" CHECKPOINT_SUFFIX, (int)(strlen(record_path) - strlen(RECORD_SUFFIX)), record_path);
    size_t size = 0;
    file->checkpoint = read_file(path, SIZE_MAX, &size);
    free(path);
    const struct {
        char magic[8];
        struct record_chunk chunk;
        struct record_checkpoint checkpoint;
    } *start = (const void *)file->checkpoint;
    if (!start || size < sizeof *start || !after_prefix(file->checkpoint, RECORD_MAGIC) ||
        start->chunk.type != RECORD_CHECKPOINT || start->checkpoint.start_ns != process->start_ns)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < file->chunks.count; i++)
        if (!is_cost_chunk(file->chunks.items[i].type) || file->chunks.items[i].offset < start->checkpoint.record_size)
            file->chunks.items[kept++] = file->chunks.items[i];
    file->chunks.count = kept;
    bool is_cut = false;
    if (split(file, file->checkpoint, size, &is_cut) != size && !file->problem[0])
        snprintf(file->problem, sizeof file->problem, "has a damaged checkpoint");
}

void record_chunks_read(struct record_chunks *file, const char *path)
{
    *file = (struct record_chunks){0};
    size_t size = 0;
    file->record = read_file(path, SIZE_MAX, &size);
    if (!file->record) {
        snprintf(file->problem, sizeof file->problem, "cannot be read: %s", strerror(errno));
        return;
    }
    if (!after_prefix(file->record, RECORD_MAGIC)) {
        snprintf(file->problem, sizeof file->problem, size ? "is not a rank record" : "is empty");
        return;
    }
    bool is_cut = false;
    size_t end = split(file, file->record, size, &is_cut);
    if (end != size && !is_cut)
        record_chunks_note_damage(file, end);
    else if (end != size || !file->chunks.count)
        snprintf(file->problem, sizeof file->problem, "is cut short after byte %zu", end);
    apply_checkpoint(file, path);
}

void record_chunks_free(struct record_chunks *file)
{
    free(file->chunks.items);
    free(file->record);
    free(file->checkpoint);
}
