// Symbolises lazily and remembers every answer, since all ranks ask about much the same addresses.
#include "aggregate/merge/places.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "aggregate/merge/lookups.h"
#include "aggregate/query/run.h"
#include "aggregate/support/files.h"
#include "aggregate/support/tasks.h"
#include "aggregate/support/text.h"
#include "common/own_code.h"
#include "common/run_directory/binaries.h"
#include "common/symbolizer/symbolizer.h"

// A place in an object has the top bit set, then the object's number, then the offset.
enum { OFFSET_BITS = 40, MAX_OBJECTS = (1 << 23) - 1 };
#define IN_OBJECT (1ULL << 63)
#define OFFSET_MASK ((1ULL << OFFSET_BITS) - 1)

// Asks an object's symbolizer ahead of time, on another core, so that it has read what the answers need.
struct prefetch {
    struct task task;
    struct symbolizer *symbolizer;
    number_list functions; // their offsets
};

struct object {
    const char *path, *build_id;
    struct symbolizer *symbolizer;
    struct prefetch *prefetch; // or NULL
    bool is_used, is_prefetched;
};

struct frames_at {
    size_t count;
    struct frame_row frames[];
};

// What the runtime or an earlier merge found at a place.
struct remembered_frames {
    size_t count;
    struct source_frame frames[];
};

struct places {
    struct merger *merger;
    const char *sysroot;
    struct interner object_keys;
    VECTOR(struct object) objects; // number N is items[N - 1]
    struct map own_names, fallback_names;
    struct map functions, frames; // by place; rows are stored plus 2
    struct row_set instructions;
    VECTOR(int64_t) lines; // the row of each of those
    struct map functions_by_own_name, functions_by_symbol;
    struct interner record_folders;
    const struct run *earlier;
    struct map remembered_frames, remembered_functions; // by place
    struct map variables;                               // their names, by place
    size_t revisions;
    number_list *log;
    struct arena arena;
};

struct places *places_new(struct merger *merger, const char *sysroot)
{
    struct places *places = xcalloc(1, sizeof *places);
    places->merger = merger;
    places->sysroot = sysroot;
    places->instructions.words = 1;
    return places;
}

void places_look_beside(struct places *places, const char *record_path)
{
    char *folder = folder_of(record_path);
    intern_text(&places->record_folders, folder);
    free(folder);
}

void places_borrow_names(struct places *places, const struct run *earlier)
{
    places->earlier = earlier;
}

void places_keep_log(struct places *places, number_list *log)
{
    places->log = log;
}

size_t places_revisions(const struct places *places)
{
    return places->revisions;
}

static void log_answer(struct places *places, enum lookup_kind kind, place where, int64_t answer)
{
    lookups_add(places->log, (struct lookup){kind, 0, where, answer}, NULL);
}

static const char *object_state_name(struct symbolizer *symbolizer)
{
    if (symbolizer_state(symbolizer) != OBJECT_FOUND)
        return symbolizer_state(symbolizer) == OBJECT_MISSING ? OBJECT_IS_MISSING : OBJECT_IS_CHANGED;
    return symbolizer_has_lines(symbolizer) ? OBJECT_WITH_LINES : OBJECT_WITHOUT_LINES;
}

static void run_prefetch(struct task *task)
{
    const struct prefetch *prefetch = (struct prefetch *)task;
    for (size_t i = 0; i < prefetch->functions.count; i++) {
        symbolizer_function(prefetch->symbolizer, prefetch->functions.items[i], &(struct symbol_match){0});
        symbolizer_definition(prefetch->symbolizer, prefetch->functions.items[i], &(const char *){NULL},
                              &(unsigned){0});
    }
}

void places_expect_function(struct places *places, place entry)
{
    struct object *object = place_object(entry) ? &places->objects.items[place_object(entry) - 1] : NULL;
    if (!object || object->is_used || object->is_prefetched || usable_cores() == 1 ||
        map_get(&places->own_names, entry))
        return;
    if (!object->prefetch) {
        // The vDSO has no path, and all its symbolizers share one image.
        if (!strchr(object->path, '/'))
            return;
        object->prefetch = xmalloc(sizeof *object->prefetch);
        *object->prefetch = (struct prefetch){.symbolizer = object->symbolizer};
    }
    *VECTOR_PUSH(&object->prefetch->functions) = entry & OFFSET_MASK;
}

