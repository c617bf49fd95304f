// Writes the chunks of the rank record.
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/compare.h"
#include "common/containers/map.h"
#include "common/formats/record_file.h"
#include "common/run_directory/names.h"
#include "common/text.h"
#include "runtime/findings/binaries.h"
#include "runtime/findings/internal.h"
#include "runtime/findings/outfiles.h"
#include "runtime/findings/output.h"
#include "runtime/findings/sink.h"

// The chunks that hold for the child of a fork too.
static VECTOR(struct chunk) inherited;
static struct record_tail record_tail, checkpoint_tail;
static struct run_path last_checkpoint;
static pid_t checkpoint_writer; // 0 if there is no such file
static struct sink *checkpoint; // while one is being written

// Whole chunks on their way to the record, and to a checkpoint.
static struct batch {
    VECTOR(char) bytes;
} record_batch, checkpoint_batch;

// These come by the hundred, and a parallel file system is slow at small writes. They mean nothing without a later
// chunk of another type, so a process that is killed loses nothing by their delay.
static bool may_wait(enum record_type type)
{
    return type == RECORD_MODULE || type == RECORD_NAME || type == RECORD_WAIT || type == RECORD_BLOCKED ||
           type == RECORD_HEAP_STACK || type == RECORD_TIMELINE_SLICE || type == RECORD_SAMPLE;
}

static void write_batch(struct batch *batch)
{
    if (batch == &checkpoint_batch)
        sink_append(checkpoint, batch->bytes.items, batch->bytes.count);
    else if (batch->bytes.count)
        outfile_append(OUTFILE_RECORD, batch->bytes.items, batch->bytes.count);
    free(batch->bytes.items);
    *batch = (struct batch){0};
}

// A chunk holds its position, so the caller holds the output lock.
static void write_chunk(bool is_for_checkpoint, enum record_type type, const void *payload, size_t size)
{
    enum { MOST_BATCH_BYTES = 1 << 20 };
    struct batch *batch = is_for_checkpoint ? &checkpoint_batch : &record_batch;
    size_t start = batch->bytes.count;
    batch->bytes.count += record_chunk_size(size);
    batch->bytes.items = vector_reserve(batch->bytes.items, batch->bytes.count, &batch->bytes.capacity, 1);
    record_chunk_make(batch->bytes.items + start, is_for_checkpoint ? &checkpoint_tail : &record_tail, type, payload,
                      size);
    if (!may_wait(type) || batch->bytes.count > MOST_BATCH_BYTES)
        write_batch(batch);
}

static void append_chunk(enum record_type type, const void *payload, size_t size, bool is_inherited)
{
    if (!process.options.out_dir)
        return;
    output_lock();
    // What a child inherits is not a count, and belongs in the record itself.
    write_chunk(checkpoint && !is_inherited, type, payload, size);
    if (is_inherited)
        *VECTOR_PUSH(&inherited) = (struct chunk){type, size, .payload = memcpy(xmalloc(size), payload, size)};
    output_unlock();
}

void record_append(enum record_type type, const void *payload, size_t size)
{
    append_chunk(type, payload, size, false);
}

void record_append_with_stack(enum record_type type, const void *head, size_t head_size, stack_id stack)
{
    size_t depth = 0;
    const code_ref *frames = stack ? call_stack_frames(stack, &depth) : NULL;
    size_t size = head_size + sizeof(struct record_stack) + depth * sizeof *frames;
    char *payload = xmalloc(size);
    struct record_stack *copy = mempcpy(payload, head, head_size);
    *copy = (struct record_stack){.depth = depth};
    if (depth)
        memcpy(copy->frames, frames, depth * sizeof *frames);
    record_append(type, payload, size);
    free(payload);
}

