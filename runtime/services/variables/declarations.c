// Reads the name, shape and type of a variable from its DWARF entry.
#include <dwarf.h>

#include "runtime/services/variables/internal.h"

enum { DEEPEST_TYPE = 16 };

bool type_of(Dwarf_Die *entry, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

bool is_fortran(Dwarf_Die *entry)
{
    Dwarf_Die unit;
    int language = dwarf_diecu(entry, &unit, NULL, NULL) ? dwarf_srclang(&unit) : 0;
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
           language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08;
}

// Only the signed forms hold negative numbers.
bool read_constant(Dwarf_Die *entry, unsigned name, int64_t *value)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr_integrate(entry, name, &attribute))
        return false;
    unsigned form = dwarf_whatform(&attribute);
    if (form == DW_FORM_sdata || form == DW_FORM_implicit_const)
        return dwarf_formsdata(&attribute, value) == 0;
    return dwarf_formudata(&attribute, (Dwarf_Word *)value) == 0;
}

static bool add_dimension(Dwarf_Die *range, void *context)
{
    struct variable *variable = context;
    int64_t first = variable->is_fortran, last, count;
    if (dwarf_hasattr(range, DW_AT_lower_bound) && !read_constant(range, DW_AT_lower_bound, &first))
        return false;
    if (read_constant(range, DW_AT_upper_bound, &last))
        count = (int64_t)((uint64_t)last - first + 1);
    else if (!read_constant(range, DW_AT_count, &count))
        return false;
    if (count <= 0)
        return false;
    variable->dimensions[variable->rank++] = (struct dimension){first, count};
    return true;
}

static bool add_ranges(Dwarf_Die *array, const struct variable *variable, bool (*add_range)(Dwarf_Die *, void *),
                       void *context)
{
    Dwarf_Die range;
    // A vector type may be longer than its elements.
    if (dwarf_hasattr(array, DW_AT_data_location) || dwarf_hasattr(array, DW_AT_GNU_vector) ||
        dwarf_child(array, &range) != 0)
        return false;
    do {
        if (dwarf_tag(&range) != DW_TAG_subrange_type || variable->rank == MOST_DIMENSIONS ||
            dwarf_hasattr(&range, DW_AT_byte_stride) || !add_range(&range, context))
            return false;
    } while (dwarf_siblingof(&range, &range) == 0);
    return true;
}

// 0 for anything but a base type.
static int64_t encoding_of(Dwarf_Die *type)
{
    int64_t encoding = 0;
    return dwarf_tag(type) == DW_TAG_base_type && read_constant(type, DW_AT_encoding, &encoding) ? encoding : 0;
}

static enum value_class class_of(Dwarf_Die *type)
{
    switch (encoding_of(type)) {
    case DW_ATE_signed:
    case DW_ATE_unsigned:
        return VALUE_INTEGER;
    case DW_ATE_float:
        return VALUE_REAL;
    case DW_ATE_complex_float:
        return VALUE_COMPLEX;
    case DW_ATE_boolean:
        return VALUE_LOGICAL;
    default:
        return VALUE_OTHER;
    }
}

uint64_t size_of(Dwarf_Die *type)
{
    int64_t size = 0;
    if (read_constant(type, DW_AT_byte_size, &size))
        return size > 0 ? size : 0;
    return dwarf_tag(type) == DW_TAG_pointer_type ? sizeof(uint64_t) : 0;
}

void read_element_type(Dwarf_Die *type, struct variable *variable)
{
    variable->class = class_of(type);
    variable->is_unsigned = encoding_of(type) == DW_ATE_unsigned;
    variable->element_size = size_of(type);
    if (dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type)
        variable->record = *type;
}

bool read_ranges_and_type(Dwarf_Die *entry, struct variable *variable, bool (*add_range)(Dwarf_Die *, void *),
                          void *context)
{
    Dwarf_Die type;
    if (!type_of(entry, &type))
        return false;
    variable->is_fortran = is_fortran(&type);
    while (dwarf_tag(&type) == DW_TAG_array_type)
        if (!add_ranges(&type, variable, add_range, context) || !type_of(&type, &type))
            return false;
    read_element_type(&type, variable);
    return true;
}

bool read_shape_and_type(Dwarf_Die *entry, struct variable *variable)
{
    if (!read_ranges_and_type(entry, variable, add_dimension, variable))
        return false;
    variable->size = variable->element_size;
    for (unsigned i = 0; i < variable->rank; i++)
        if (__builtin_mul_overflow(variable->size, variable->dimensions[i].count, &variable->size))
            return false;
    return variable->size && variable->size <= INT64_MAX / 2;
}

struct declaration *declaration_read(Dwarf_Die *entry)
{
    Dwarf_Attribute attribute;
    struct variable variable = {.name = dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_name, &attribute))};
    if (!variable.name || !read_shape_and_type(entry, &variable))
        return NULL;
    struct declaration *declaration = xmalloc(sizeof *declaration);
    *declaration = (struct declaration){.variable = variable};
    return declaration;
}

const Dwarf_Op *sole_operation(Dwarf_Die *entry, unsigned attribute_name)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    bool is_read = dwarf_attr(entry, attribute_name, &attribute) && !dwarf_getlocation(&attribute, &operations, &count);
    return is_read && count == 1 ? operations : NULL;
}

// A complex number counts as its parts.
uint64_t type_bit(enum value_class class, uint64_t size)
{
    enum { SIZES = 8 };
    if (class == VALUE_COMPLEX) {
        class = VALUE_REAL;
        size /= 2;
    }
    return class && size ? 1ULL << (class * SIZES + __builtin_ctzll(size) % SIZES) : 0;
}

uint64_t viewed_type(Dwarf_Die *entry)
{
    Dwarf_Die type;
    bool has_type = type_of(entry, &type);
    bool is_view = has_type && dwarf_tag(entry) == DW_TAG_formal_parameter && is_fortran(&type);
    for (unsigned depth = 0; has_type && depth < DEEPEST_TYPE; depth++) {
        int tag = dwarf_tag(&type);
        if (tag != DW_TAG_pointer_type && tag != DW_TAG_reference_type && tag != DW_TAG_array_type)
            return is_view ? type_bit(class_of(&type), size_of(&type)) : 0;
        is_view |= tag != DW_TAG_array_type || dwarf_hasattr(&type, DW_AT_data_location);
        has_type = type_of(&type, &type);
    }
    return 0;
}
