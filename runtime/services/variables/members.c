// Finds the member of a structure, class or derived type that lies at an address.
#include <dwarf.h>

#include "runtime/services/variables/internal.h"

enum { DEEPEST_NESTING = 16 };

// A bit-field has no such place, and a virtual base's is computed at run time.
static bool read_member(Dwarf_Die *entry, struct variable *member)
{
    int64_t offset = 0;
    *member = (struct variable){.name = dwarf_diename(entry)};
    if ((dwarf_tag(entry) != DW_TAG_member && dwarf_tag(entry) != DW_TAG_inheritance) ||
        dwarf_hasattr(entry, DW_AT_bit_size) || !read_constant(entry, DW_AT_data_member_location, &offset))
        return false;
    member->start = offset;
    return read_shape_and_type(entry, member);
}

static bool find_member(const struct variable *outer, uint64_t address, struct variable *member)
{
    Dwarf_Die record = outer->record, entry;
    uint64_t offset = (address - outer->start) % outer->element_size;
    for (int end = dwarf_child(&record, &entry); !end; end = dwarf_siblingof(&entry, &entry)) {
        if (read_member(&entry, member) && offset - member->start < member->size) {
            member->start += address - offset;
            return true;
        }
    }
    return false;
}

bool variables_member_at(const struct variable *variable, uint64_t address, struct variable *member)
{
    bool is_found = address - variable->start < variable->size;
    *member = *variable;
    lock_acquire(&variables_lock);
    for (unsigned depth = 0; is_found && member->record.addr && depth < DEEPEST_NESTING; depth++) {
        struct variable outer = *member;
        is_found = find_member(&outer, address, member);
    }
    lock_release(&variables_lock);
    return is_found && member->name && member->class != VALUE_OTHER;
}