// Appends a head that is followed by a string.
static void append_named(enum record_type type, const void *head, size_t head_size, const char *name, bool is_inherited)
{
    size_t name_size = strlen(name) + 1;
    char *payload = xmalloc(head_size + name_size);
    memcpy(mempcpy(payload, head, head_size), name, name_size);
    append_chunk(type, payload, head_size + name_size, is_inherited);
    free(payload);
}

void record_property(const char *key, const char *value)
{
    append_named(RECORD_PROPERTY, key, strlen(key) + 1, value, strcmp(key, PROPERTY_LOG) != 0);
}

void record_function_name(uint64_t function, const char *name, bool overrides_symbol)
{
    struct record_name head = {module_code_ref(function), overrides_symbol, 0};
    append_named(RECORD_NAME, &head, sizeof head, name, true);
}

void record_module(const struct module *module)
{
    struct record_module head = binaries_describe(module);
    append_named(RECORD_MODULE, &head, sizeof head, module->path, true);
}

struct record_module output_describe_module(const struct module *module)
{
    return binaries_describe(module);
}

uint32_t output_import_module(const struct record_module *file)
{
    bool is_new = false;
    const struct module *module = module_import(file, &is_new);
    if (is_new) {
        output_lock();
        frames_add_module(module);
        record_module(module);
        output_unlock();
    }
    return module ? module->id : 0;
}

void record_start_segment(bool starts_file)
{
    output_lock();
    record_batch.bytes.count = 0; // after a fork, it is the parent's to write
    if (starts_file)
        outfile_append(OUTFILE_RECORD, RECORD_MAGIC, RECORD_MAGIC_SIZE);
    record_tail.position = starts_file ? RECORD_MAGIC_SIZE : outfile_whole_size(OUTFILE_RECORD);
    const struct options *options = &process.options;
    struct record_process head = {(int32_t)options->rank, (int32_t)options->world_size, getpid(), getppid(),
                                  epoch_ns()};
    record_append(RECORD_PROCESS, &head, sizeof head);
    for (const struct chunk *chunk = inherited.items; chunk < inherited.items + inherited.count; chunk++)
        write_chunk(false, chunk->type, chunk->payload, chunk->size);
    output_unlock();
}

// A child inherits the chunk, so each place is written once.
static void record_names(code_ref place)
{
    static struct map named_places;
    output_lock();
    if ((code_ref_module(place) || python_frame(place)) && !map_get(&named_places, place)) {
        map_put(&named_places, place, true);
        struct text payload;
        text_open(&payload);
        frames_describe_place(payload.stream, place);
        text_close(&payload);
        append_chunk(RECORD_FRAMES, payload.bytes, payload.size, true);
        free(payload.bytes);
    }
    output_unlock();
}

static void write_stack(FILE *stream, enum related_role role, long rank, const struct frames *frames)
{
    for (size_t i = 0; i < frames->real_count; i++)
        record_names(frames->real[i]);
    struct record_stack stack = {role, rank + 1, frames->real_count};
    fwrite(&stack, sizeof stack, 1, stream);
    if (stack.depth)
        fwrite(frames->real, sizeof(code_ref), stack.depth, stream);
}

static void append_text(enum record_type type, struct text *payload)
{
    text_close(payload);
    record_append(type, payload->bytes, payload->size);
    free(payload->bytes);
}

void record_failure_at(const struct frames *stack, const char *line)
{
    struct text payload;
    text_open(&payload);
    fwrite(&(struct record_failure){epoch_ns()}, sizeof(struct record_failure), 1, payload.stream);
    write_stack(payload.stream, 0, OWN_RANK, stack);
    fprintf(payload.stream, "%s%c", line, 0);
    append_text(RECORD_FAILURE, &payload);
}

void record_failure(stack_id stack, const char *line)
{
    struct frames frames = {0};
    frames.real = stack ? call_stack_frames(stack, &frames.real_count) : NULL;
    record_failure_at(&frames, line);
}