void places_prefetch(struct places *places)
{
    for (struct object *object = places->objects.items; object < places->objects.items + places->objects.count;
         object++) {
        if (object->prefetch && !object->is_prefetched) {
            object->is_prefetched = true;
            task_start(&object->prefetch->task, run_prefetch);
        }
    }
}

static void await_prefetch(struct object *object)
{
    if (!object->prefetch)
        return;
    task_await(&object->prefetch->task);
    free(object->prefetch->functions.items);
    free(object->prefetch);
    object->prefetch = NULL;
}

void places_finish(struct places *places)
{
    for (size_t i = 0; i < places->objects.count; i++) {
        struct object *object = &places->objects.items[i];
        await_prefetch(object);
        if (object->is_used)
            *VECTOR_PUSH(&places->merger->objects) =
                (struct object_row){object->path, object->build_id, object_state_name(object->symbolizer)};
        symbolizer_close(object->symbolizer);
    }
    struct map *maps[] = {&places->own_names,           &places->fallback_names,
                          &places->functions,           &places->frames,
                          &places->variables,           &places->functions_by_own_name,
                          &places->functions_by_symbol, &places->remembered_frames,
                          &places->remembered_functions};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_clear(maps[i]);
    interner_clear(&places->object_keys);
    interner_clear(&places->record_folders);
    arena_clear(&places->arena);
    row_set_free(&places->instructions);
    free(places->lines.items);
    free(places->objects.items);
    free(places);
}

static const char *find_copy(struct places *places, const struct record_module *module)
{
    for (size_t i = 0; i < places->record_folders.entries.count; i++) {
        struct run_path folder = run_path(interned_text(&places->record_folders, i), ".");
        struct run_path copy = binary_copy_path(folder, module, module->path);
        if (access(copy.text, R_OK) == 0)
            return merger_text(places->merger, copy.text);
    }
    return NULL;
}

uint32_t places_object(struct places *places, const struct record_module *module)
{
    struct merger *merger = places->merger;
    size_t id_size = min_u64(module->build_id_size, sizeof module->build_id);
    uint64_t file_key[] = {(uintptr_t)merger_text(merger, module->path), module->file_size, module->modified_ns};
    size_t index = id_size ? intern(&places->object_keys, module->build_id, id_size)
                           : intern(&places->object_keys, file_key, sizeof file_key);
    if (index >= MAX_OBJECTS)
        fatal("the records name more than %d objects", MAX_OBJECTS);
    if (index == places->objects.count) {
        char digits[2 * sizeof module->build_id + 1] = "";
        for (size_t i = 0; i < id_size; i++)
            snprintf(digits + 2 * i, 3, "%02x", module->build_id[i]);
        struct object_identity identity = {module->path,      module->build_id,    id_size,
                                           module->file_size, module->modified_ns, find_copy(places, module)};
        *VECTOR_PUSH(&places->objects) = (struct object){.path = merger_text(merger, module->path),
                                                         .build_id = merger_text(merger, digits),
                                                         .symbolizer = symbolizer_open(&identity)};
        symbolizer_set_sysroot(places->objects.items[index].symbolizer, places->sysroot);
        if (module->modified_ns)
            map_put(&merger->object_times, file_key[0], module->modified_ns);
        lookups_add(places->log, (struct lookup){LOOKUP_OBJECT, .size = sizeof *module + strlen(module->path) + 1},
                    module);
    }
    return index + 1;
}

place place_make(uint32_t object, uint64_t offset)
{
    return object ? IN_OBJECT | (uint64_t)object << OFFSET_BITS | (offset & OFFSET_MASK) : offset;
}

uint32_t place_object(place where)
{
    return where & IN_OBJECT ? (where & ~IN_OBJECT) >> OFFSET_BITS : 0;
}

void places_name(struct places *places, place function, const char *name, bool overrides_symbol)
{
    struct map *names = overrides_symbol ? &places->own_names : &places->fallback_names;
    const char *known = map_get_pointer(names, function);
    if (known && equal(known, name))
        return;
    map_put(names, function, (uintptr_t)merger_text(places->merger, name));
    lookups_add(places->log, (struct lookup){LOOKUP_NAME, strlen(name) + 1, function, overrides_symbol}, name);
}

