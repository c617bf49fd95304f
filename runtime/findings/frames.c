// Gives stacks their names and lines. A module's files are first read when one of its addresses is shown.
// Names are copied, so that bulky debug information can be closed between findings.
#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "common/containers/map.h"
#include "common/own_code.h"
#include "common/symbolizer/symbolizer.h"
#include "runtime/findings/binaries.h"
#include "runtime/findings/internal.h"
#include "runtime/findings/output.h"

#define BELOW_MAIN "(below main)"

struct known_module {
    const struct module *module;
    struct symbolizer *symbolizer;
    bool has_lines, lacked_lines;
};

struct named_place {
    size_t count;
    struct source_frame frames[];
};

static VECTOR(struct known_module) modules; // by id
static struct map named_places;             // by code_ref
static struct map texts;                    // by their hash
static _Atomic unsigned ticks_to_wait;      // 0 while nothing bulky is open
static unsigned patience = 2;

bool frames_add_module(const struct module *module)
{
    while (modules.count <= module->id)
        *VECTOR_PUSH(&modules) = (struct known_module){0};
    bool is_new = !modules.items[module->id].module;
    modules.items[module->id].module = module;
    return is_new;
}

const char *frames_object_path(size_t index)
{
    if (index >= modules.count)
        return NULL;
    return modules.items[index].module ? modules.items[index].module->path : "";
}

static struct known_module *module_of(code_ref place)
{
    uint32_t id = code_ref_module(place);
    return id < modules.count && modules.items[id].module ? &modules.items[id] : NULL;
}

static const char *keep_text(const char *text)
{
    if (!text)
        return NULL;
    uint64_t hash = hash_bytes(text, strlen(text));
    const char *kept = map_get_pointer(&texts, hash);
    if (!kept || strcmp(kept, text) != 0) {
        kept = xstrdup(text);
        map_put(&texts, hash, (uint64_t)kept);
    }
    return kept;
}

// Obeys the options on names, and returns how many frames are left.
static size_t respell(struct source_frame *frames, size_t count)
{
    if (process.options.hides_inlined) {
        frames[0] = (struct source_frame){frames[count - 1].function, frames[count - 1].symbol, frames[0].file,
                                          frames[0].line, false};
        count = 1;
    }
    for (size_t i = 0; process.options.keeps_mangled && i < count; i++)
        frames[i].function = frames[i].symbol;
    return count;
}

static const struct named_place *name_place(code_ref place)
{
    struct named_place *named = map_get_pointer(&named_places, place);
    if (named)
        return named;
    struct source_frame frames[SYMBOLIZER_MAX_FRAMES] = {0};
    size_t count = 1;
    struct known_module *known = module_of(place);
    if (python_frame(place))
        frames[0] = *python_frame(place);
    if (known) {
        if (!known->symbolizer)
            known->symbolizer = binaries_open_symbolizer(known->module);
        count = symbolizer_frames(known->symbolizer, code_ref_offset(place), frames, COUNT_OF(frames));
        count = respell(frames, count);
        known->has_lines = symbolizer_has_lines(known->symbolizer);
        if (symbolizer_is_bulky(known->symbolizer))
            ticks_to_wait = patience;
    }
    for (struct source_frame *frame = frames; frame < frames + count; frame++) {
        frame->function = keep_text(frame->function);
        frame->symbol = keep_text(frame->symbol);
        frame->file = keep_text(frame->file);
    }
    named = xmalloc(sizeof *named + count * sizeof *frames);
    named->count = count;
    memcpy(named->frames, frames, count * sizeof *frames);
    map_put(&named_places, place, (uint64_t)named);
    return named;
}

void frames_describe_place(FILE *payload, code_ref place)
{
    const struct named_place *named = name_place(place);
    fwrite(&(struct record_frames){place, named->count}, sizeof(struct record_frames), 1, payload);
    for (const struct source_frame *frame = named->frames; frame < named->frames + named->count; frame++)
        fwrite(&(uint32_t){frame->line}, sizeof(uint32_t), 1, payload);
    for (const struct source_frame *frame = named->frames; frame < named->frames + named->count; frame++)
        fprintf(payload, "%s%c%s%c", frame->function ? frame->function : "", 0, frame->file ? frame->file : "", 0);
}

void frames_close_idle(unsigned period_ms)
{
    (void)period_ms;
    enum { PATIENCE_FACTOR = 4 }; // opening it again is slow, so that must stay rare
    if (!ticks_to_wait || --ticks_to_wait)
        return;
    world_stop();
    output_lock();
    for (struct known_module *known = modules.items; known < modules.items + modules.count; known++) {
        if (symbolizer_is_bulky(known->symbolizer)) {
            symbolizer_close(known->symbolizer);
            known->symbolizer = NULL;
        }
    }
    malloc_trim(0);
    patience *= PATIENCE_FACTOR;
    output_unlock();
    world_resume();
}

static bool calls_main(const char *symbol)
{
    static const char *const callers[] = {"__libc_start_call_main", "__libc_start_main", "__libc_start_main_impl",
                                          "generic_start_main"};
    for (size_t i = 0; symbol && i < COUNT_OF(callers); i++)
        if (!strcmp(symbol, callers[i]))
            return true;
    return false;
}

