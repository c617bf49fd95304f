// Deals a function's parameters out to the argument registers. From the first one whose place is in doubt, all are
// unknown: a wrong value is worse than none.
#include "runtime/services/costs/parameters.h"

#include <dwarf.h>

#include "arch_types.h"

static unsigned number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 ? number : 0;
}

// Without typedefs and qualifiers. False for void.
static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

// Returns whether it is known how many registers the parameter takes.
static bool classify(Dwarf_Die *die, struct parameter *parameter)
{
    Dwarf_Die type, underlying;
    if (!type_of(die, &type))
        return false;
    int tag = dwarf_tag(&type);
    if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) {
        parameter->kind = PARAMETER_POINTER;
        parameter->size = sizeof(uint64_t);
        return true;
    }
    parameter->size = number_of(&type, DW_AT_byte_size);
    if (tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type)
        return false;
    unsigned encoding = number_of(type_of(&type, &underlying) ? &underlying : &type, DW_AT_encoding);
    if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
        return !ARCH_FLOAT_TAKES_ARGUMENT_REGISTER || (encoding == DW_ATE_float && parameter->size <= sizeof(uint64_t));
    if (!parameter->size || parameter->size > sizeof(uint64_t) || encoding == DW_ATE_decimal_float)
        return false;
    parameter->kind =
        encoding == DW_ATE_signed || encoding == DW_ATE_signed_char ? PARAMETER_SIGNED : PARAMETER_UNSIGNED;
    return true;
}

static bool is_c(int language)
{
    enum { LANGUAGE_C17 = 0x2c };
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 || language == DW_LANG_C11 ||
           language == LANGUAGE_C17;
}

static bool is_cxx(int language)
{
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

// How many registers the result takes ahead of the parameters, or -1 if that is in doubt.
static int result_registers(Dwarf_Die *function, int language)
{
    Dwarf_Die type;
    int tag = type_of(function, &type) ? dwarf_tag(&type) : 0;
    if (tag == DW_TAG_base_type && number_of(&type, DW_AT_byte_size) > ARCH_LARGEST_RESULT_IN_REGISTERS)
        return -1;
    if (tag != DW_TAG_structure_type && tag != DW_TAG_class_type && tag != DW_TAG_union_type)
        return 0;
    if (number_of(&type, DW_AT_byte_size) > ARCH_LARGEST_RESULT_IN_REGISTERS)
        return 1;
    // A small class goes through memory if it has a destructor or a copy constructor, which DWARF may not show.
    return is_c(language) ? 0 : -1;
}

struct parameters *parameters_of(Dwarf_Die *function)
{
    Dwarf_Die unit, die;
    int language = dwarf_diecu(function, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    if ((!is_c(language) && !is_cxx(language)) || number_of(function, DW_AT_calling_convention) > DW_CC_normal)
        return NULL;

    const int registers[] = {ARCH_ARGUMENT_REGISTERS};
    struct parameters *parameters = xcalloc(1, sizeof *parameters);
    int place = result_registers(function, language);
    for (bool more = dwarf_child(function, &die) == 0; more; more = dwarf_siblingof(&die, &die) == 0) {
        int tag = dwarf_tag(&die);
        parameters->is_variadic |= tag == DW_TAG_unspecified_parameters || tag == DW_TAG_GNU_formal_parameter_pack;
        if (tag == DW_TAG_GNU_formal_parameter_pack)
            break;
        if (tag != DW_TAG_formal_parameter)
            continue;
        struct parameter parameter = {.name = dwarf_diename(&die), .place = place};
        // The compiler may have removed a parameter that has no location.
        if (place < 0 || place >= (int)COUNT_OF(registers) || !dwarf_hasattr(&die, DW_AT_location) ||
            !classify(&die, &parameter))
            place = -1;
        else
            place += parameter.kind != PARAMETER_UNKNOWN || ARCH_FLOAT_TAKES_ARGUMENT_REGISTER;
        *VECTOR_PUSH(&parameters->list) = parameter;
    }
    return parameters;
}