// Frames with no name at all are not worth keeping.
static void remember_frames(struct places *places, place instruction, const struct source_frame *frames, size_t count)
{
    if ((!frames[count - 1].function && !frames[0].file) || map_get(&places->remembered_frames, instruction))
        return;
    struct remembered_frames *kept = arena_alloc(&places->arena, sizeof *kept + count * sizeof *frames);
    kept->count = count;
    memcpy(kept->frames, frames, count * sizeof *frames);
    map_put(&places->remembered_frames, instruction, (uintptr_t)kept);
    // An earlier rank may have asked about the place already.
    places->revisions += map_get(&places->frames, instruction) != 0;
    map_remove(&places->frames, instruction);
}

// Takes a string from a payload. An empty one gives NULL.
static bool take_name(struct places *places, const char **next, const char *end, const char **name)
{
    const char *nul = memchr(*next, '\0', end - *next);
    if (!nul)
        return false;
    *name = **next ? merger_text(places->merger, *next) : NULL;
    *next = nul + 1;
    return true;
}

bool places_recorded_frames(struct places *places, place instruction, const struct record_frames *recorded, size_t size)
{
    size_t count = recorded->count;
    if (!count || count > SYMBOLIZER_MAX_FRAMES || sizeof *recorded + count * sizeof *recorded->lines > size)
        return false;
    struct source_frame frames[SYMBOLIZER_MAX_FRAMES];
    const char *next = (const char *)&recorded->lines[count];
    const char *end = (const char *)recorded + size;
    for (size_t i = 0; i < count; i++) {
        frames[i] = (struct source_frame){.line = recorded->lines[i], .inlined = i + 1 < count};
        if (!take_name(places, &next, end, &frames[i].function) || !take_name(places, &next, end, &frames[i].file))
            return false;
    }
    if (!map_get(&places->remembered_frames, instruction))
        lookups_add(places->log, (struct lookup){LOOKUP_RECORDED_FRAMES, size, instruction, 0}, recorded);
    remember_frames(places, instruction, frames, count);
    return true;
}

static void borrow_frames(struct places *places, const char *path, place base)
{
    const struct run *earlier = places->earlier;
    struct source_frame frames[SYMBOLIZER_MAX_FRAMES];
    size_t count = 0;
    for (const struct frame_row *row = earlier->frames; row < earlier->frames + earlier->frame_count; row++) {
        if (!equal(row->object, path))
            continue;
        frames[count++] = (struct source_frame){.function = row->function,
                                                .file = *row->file ? row->file : NULL,
                                                .line = row->line,
                                                .inlined = row->inlined};
        if (!row->inlined || count == COUNT_OF(frames)) {
            remember_frames(places, base + row->offset, frames, count);
            count = 0;
        }
    }
}

// Rows name their object by its path, so nothing is borrowed if two objects had the same one.
static void borrow_names(struct places *places, const struct object *object, place base)
{
    const struct run *earlier = places->earlier;
    const struct object_row *known = run_find_object(earlier, object->path, object->build_id);
    if (!known || object_detail(known->state) <= object_detail(object_state_name(object->symbolizer)))
        return;
    for (size_t i = 0; i < earlier->object_count; i++)
        if (&earlier->objects[i] != known && equal(earlier->objects[i].path, known->path))
            return;
    borrow_frames(places, known->path, base);
    for (size_t i = 0; i < earlier->function_count; i++)
        if (equal(earlier->functions[i].object, known->path))
            map_put(&places->remembered_functions, base + earlier->functions[i].offset,
                    (uintptr_t)&earlier->functions[i]);
}

struct resolved {
    struct symbolizer *symbolizer; // NULL for code in no file
    const char *object;
    uint64_t offset;
    place base; // of offset 0
};

static struct resolved resolve(struct places *places, place where)
{
    if (!(where & IN_OBJECT))
        return (struct resolved){.object = merger_text(places->merger, ""), .offset = where};
    struct object *object = &places->objects.items[place_object(where) - 1];
    uint64_t offset = where & OFFSET_MASK;
    await_prefetch(object);
    if (!object->is_used && places->earlier)
        borrow_names(places, object, where - offset);
    object->is_used = true;
    return (struct resolved){object->symbolizer, object->path, offset, where - offset};
}

static const char *address_name(struct places *places, const struct resolved *at)
{
    return intern_format(&places->merger->texts, "%s%s0x%" PRIx64, base_name(at->object), at->symbolizer ? "+" : "",
                         at->offset);
}

static bool recall(const struct map *rows, uint64_t key, int64_t *row)
{
    uint64_t stored = map_get(rows, key);
    *row = stored ? (int64_t)stored - 2 : NO_ROW;
    return stored != 0;
}

static int64_t remember(struct map *rows, uint64_t key, int64_t row)
{
    map_put(rows, key, row + 2);
    return row;
}

