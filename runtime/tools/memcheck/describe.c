// Says where an address lies: in or near a block, on a stack, in a global, in some other mapping, or nowhere.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/core/lock.h"
#include "runtime/findings/output.h"
#include "runtime/tools/memcheck/checker.h"
#include "runtime/tools/memcheck/custom_blocks.h"
#include "runtime/tools/memcheck/grouped.h"

// What follows "Address 0x... " is written to `text`.
struct description {
    uint64_t address;
    struct finding *finding;
    char text[400];
    uint64_t block_start, block_size; // of a live heap block that it is in or near
};

// A forgotten one has no name, and its place is used again.
struct named_range {
    uint64_t start, size;
    char *name;
    stack_id stack;
};

static VECTOR(struct named_range) named_ranges;
static VECTOR(uint64_t) spare_handles;
static struct lock names_lock = LOCK_INITIALIZER(LOCK_NAMED_RANGES);

uint64_t describe_name_range(uint64_t start, uint64_t size, char *name, stack_id stack)
{
    lock_acquire(&names_lock);
    struct named_range *range = spare_handles.count ? &named_ranges.items[spare_handles.items[--spare_handles.count]]
                                                    : VECTOR_PUSH(&named_ranges);
    *range = (struct named_range){start, size, name, stack};
    uint64_t handle = range - named_ranges.items;
    lock_release(&names_lock);
    return handle;
}

bool describe_forget(uint64_t handle)
{
    lock_acquire(&names_lock);
    bool is_valid = handle < named_ranges.count && named_ranges.items[handle].name;
    if (is_valid) {
        free(named_ranges.items[handle].name);
        named_ranges.items[handle] = (struct named_range){0};
        *VECTOR_PUSH(&spare_handles) = handle;
    }
    lock_release(&names_lock);
    return is_valid;
}

static void relate(struct finding *finding, enum related_role role, const char *heading, stack_id stack)
{
    if (stack && finding->related_count < COUNT_OF(finding->related))
        finding->related[finding->related_count++] = (struct related_stack){role, heading, stack};
}

static void describe_position(struct description *description, uint64_t start, uint64_t size, const char *noun,
                              const char *state)
{
    uint64_t address = description->address, distance = address - start;
    const char *side = "inside";
    if (address < start) {
        side = "before";
        distance = start - address;
    } else if (distance >= size) {
        side = "after";
        distance -= size;
    }
    snprintf(description->text, sizeof description->text, "is %s bytes %s a %s of size %s %s", grouped(distance).text,
             side, noun, grouped(size).text, state);
}

static bool in_named_range(struct description *description)
{
    lock_acquire(&names_lock);
    const struct named_range *smallest = NULL;
    for (size_t i = 0; i < named_ranges.count; i++) {
        const struct named_range *range = &named_ranges.items[i];
        if (description->address - range->start < range->size && (!smallest || range->size < smallest->size))
            smallest = range;
    }
    if (smallest) {
        describe_position(description, smallest->start, smallest->size, smallest->name, "client-defined");
        relate(description->finding, RELATED_ALLOCATED, NULL, smallest->stack);
    }
    lock_release(&names_lock);
    return smallest;
}

static bool near_block(struct description *description)
{
    struct heap_block block;
    if (!custom_find_near(description->address, &block) && !heap_find_near(description->address, &block))
        return false;
    describe_position(description, block.start, block.size, "block", block.is_freed ? "free'd" : "alloc'd");
    description->block_start = block.start;
    description->block_size = block.is_freed ? 0 : block.size;
    const enum kept_stacks kept = process.options.kept_stacks;
    bool shows_release = block.is_freed && kept != KEEP_ALLOC && kept != KEEP_NONE;
    if (shows_release)
        relate(description->finding, RELATED_FREED, NULL, block.freed);
    if (options_keep_allocation_stacks(&process.options) && !(shows_release && kept == KEEP_ALLOC_THEN_FREE))
        relate(description->finding, RELATED_ALLOCATED, block.is_freed ? "Block was alloc'd at" : NULL,
               block.allocated);
    return true;
}

static bool near_window(struct description *description)
{
    struct heap_block part;
    if (!window_guards_find(description->address, &part))
        return false;
    describe_position(description, part.start, part.size, "window", "alloc'd");
    relate(description->finding, RELATED_ALLOCATED, NULL, part.allocated);
    return true;
}

