// Keeps the frame of a Fortran main program for the leak check. See fortran_main.h.
//
// gfortran's main() calls _gfortran_set_args() and then MAIN__, which it may inline. When main() returns, libc calls
// exit() at once, so at that function's entry both frames are still intact below the stack pointer.
#include "runtime/tools/memcheck/fortran_main.h"

#include <dwarf.h>
#include <stdlib.h>

#include "common/compare.h"
#include "common/symbolizer/symbolizer.h"
#include "runtime/tools/memcheck/allocator_call.h"

// A main() that has not inlined the program is no longer than this, on any architecture.
enum { LONGEST_BARE_MAIN = 128 };

static const char start_function[] = "_gfortran_set_args";

static const struct thread *main_thread;
static uint64_t main_function, program_function; // the second is MAIN__, or main() if that holds it
static uint64_t frame_start, frame_end;
static VECTOR(uint64_t) frame_words;

bool fortran_main_is_awaited(void)
{
    return main_function && !frame_start;
}

static enum hook_action on_start(struct thread *thread, void *data)
{
    (void)data;
    uint64_t caller = call_stack_function(thread, 1);
    const struct module *module = module_at(caller);
    if (!main_function && module && module->is_executable) {
        main_thread = thread;
        main_function = caller;
        frame_end = call_stack_entry(thread, 1).stack_pointer;
        allocator_choose_paths();
    }
    return HOOK_RUN;
}

// With no symbol for MAIN__: either it is inlined, or the executable is stripped. Returns 0 if it is not running.
static uint64_t guess_program_function(struct thread *thread)
{
    const struct module *module = module_at(main_function);
    struct function_extent extent;
    if (module_section(module, ".symtab") || !module_function_at(module, main_function, &extent) ||
        extent.end - extent.start > LONGEST_BARE_MAIN)
        return main_function;
    uint64_t callee = call_stack_callee_of(thread, main_function).function;
    return module_at(callee) == module ? callee : 0;
}

bool fortran_main_find_frame(struct thread *thread)
{
    if (thread != main_thread)
        return false;
    if (!program_function)
        program_function = guess_program_function(thread);
    if (program_function)
        frame_start = call_stack_callee_of(thread, program_function).stack_pointer;
    return frame_start;
}

static enum hook_action on_exit_called(struct thread *thread, void *data)
{
    (void)data;
    bool has_returned = thread == main_thread && frame_start && thread_stack_pointer(thread) >= frame_end;
    for (uint64_t at = frame_start, word; has_returned && at < frame_end; at += sizeof word)
        if (guest_read(&word, at, sizeof word) && heap_holds(word))
            *VECTOR_PUSH(&frame_words) = word;
    return HOOK_RUN;
}

static void find_functions(const struct symbol *symbol, void *context)
{
    (void)context;
    if (symbol->type == STT_FUNC && equal(symbol->name, "MAIN__"))
        program_function = symbol->address;
    else if (symbol->type == STT_FUNC && equal(symbol->name, start_function))
        hook_add(symbol->address, HOOK_IN_PROGRAM, on_start, NULL);
}

void fortran_main_module_loaded(const struct module *module, bool is_libc)
{
    struct symbol symbol;
    if (module->is_executable)
        module_visit_symbols(module, find_functions, NULL);
    else if (module_find_symbol(module, start_function, &symbol))
        hook_add(symbol.address, HOOK_IN_PROGRAM, on_start, NULL);
    if (is_libc && module_find_symbol(module, "exit", &symbol))
        hook_add(symbol.address, HOOK_IN_PROGRAM, on_exit_called, NULL);
}

void fortran_main_visit_frame(const struct root_visitor *visitor)
{
    for (size_t i = 0; i < frame_words.count; i++)
        visitor->value(frame_words.items[i], visitor->context);
}

// ---- Optimised programs

// gfortran records its options in the debug information, and the last -O counts.
static bool is_optimised(Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    const char *options = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));
    char level = '0';
    while (options && (options = strstr(options, " -O"))) {
        options += strlen(" -O");
        level = *options;
    }
    return level != '0';
}

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

// A scalar allocatable looks like a pointer, and a derived type may hold one.
static bool has_local_pointer(Dwarf_Die *scope)
{
    Dwarf_Die child, type;
    for (int status = dwarf_child(scope, &child); !status; status = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_lexical_block && has_local_pointer(&child))
            return true;
        if (dwarf_tag(&child) == DW_TAG_variable && follow(&child, DW_AT_type, &type) &&
            (dwarf_tag(&type) == DW_TAG_pointer_type || dwarf_tag(&type) == DW_TAG_structure_type ||
             dwarf_hasattr(&type, DW_AT_associated)))
            return true;
    }
    return false;
}

// An inlined procedure can lose a block only by a pointer of its own. Otherwise it allocates for its caller.
static bool is_in_procedure_that_can_lose(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Die *scopes = NULL, procedure;
    int count = dwarf_getscopes(unit, address, &scopes), i = 0;
    while (i < count && dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
        i++;
    bool can_lose = i < count && follow(&scopes[i], DW_AT_abstract_origin, &procedure) &&
                    !dwarf_hasattr(&procedure, DW_AT_main_subprogram) && has_local_pointer(&procedure);
    free(scopes);
    return can_lose;
}

// With no debug information, it cannot be ruled out.
static bool may_allocate_for_optimised_program(const struct module *module, uint64_t address)
{
    static struct symbolizer *symbolizer;
    if (!symbolizer)
        symbolizer = symbolizer_open(&(struct object_identity){module->path, module->build_id, module->build_id_size,
                                                               module->file_size, module->modified_ns, NULL});
    Dwarf_Die function, unit;
    if (!symbolizer_function_die(symbolizer, address, &function) || !dwarf_diecu(&function, &unit, NULL, NULL))
        return true;
    return is_optimised(&unit) && !is_in_procedure_that_can_lose(&unit, address);
}

bool fortran_main_may_have_held(stack_id allocated)
{
    size_t depth = 0;
    const code_ref *frames = frame_start && allocated ? call_stack_frames(allocated, &depth) : NULL;
    const struct module *module = depth > 1 ? module_by_id(code_ref_module(frames[1])) : NULL;
    struct function_extent function;
    return module && module->is_executable &&
           module_function_at(module, module->bias + code_ref_offset(frames[1]), &function) &&
           function.start == program_function && may_allocate_for_optimised_program(module, code_ref_offset(frames[1]));
}