// The row of a function with several entries has the one that was read first, which differs from merge to merge.
static const struct function_row *earlier_row_named(const struct run *earlier, const char *own_name)
{
    for (size_t i = 0; earlier && i < earlier->function_count; i++)
        if (equal(earlier->functions[i].name, own_name) && !earlier->functions[i].file[0])
            return &earlier->functions[i];
    return NULL;
}

static size_t add_function(struct places *places, place entry, const char *own_name)
{
    struct resolved at = resolve(places, entry);
    const struct function_row *remembered =
        own_name ? earlier_row_named(places->earlier, own_name) : map_get_pointer(&places->remembered_functions, entry);
    if (remembered)
        return merger_add_function(places->merger, *remembered);
    struct function_row function = {.name = own_name, .object = at.object, .offset = at.offset};
    struct symbol_match match = {0};
    bool has_symbol = !own_name && at.symbolizer && symbolizer_function(at.symbolizer, at.offset, &match);
    if (has_symbol && match.start == at.offset)
        function.name = match.name;
    if (!function.name)
        function.name = map_get_pointer(&places->fallback_names, entry);
    if (!function.name && has_symbol)
        function.name = intern_format(&places->merger->texts, "%s+0x%" PRIx64, match.name, at.offset - match.start);
    if (!function.name)
        function.name = address_name(places, &at);
    unsigned line = 0;
    if (!own_name && at.symbolizer && symbolizer_definition(at.symbolizer, at.offset, &function.file, &line))
        function.line = line;
    size_t row = merger_add_function(places->merger, function);
    if (has_symbol)
        remember(&places->functions_by_symbol, at.base ^ hash_bytes(match.symbol, strlen(match.symbol)), row);
    return row;
}

size_t places_function(struct places *places, place entry)
{
    int64_t row = 0;
    if (recall(&places->functions, entry, &row))
        return row;
    // An MPI function has an entry in each binding, and is one function all the same.
    const char *own_name = map_get_pointer(&places->own_names, entry);
    if (!own_name)
        row = add_function(places, entry, NULL);
    else if (!recall(&places->functions_by_own_name, (uintptr_t)own_name, &row))
        row = remember(&places->functions_by_own_name, (uintptr_t)own_name, add_function(places, entry, own_name));
    log_answer(places, LOOKUP_FUNCTION, entry, row);
    return remember(&places->functions, entry, row);
}

static int64_t function_around(struct places *places, const struct resolved *at)
{
    struct symbol_match match;
    int64_t row = NO_ROW;
    if (!symbolizer_function(at->symbolizer, at->offset, &match) ||
        recall(&places->functions, at->base + match.start, &row))
        return row;
    const char *cold = strstr(match.symbol, ".cold");
    if (cold)
        recall(&places->functions_by_symbol, at->base ^ hash_bytes(match.symbol, cold - match.symbol), &row);
    return row;
}

int64_t places_line(struct places *places, place instruction)
{
    size_t number = row_set_add(&places->instructions, &instruction);
    if (number < places->lines.count)
        return places->lines.items[number];
    int64_t row = NO_ROW;
    struct resolved at = resolve(places, instruction);
    const char *file = NULL;
    unsigned line = 0;
    if (at.symbolizer && symbolizer_line(at.symbolizer, at.offset, &file, &line))
        row = ledger_row(&places->merger->ledgers[LEDGER_LINES],
                         &(struct line_row){function_around(places, &at), merger_text(places->merger, file), line});
    log_answer(places, LOOKUP_LINE, instruction, row);
    return *VECTOR_PUSH(&places->lines) = row;
}

static int64_t digest_of_frames(const struct frames_at *known)
{
    uint64_t digest = 0;
    for (const struct frame_row *frame = known->frames; frame < known->frames + known->count; frame++) {
        digest = hash_with_text(digest + frame->line, frame->function);
        digest = hash_with_text(digest + frame->inlined, frame->file);
        digest = hash_with_text(digest, frame->object);
    }
    return (int64_t)digest;
}

