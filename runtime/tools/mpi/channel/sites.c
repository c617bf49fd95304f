// Sends stacks to other ranks, each once, and imports theirs.
#include "runtime/tools/mpi/channel/sites.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/containers/map.h"
#include "runtime/findings/output.h"
#include "runtime/tools/mpi/channel/channel.h"

// The key is the sender's id for the module, and the payload is a struct record_module.
struct module_note {
    struct note head;
};

// The payload is the frames.
struct site_note {
    struct note head;
    int64_t rank; // as findings show it, where the stack was captured; the sender may have imported it too
    char function[48];
};

struct known_site {
    stack_id stack;
    char function[48];
};

// By a world rank and an id of the sender's.
static struct map announced_modules, announced_sites, imported_modules, known_sites;
static struct map own_functions;

static uint64_t key_of(int rank, uint32_t id)
{
    return (uint64_t)rank << 32 | id;
}

static void announce_module(int rank, uint32_t id)
{
    if (!id || map_get(&announced_modules, key_of(rank, id)))
        return;
    map_put(&announced_modules, key_of(rank, id), true);
    const struct module *module = module_by_id(id);
    struct record_module file = output_describe_module(module);
    byte_list payload = {0};
    byte_list_append(&payload, &file, sizeof file);
    byte_list_append(&payload, module->path, strlen(module->path) + 1);
    struct module_note note = {{.type = NOTE_MODULE, .key = id}};
    channel_post(rank, &note.head, sizeof note, (struct bytes){payload.items, payload.count});
    free(payload.items);
}

stack_id site_announce(int rank, stack_id stack, const char *function)
{
    if (!stack || map_get(&announced_sites, key_of(rank, stack)))
        return stack;
    map_put(&announced_sites, key_of(rank, stack), true);
    if (function)
        map_put(&own_functions, stack, (uint64_t)function);
    size_t depth = 0;
    const code_ref *frames = call_stack_frames(stack, &depth);
    for (size_t i = 0; i < depth; i++)
        announce_module(rank, code_ref_module(frames[i]));
    struct site_note note = {.head = {.type = NOTE_SITE, .site = stack}, .rank = call_stack_rank(stack)};
    if (note.rank == OWN_RANK)
        note.rank = process.options.rank;
    snprintf(note.function, sizeof note.function, "%s", function ? function : "");
    channel_post(rank, &note.head, sizeof note, (struct bytes){frames, depth * sizeof *frames});
    return stack;
}

const char *site_own_function(stack_id stack)
{
    const char *function = map_get_pointer(&own_functions, stack);
    return function ? function : "a call";
}

struct site site_of(int rank, stack_id stack)
{
    const struct known_site *known = map_get_pointer(&known_sites, key_of(rank, stack));
    return (struct site){known ? known->stack : 0, known && known->function[0] ? known->function : "a call"};
}

static void read_site(const struct site_note *note)
{
    struct bytes payload = note_payload(&note->head);
    size_t depth = payload.size / sizeof(code_ref);
    code_ref *frames = memcpy(xmalloc(payload.size), payload.start, payload.size);
    for (size_t i = 0; i < depth; i++) {
        uint32_t module = map_get(&imported_modules, key_of(note->head.source, code_ref_module(frames[i])));
        frames[i] = code_ref_make(module, code_ref_offset(frames[i]));
    }
    struct known_site *known = xmalloc(sizeof *known);
    known->stack = call_stack_import(note->rank, frames, depth);
    memcpy(known->function, note->function, sizeof known->function);
    map_put(&known_sites, key_of(note->head.source, note->head.site), (uint64_t)known);
    free(frames);
}

void sites_read(const struct note *note)
{
    if (note->type == NOTE_SITE) {
        read_site((const struct site_note *)note);
        return;
    }
    uint32_t id = output_import_module(note_payload(note).start);
    if (id)
        map_put(&imported_modules, key_of(note->source, note->key), id);
}