void record_finding(uint32_t id, const struct finding *finding, uint32_t thread, const struct frames *stacks)
{
    struct text payload;
    text_open(&payload);
    struct record_finding head = {id,
                                  finding->kind,
                                  finding->severity,
                                  thread,
                                  finding->related_count,
                                  finding->leaked_bytes,
                                  finding->leaked_blocks};
    fwrite(&head, sizeof head, 1, payload.stream);
    write_stack(payload.stream, 0, OWN_RANK, &stacks[0]);
    for (unsigned i = 0; i < finding->related_count; i++)
        write_stack(payload.stream, finding->related[i].role, call_stack_rank(finding->related[i].stack),
                    &stacks[i + 1]);
    fprintf(payload.stream, "%s%c%s%c", finding->headline, 0, finding->detail ? finding->detail : "", 0);
    append_text(RECORD_FINDING, &payload);
}

void record_end(const struct ending *ending)
{
    binaries_save_replaced();
    bool is_signal = ending->kind == ENDING_SIGNAL;
    struct record_end end = {
        .exit_status = is_signal || ending->kind == ENDING_EXEC ? 0 : ending->code,
        .signal = is_signal ? ending->code : 0,
        .complete = ending->kind == ENDING_EXIT || ending->kind == ENDING_EXEC,
        .end_ns = epoch_ns(),
    };
    record_append(RECORD_END, &end, sizeof end);
}

// Returns 0, or an errno.
static int write_checkpoint(struct run_path path, uint64_t record_size, void (*append_counts)(void))
{
    struct run_path draft = outfiles_beside_record(CHECKPOINT_SUFFIX ".new");
    int descriptor = run_file_open(draft, O_WRONLY | O_CREAT | O_TRUNC);
    int error = descriptor < 0 ? errno : 0;
    if (!error) {
        struct sink sink = {0};
        sink_attach(&sink, descriptor);
        sink_append(&sink, RECORD_MAGIC, RECORD_MAGIC_SIZE);
        checkpoint = &sink;
        checkpoint_tail = (struct record_tail){RECORD_MAGIC_SIZE, record_tail.segment_start_ns};
        struct record_checkpoint head = {record_tail.segment_start_ns, record_size};
        record_append(RECORD_CHECKPOINT, &head, sizeof head);
        append_counts();
        record_append(RECORD_CHECKPOINT, &head, sizeof head);
        checkpoint = NULL;
        binaries_save_replaced();
        error = sink.is_abandoned ? ENOSPC : sink.error;
        sink_clear(&sink);
    }
    if (!error && !run_file_rename(draft, path))
        error = errno;
    if (error)
        run_file_remove(draft);
    return error;
}

static void remove_checkpoint(void)
{
    if (checkpoint_writer == getpid())
        run_file_remove(last_checkpoint);
    checkpoint_writer = 0;
}

// A record that has moved to the spare directory leaves a part of itself behind, which still needs its checkpoint.
void record_remove_checkpoint(void)
{
    if (outfile_path(OUTFILE_RECORD) &&
        !strncmp(outfile_path(OUTFILE_RECORD), last_checkpoint.text, last_checkpoint.directory_length))
        remove_checkpoint();
}

void record_write_checkpoint(void (*append_counts)(void))
{
    output_lock();
    findings_record_counts();
    write_batch(&record_batch);
    if (outfiles_secure_record(false) && outfile_path(OUTFILE_RECORD)) {
        struct run_path path = outfiles_beside_record(CHECKPOINT_SUFFIX);
        // The record has been renamed since the last one.
        if (!equal(path.text, last_checkpoint.text))
            remove_checkpoint();
        int error = write_checkpoint(path, outfile_whole_size(OUTFILE_RECORD), append_counts);
        if (error) {
            log_note_once(NOTE_REMARK, "checkpoint", 0, "cannot write the checkpoint %s: %s", path.text,
                          strerror(error));
        } else {
            last_checkpoint = path;
            checkpoint_writer = getpid();
        }
    }
    output_unlock();
}