static const struct frames_at *frames_at(struct places *places, place instruction)
{
    struct frames_at *known = map_get_pointer(&places->frames, instruction);
    if (known)
        return known;
    struct resolved at = resolve(places, instruction);
    struct source_frame found[SYMBOLIZER_MAX_FRAMES] = {0};
    size_t count = at.symbolizer ? symbolizer_frames(at.symbolizer, at.offset, found, COUNT_OF(found)) : 1;
    const struct remembered_frames *remembered = map_get_pointer(&places->remembered_frames, instruction);
    if (remembered && !found[0].file && (remembered->frames[0].file || !found[count - 1].function)) {
        count = remembered->count;
        memcpy(found, remembered->frames, count * sizeof *found);
    }
    struct symbol_match match;
    bool has_symbol = at.symbolizer && symbolizer_function(at.symbolizer, at.offset, &match);
    place entry = has_symbol ? at.base + match.start : instruction;
    const char *own_name = map_get_pointer(&places->own_names, entry);
    if (own_name || !found[count - 1].function)
        found[count - 1].function = own_name ? own_name : map_get_pointer(&places->fallback_names, entry);

    known = arena_alloc(&places->arena, sizeof *known + count * sizeof *known->frames);
    known->count = count;
    for (size_t i = 0; i < count; i++)
        known->frames[i] = (struct frame_row){
            .function = found[i].function ? merger_text(places->merger, found[i].function) : address_name(places, &at),
            .file = merger_text(places->merger, found[i].file),
            .line = found[i].file ? found[i].line : 0,
            .object = at.object,
            .offset = at.offset,
            .inlined = found[i].inlined};
    map_put(&places->frames, instruction, (uintptr_t)known);
    if (places->log)
        log_answer(places, LOOKUP_FRAMES, instruction, digest_of_frames(known));
    return known;
}

int64_t places_frames_digest(struct places *places, place instruction)
{
    return digest_of_frames(frames_at(places, instruction));
}

void places_frames(struct places *places, place instruction, frame_list *stack)
{
    const struct frames_at *known = frames_at(places, instruction);
    for (size_t i = 0; i < known->count; i++)
        *VECTOR_PUSH(stack) = known->frames[i];
}

// A call made by inlined library code, such as std::vector's, belongs to the line that uses that code.
static const struct frame_row *calling_frame(struct places *places, place site)
{
    const struct frames_at *known = frames_at(places, site);
    size_t i = 0;
    while (i + 1 < known->count && is_system_source(known->frames[i].file))
        i++;
    return &known->frames[i];
}

static int64_t digest_of_variable(const char *name, const char *object)
{
    return (int64_t)hash_with_text(hash_with_text(0, name), object);
}

static const char *variable_at(struct places *places, place address)
{
    const char *name = map_get_pointer(&places->variables, address);
    if (name)
        return name;
    struct resolved at = resolve(places, address);
    struct symbol_match match;
    name = at.symbolizer && symbolizer_variable(at.symbolizer, at.offset, &match)
               ? merger_text(places->merger, match.name)
               : intern_format(&places->merger->texts, "(data of %s)", base_name(at.object));
    map_put(&places->variables, address, (uintptr_t)name);
    log_answer(places, LOOKUP_VARIABLE, address, digest_of_variable(name, at.object));
    return name;
}

int64_t places_variable_digest(struct places *places, place address)
{
    return digest_of_variable(variable_at(places, address), resolve(places, address).object);
}

size_t places_data(struct places *places, enum data_kind kind, place where)
{
    static const char *const kinds[] = {"heap", "global", "stack", "other"};
    struct interner *texts = &places->merger->texts;
    struct resolved at = resolve(places, where);
    struct data_row row = {intern_text(texts, kinds[kind]), intern_format(texts, "(%s)", kinds[kind]),
                           intern_text(texts, ""), 0, at.object};
    if (kind == DATA_HEAP && where) {
        const struct frame_row *frame = calling_frame(places, where);
        row.file = frame->file;
        row.line = frame->line;
        if (frame->line)
            row.name = intern_format(texts, "%s:%" PRId64, base_name(frame->file), frame->line);
        else if (frame->function == address_name(places, &at))
            row.name = frame->function;
        else
            row.name = intern_format(texts, "%s (%s)", frame->function, address_name(places, &at));
    } else if (at.symbolizer) {
        const char *name = variable_at(places, where);
        row.name = kind == DATA_GLOBAL ? name : row.name;
    }
    return ledger_row(&places->merger->ledgers[LEDGER_DATA], &row);
}

size_t places_mpi_call(struct places *places, place function, place site)
{
    const struct frame_row *frame = calling_frame(places, site);
    struct mpi_call_row row = {places_function(places, function), frame->function, frame->file, frame->line};
    return ledger_row(&places->merger->ledgers[LEDGER_MPI_CALLS], &row);
}
