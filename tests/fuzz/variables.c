// The places, shapes and types of variables, from an ELF file's symbols and DWARF. The guest is a stand-in, in which
// every word of memory points at one heap block.
#include <stdlib.h>
#include <string.h>

#include "runtime/core/port.h"
#include "runtime/core/process.h"
#include "runtime/core/space.h"
#include "runtime/services/variables/internal.h"
#include "tests/fuzz/fuzz.h"

enum { FILE_END = 0x2000, STEP = 24, FRAME_ADDRESS = 1 << 20, BLOCK = 1 << 24, BLOCK_SIZE = 64 };

struct lock variables_lock = LOCK_INITIALIZER(LOCK_VARIABLES);
struct variables_known variables_known;
struct process process;
static struct known_module known;

struct thread *thread_current(void)
{
    return NULL;
}

void thread_switch_libc(struct thread *thread)
{
    (void)thread;
}

void known_modules_clip(struct room *gap, uint64_t address)
{
    (void)gap, (void)address;
}

uint32_t thread_state_reserve(size_t size, size_t alignment)
{
    (void)size, (void)alignment;
    return 0;
}

struct known_module *known_module_at(uint64_t address)
{
    return address < FILE_END ? &known : NULL;
}

struct symbolizer *known_module_symbolizer(struct known_module *module)
{
    return module->symbolizer;
}

const struct frame_layout *layout_recall(struct thread *thread, uint64_t pc)
{
    (void)thread;
    return layout_at(&known, pc);
}

const Elf64_Shdr *module_section(const struct module *module, const char *name)
{
    static const Elf64_Shdr everything = {.sh_size = FILE_END};
    (void)module;
    return strcmp(name, ".data") == 0 ? &everything : NULL;
}

void module_visit_symbols(const struct module *module, void (*visit)(const struct symbol *symbol, void *context),
                          void *context)
{
    (void)module, (void)visit, (void)context;
}

bool guest_read(void *to, uint64_t from, size_t size)
{
    (void)from;
    memcpy(to, &(uint64_t){BLOCK}, min_u64(size, sizeof(uint64_t)));
    return size == sizeof(uint64_t);
}

enum decode_result decode_instruction(uint64_t address, const uint8_t *bytes, size_t available,
                                      struct instruction *instruction)
{
    (void)address, (void)bytes, (void)available, (void)instruction;
    return DECODE_INVALID;
}

bool call_stack_frame_holding(struct thread *thread, uint64_t pc, uint64_t address, struct holding_frame *holder)
{
    (void)thread, (void)address;
    *holder = (struct holding_frame){.function = pc, .pc = pc, .frame_address = FRAME_ADDRESS};
    return pc;
}

static void describe(const struct room *room, uint64_t address)
{
    char text[512];
    REQUIRE(room->low <= address && address < room->high);
    variables_describe_overrun(&(struct overrun){*room, address, room->high}, text, sizeof text);
    variables_describe_overrun(&(struct overrun){*room, address, room->low - 1}, text, sizeof text);
}

static void read_frame(const struct frame_layout *layout, uint64_t pc)
{
    const uint64_t frame_address = 1ULL << 40;
    struct variable variable;
    struct room room;
    for (const struct declaration *local = layout->locals; local; local = local->next) {
        REQUIRE(variables_room_in_frame(layout, frame_address, frame_address + local->variable.start, &room));
        room.pc = pc;
        describe(&room, frame_address + local->variable.start);
        uint64_t middle = local->variable.start + local->variable.size / 2;
        REQUIRE(!variables_member_at(&local->variable, middle, &variable) || middle - variable.start < variable.size);
    }
    if (dynamic_arrays_find(layout, frame_address, pc, BLOCK, &variable))
        variable_text(&variable, BLOCK + variable.size);
    if (variables_name_block(NULL, pc, BLOCK, BLOCK_SIZE, &variable))
        variable_text(&variable, BLOCK + BLOCK_SIZE);
}

static void free_declarations(struct declaration *list)
{
    for (struct declaration *next; list; list = next) {
        next = list->next;
        free(list);
    }
}

// The runtime keeps all of this for good.
static void forget_module(void)
{
    for (size_t i = 0; i < known.layouts.capacity; i++) {
        struct frame_layout *layout = (struct frame_layout *)known.layouts.entries[i].value;
        if (!layout)
            continue;
        free_declarations(layout->locals);
        for (struct dynamic_declaration *each = layout->dynamic_arrays, *next; each; each = next) {
            next = each->next;
            free(each);
        }
        free(layout->rooms.items);
        free(layout);
    }
    for (size_t i = 0; i < known.rooms.count; i++) {
        free_declarations(known.rooms.items[i].declarations);
        free((char *)known.rooms.items[i].symbol);
    }
    free(known.rooms.items);
    map_clear(&known.layouts);
    symbolizer_close(known.symbolizer);
}

void fuzz_one(const uint8_t *bytes, size_t size, const char *path)
{
    static const struct module module = {.end = FILE_END};
    (void)bytes, (void)size;
    known = (struct known_module){
        .module = &module, .has_dwarf = true, .symbolizer = symbolizer_open(&(struct object_identity){.path = path})};
    for (uint64_t address = STEP; address < FILE_END; address += STEP) {
        const struct frame_layout *layout = layout_at(&known, address);
        struct room room;
        if (layout)
            read_frame(layout, address);
        if (variables_static_room(address, &room))
            describe(&room, address);
    }
    forget_module();
}
