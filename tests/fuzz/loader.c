// All that reads a program's ELF file before it runs: the launcher's checks, the runtime's loader, and its tables of
// symbols. The guest's address space is a stand-in, which makes sure that a segment never leaves its object's span.
#include "runtime/core/loader.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "launcher/site/program.h"
#include "runtime/core/guest_mappings.h"
#include "runtime/core/layout.h"
#include "runtime/core/module_list.h"
#include "runtime/core/process.h"
#include "tests/fuzz/fuzz.h"

enum { ROOM_SIZE = 1 << 26 };

struct process process;
static uint64_t room;
static struct guest_range span;

bool guest_read(void *to, uint64_t from, size_t size)
{
    (void)to, (void)from, (void)size;
    return false;
}

void space_lock(void)
{
}

void space_unlock(void)
{
}

uint64_t space_place(enum zone zone, uint64_t size)
{
    (void)zone;
    return size <= ROOM_SIZE ? room : 0;
}

long guest_mmap(uint64_t address, uint64_t size, int protection, int flags, int descriptor, uint64_t offset)
{
    if (flags & MAP_FIXED_NOREPLACE) {
        span = (struct guest_range){address, size};
        return size <= ROOM_SIZE && address - room <= ROOM_SIZE - size ? (long)address : -ENOMEM;
    }
    REQUIRE(size <= span.size && address - span.start <= span.size - size);
    return mmap((void *)address, size, protection, flags, descriptor, (off_t)offset) == MAP_FAILED ? -errno
                                                                                                   : (long)address;
}

void modules_expect(enum module_role role, bool is_executable)
{
    (void)role;
    (void)is_executable;
}

struct module *module_at(uint64_t address)
{
    (void)address;
    return NULL;
}

static void load(const char *path)
{
    room = (uint64_t)mmap(NULL, ROOM_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(room != (uint64_t)MAP_FAILED);
    struct program_file file;
    struct loaded_object object;
    program_file_open(path, &file);
    program_file_free(&file);
    object_fixed_span(path);
    load_object(path, ROLE_PROGRAM, true, &object);
    free(object.interpreter);
    munmap((void *)room, ROOM_SIZE);
}

static void look_up(const struct symbol *symbol, void *module)
{
    struct symbol found;
    struct function_extent extent;
    REQUIRE(!module_find_symbol(module, symbol->name, &found) || strcmp(found.name, symbol->name) == 0);
    REQUIRE(!module_function_at(module, symbol->address + 1, &extent) || symbol->address + 1 < extent.end);
}

static void read_tables(const uint8_t *bytes, size_t size)
{
    struct module_tables tables = {.file = bytes};
    struct module module = {.file_size = size, .is_executable = true, .tables = &tables};
    if (module_read_headers(&module))
        module_visit_symbols(&module, look_up, &module);
    if (module.soname && *module.soname)
        free((void *)module.soname);
    free(tables.functions.items);
}

void fuzz_one(const uint8_t *bytes, size_t size, const char *path)
{
    process.page_size = getpagesize();
    program_find(path, NULL);
    load(path);
    read_tables(bytes, size);
}