// Returns false if the stack ends here.
static bool add_place(struct frames *frames, code_ref place)
{
    const struct named_place *named = name_place(place);
    const struct known_module *known = module_of(place);
    frames->named = xrealloc(frames->named, (frames->count + named->count) * sizeof *frames->named);
    frames->places = xrealloc(frames->places, (frames->count + named->count) * sizeof *frames->places);
    for (const struct source_frame *frame = named->frames; frame < named->frames + named->count; frame++) {
        frames->places[frames->count] = place;
        frames->named[frames->count++] = (struct suppression_frame){
            frame->symbol, frame->function, known ? known->module->path : NULL, frame->file, frame->line};
    }
    if (process.options.shows_below_main)
        return true;
    struct suppression_frame *outermost = &frames->named[frames->count - 1];
    if (calls_main(outermost->symbol)) {
        outermost->symbol = outermost->function = BELOW_MAIN;
        return false;
    }
    return !outermost->symbol || strcmp(outermost->symbol, "main") != 0;
}

static size_t next_own(const struct frames *frames, size_t index)
{
    while (index < frames->count &&
           !is_own_line(frames->named[index].object, frames->named[index].file, frames->named[index].line))
        index++;
    return index;
}

size_t frames_first_own(const struct frames *frames)
{
    return next_own(frames, 0);
}

// A stack that was made deeper to reach the user's source may have gone too far.
struct frames frames_of(const code_ref *real, size_t count)
{
    struct frames frames = {.real = real};
    size_t own = 0;
    bool is_kept_whole = count && python_frame(real[count - 1]);
    while (frames.real_count < count && !frames.ends_at_main) {
        frames.ends_at_main = !add_place(&frames, real[frames.real_count++]);
        own = next_own(&frames, own);
        if (own < frames.count && frames.real_count >= (size_t)process.options.num_callers && !is_kept_whole)
            break;
    }
    return frames;
}

struct frames frames_of_stack(stack_id stack)
{
    size_t depth = 0;
    const code_ref *real = stack ? call_stack_frames(stack, &depth) : NULL;
    return frames_of(real, depth);
}

void frames_free(struct frames *frames)
{
    free(frames->named);
    free(frames->places);
}

uint64_t frames_address(const struct frames *frames, size_t index)
{
    const struct known_module *known = module_of(frames->places[index]);
    return code_ref_offset(frames->places[index]) + (known ? known->module->bias : 0);
}

// As much of a source file's path as --fullpath-after asks for. The last of them that fits decides.
static const char *shown_path(const char *path)
{
    const string_list *cuts = &process.options.path_cuts;
    for (size_t i = cuts->count; i--;) {
        const char *found = strstr(path, cuts->items[i]);
        if (found)
            return found + strlen(cuts->items[i]);
    }
    return cuts->count ? path : basename(path);
}

// The caller frees it.
static char *describe_frame(const struct frames *frames, size_t index)
{
    const struct suppression_frame *frame = &frames->named[index];
    const struct known_module *known = module_of(frames->places[index]);
    if (!known && frame->file)
        return xasprintf("%s (%s:%u)", frame->function, shown_path(frame->file), frame->line);
    if (!known)
        return xstrdup("(code in no file)");
    const char *object = known->module->path;
    char *unnamed = xasprintf("%s+0x%" PRIx64, basename(object), code_ref_offset(frames->places[index]));
    const char *function = frame->function ? frame->function : unnamed;
    char *text = frame->file ? xasprintf("%s (%s:%u)", function, shown_path(frame->file), frame->line)
                             : xasprintf("%s (in %s)", function, object);
    free(unnamed);
    return text;
}

static void log_frame(const struct frames *frames, size_t index)
{
    const struct suppression_frame *frame = &frames->named[index];
    struct known_module *known = module_of(frames->places[index]);
    char *text = describe_frame(frames, index);
    log_line("   %s 0x%" PRIX64 ": %s", index ? "by" : "at", frames_address(frames, index), text);
    free(text);
    if (known && !frame->file && known->module->role != ROLE_VDSO && !known->has_lines)
        known->lacked_lines = true;
}

void frames_log(const struct frames *frames)
{
    for (size_t i = 0; i < frames->count; i++)
        log_frame(frames, i);
}

void frames_log_missing_lines(void)
{
    bool is_first = true;
    for (size_t i = 0; i < modules.count; i++) {
        if (!modules.items[i].lacked_lines)
            continue;
        if (is_first)
            log_line("For source lines, build these with -g or install their debug packages:");
        is_first = false;
        log_line("   %s", modules.items[i].module->path);
    }
    if (!is_first)
        log_blank_line();
}

void log_stack(stack_id stack)
{
    output_lock();
    struct frames frames = frames_of_stack(stack);
    frames_log(&frames);
    frames_free(&frames);
    output_unlock();
}

char *frames_describe_caller(const struct frames *frames)
{
    for (size_t i = 0; i < frames->count; i++) {
        const struct known_module *known = module_of(frames->places[i]);
        if (known && known->module->role == ROLE_PROGRAM &&
            strncmp(known->module->soname, "libc.so", strlen("libc.so")) != 0)
            return describe_frame(frames, i);
    }
    return NULL;
}

char *stack_describe_caller(stack_id stack)
{
    output_lock();
    struct frames frames = frames_of_stack(stack);
    char *caller = frames_describe_caller(&frames);
    frames_free(&frames);
    output_unlock();
    return caller;
}

void stack_print(FILE *stream, stack_id stack)
{
    output_lock();
    struct frames frames = frames_of_stack(stack);
    for (size_t i = 0; i < frames.count; i++) {
        char *text = describe_frame(&frames, i);
        fprintf(stream, "  %s %s\n", i ? "by" : "at", text);
        free(text);
    }
    frames_free(&frames);
    output_unlock();
}