static void try_symbol(const struct symbol *symbol, void *context)
{
    struct description *description = context;
    if (symbol->type == STT_OBJECT && description->address - symbol->address < symbol->size && !description->text[0])
        snprintf(description->text, sizeof description->text, "is %s bytes inside data symbol \"%s\"",
                 grouped(description->address - symbol->address).text, symbol->name);
}

static bool in_global(struct description *description)
{
    const struct module *module = module_at(description->address);
    if (module)
        module_visit_symbols(module, try_symbol, description);
    return description->text[0];
}

static void try_stack(struct thread *thread, void *context)
{
    struct description *description = context;
    if (thread == thread_current() && thread_is_below_stack_pointer(thread, description->address))
        snprintf(description->text, sizeof description->text, "is on thread %u's stack, %lu bytes below stack pointer",
                 thread->number, thread_stack_pointer(thread) - description->address);
    else if (description->address >= thread->stack_low && description->address < thread->stack_high)
        snprintf(description->text, sizeof description->text, "is on thread %u's stack", thread->number);
}

static bool on_stack(struct description *description)
{
    threads_visit(try_stack, description);
    return description->text[0];
}

static bool in_mapping(struct description *description)
{
    struct region region;
    if (!space_find(description->address, &region) || region.kind == REGION_HEAP || region.kind == REGION_RUNTIME)
        return false;
    const struct module *module = module_at(description->address);
    snprintf(description->text, sizeof description->text, "is in a %c%c%c %s%s%s segment",
             region.protection & PROT_READ ? 'r' : '-', region.protection & PROT_WRITE ? 'w' : '-',
             region.protection & PROT_EXEC ? 'x' : '-', region.kind == REGION_FILE ? "mapped file" : "anonymous",
             module ? " " : "", module ? module->path : "");
    return true;
}

static bool find_variable(struct thread *thread, const struct description *description, struct variable *variable)
{
    uint64_t pc = mode_is_mpi(thread->mode) ? 0 : thread->registers.pc, address = description->address;
    struct room room;
    if (description->block_size)
        return variables_name_block(thread, pc, description->block_start, description->block_size, variable);
    return variables_may_hold(thread, address) && variables_find_room(thread, pc, address, &room) &&
           variables_identify(&room, address, false, variable);
}

static void name_variable(const struct description *description, char *text, size_t text_size)
{
    struct variable variable;
    if (thread_current() && find_variable(thread_current(), description, &variable))
        snprintf(text, text_size, "\n%s", variable_text(&variable, description->address).text);
}

void memcheck_describe_address(struct finding *finding, uint64_t address, char *text, size_t text_size)
{
    struct description description = {.address = address, .finding = finding};
    bool is_known = in_named_range(&description) || near_window(&description) || near_block(&description) ||
                    in_global(&description) || on_stack(&description) || in_mapping(&description);
    snprintf(text, text_size, "Address 0x%lx %s", address,
             is_known ? description.text : "is not stack'd, malloc'd or (recently) free'd");
    name_variable(&description, text + strlen(text), text_size - strlen(text));
    finding->detail = text;
}

void describe_in_log(uint64_t address, origin_id origin)
{
    struct finding finding = {0};
    char detail[512];
    memcheck_describe_address(&finding, address, detail, sizeof detail);
    memcheck_describe_origin(&finding, origin);
    char *variable = detail;
    log_line(" %s", strsep(&variable, "\n"));
    for (const struct related_stack *related = finding.related; related < finding.related + finding.related_count;
         related++) {
        if (related->heading)
            log_line(" %s", related->heading);
        log_stack(related->stack);
    }
    if (variable)
        log_line(" %s", variable);
}

// A pointer that was never set may hold the block's address from an earlier frame.
bool memcheck_name_heap_array(struct thread *thread, uint64_t address, struct variable *variable)
{
    struct heap_block block;
    return heap_find_holder(address, &block) && variables_name_block(thread, 0, block.start, block.size, variable) &&
           shadow_find(variable->pointer, sizeof(uint64_t), SHADOW_UNDEFINED) == sizeof(uint64_t);
}
