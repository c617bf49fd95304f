// Copies the vDSO into the guest's window.
#include "runtime/core/vdso.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "runtime/core/guest_mappings.h"
#include "runtime/core/layout.h"
#include "runtime/core/module_list.h"
#include "runtime/core/probes.h"
#include "runtime/core/tool.h"

static uint64_t original, copy, size;

// It is in no file, so the record has to carry its names.
static void name_function(const struct symbol *symbol, void *context)
{
    (void)context;
    if (symbol->type == STT_FUNC && symbol->name[0] == '_')
        TOOLS_CALL(function_named, symbol->address, symbol->name);
}

uint64_t vdso_copy(void)
{
    original = getauxval(AT_SYSINFO_EHDR);
    if (!original)
        return 0;
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)original;
    size = align_up(header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize, process.page_size);
    copy = space_map_new(ZONE_CODE, size, PROT_READ | PROT_WRITE, REGION_FILE);
    if (!copy)
        return 0;
    memcpy((void *)copy, header, size);
    TOOLS_CALL(memory_mapped, copy, size, PROT_READ | PROT_WRITE);
    guest_mprotect(copy, size, PROT_READ | PROT_EXEC, -1);
    const struct module *module = module_add_image("[vdso]", (const uint8_t *)copy, size, ROLE_VDSO);
    if (module && probes.calls)
        module_visit_symbols(module, name_function, NULL);
    return module ? copy : 0;
}

uint64_t vdso_find_code(const void *code, size_t code_size)
{
    uint64_t found = copy ? (uint64_t)memmem((const void *)original, size, code, code_size) : 0;
    return found ? found - original + copy : 0;
}

uint64_t vdso_data_address(uint64_t address)
{
    return address - copy < size ? address : address - copy + original;
}
