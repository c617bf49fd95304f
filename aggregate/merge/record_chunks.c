// Decides which chunks of a record and its checkpoint count. After damage, a whole chunk is kept unless its meaning
// depends on one that may be lost.
#include "aggregate/merge/record_chunks.h"

#include <errno.h>
#include <stdlib.h>

#include "aggregate/support/files.h"
#include "aggregate/support/text.h"
#include "common/compression/compression.h"
#include "common/run_directory/names.h"

void record_chunks_note_damage(struct record_chunks *file, size_t offset)
{
    if (!file->problem[0])
        snprintf(file->problem, sizeof file->problem, "is damaged at byte %zu", offset);
}

// These rows belong to the latest RECORD_PROFILE, and contexts are numbered from there.
static bool needs_profile(uint32_t type)
{
    return type > RECORD_PROFILE && type <= RECORD_DATA;
}

// Ids are local to a segment, so one that has lost its RECORD_PROCESS must still start somewhere.
static void start_headless_segment(struct record_chunks *file, const struct chunk *first)
{
    static const struct record_process unknown;
    *VECTOR_PUSH(&file->chunks) = (struct chunk){RECORD_PROCESS, sizeof unknown, first->offset, (const char *)&unknown,
                                                 .segment_start_ns = first->segment_start_ns};
}

// Adds the rest of a walk's chunks. Returns false if they include those of a segment with no start.
static bool split(struct record_chunks *file, struct record_walk *walk)
{
    bool is_whole = true;
    bool is_profile_whole = true;
    walk->checksum = crc32_quickly;
    for (struct chunk chunk; record_walk_next(walk, &chunk);) {
        const struct chunk *previous = file->chunks.count ? &file->chunks.items[file->chunks.count - 1] : NULL;
        if (chunk.type != RECORD_PROCESS && (!previous || previous->segment_start_ns != chunk.segment_start_ns)) {
            is_whole = false;
            if (!chunk.follows_loss)
                continue;
            start_headless_segment(file, &chunk);
        }
        is_profile_whole = chunk.type == RECORD_PROFILE || (is_profile_whole && !chunk.follows_loss);
        if (is_profile_whole || !needs_profile(chunk.type))
            *VECTOR_PUSH(&file->chunks) = chunk;
    }
    return is_whole;
}

// The start of the last segment, or NULL if that segment has ended.
static const struct chunk *unfinished_segment(const struct record_chunks *file)
{
    for (size_t i = file->chunks.count; i-- > 0 && file->chunks.items[i].type != RECORD_END;)
        if (file->chunks.items[i].type == RECORD_PROCESS)
            return &file->chunks.items[i];
    return NULL;
}

static void drop_costs_from(struct record_chunks *file, uint64_t offset)
{
    size_t kept = 0;
    for (size_t i = 0; i < file->chunks.count; i++)
        if (!is_cost_chunk(file->chunks.items[i].type) || file->chunks.items[i].offset < offset)
            file->chunks.items[kept++] = file->chunks.items[i];
    file->chunks.count = kept;
}

// Returns false if the checkpoint is damaged.
static bool use_checkpoint(struct record_chunks *file, const struct chunk *process, size_t size)
{
    struct record_walk walk = record_walk_start(file->checkpoint, size);
    struct chunk first;
    if (!record_walk_next(&walk, &first) || first.type != RECORD_CHECKPOINT ||
        first.size < sizeof(struct record_checkpoint))
        return false;
    const struct record_checkpoint *checkpoint = (const void *)first.payload;
    uint64_t start_ns =
        walk.version == 1 ? ((const struct record_process *)process->payload)->start_ns : process->segment_start_ns;
    if (checkpoint->start_ns != start_ns)
        return true;
    drop_costs_from(file, checkpoint->record_size);
    return split(file, &walk) && !walk.fault &&
           (walk.version == 1 || file->chunks.items[file->chunks.count - 1].type == RECORD_CHECKPOINT);
}

char *checkpoint_path(const char *record_path)
{
    return xasprintf("%.*s" CHECKPOINT_SUFFIX, (int)(strlen(record_path) - strlen(RECORD_SUFFIX)), record_path);
}

static void apply_checkpoint(struct record_chunks *file, const char *record_path)
{
    const struct chunk *process = unfinished_segment(file);
    if (!process || !has_suffix(record_path, RECORD_SUFFIX))
        return;
    char *path = checkpoint_path(record_path);
    size_t size = 0;
    file->checkpoint = read_file(path, SIZE_MAX, &size);
    bool is_harmless = file->checkpoint ? use_checkpoint(file, process, size) : errno == ENOENT;
    if (!is_harmless && !file->problem[0])
        snprintf(file->problem, sizeof file->problem, "has a damaged checkpoint");
    free(path);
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
    struct record_walk walk = record_walk_start(file->record, size);
    bool has_no_strays = split(file, &walk);
    if (walk.fault == RECORD_FOREIGN && !file->chunks.count)
        snprintf(file->problem, sizeof file->problem, size ? "is not a rank record" : "is empty");
    else if (walk.fault == RECORD_CUT_SHORT || size == RECORD_MAGIC_SIZE)
        snprintf(file->problem, sizeof file->problem, PROBLEM_CUT_SHORT " after byte %zu",
                 walk.fault ? walk.fault_offset : size);
    else if (walk.fault)
        record_chunks_note_damage(file, walk.fault_offset);
    else if (!has_no_strays)
        snprintf(file->problem, sizeof file->problem, "holds a part of another record");
    apply_checkpoint(file, path);
}

void record_chunks_free(struct record_chunks *file)
{
    free(file->chunks.items);
    free(file->record);
    free(file->checkpoint);
}
