// Checks a call of a string or memory function as a whole, by its contract, and gives it its effect on shadow. The
// real routine then runs unchecked, since it reads whole vectors beyond the bytes that matter.
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "common/containers/map.h"
#include "runtime/core/port.h"
#include "runtime/services/shadow/value_origins.h"
#include "runtime/tools/memcheck/checker.h"
#include "runtime/tools/memcheck/string_contracts.h"

struct hooked_function {
    struct string_function function;
    // Findings start here. The routine that runs has another name or none, and may serve several functions.
    uint64_t symbol;
};

struct checked_call {
    struct string_call call;
    const struct string_function *function;
    uint64_t pc;
};

static void check_arguments(struct thread *thread, const struct checked_call *checked)
{
    const char *letters = checked->function->arguments;
    uint64_t character_mask = checked->call.width == 1 ? UINT8_MAX : UINT32_MAX;
    bool touches_memory = checked->call.effects.reads[0].size || checked->call.effects.written;
    for (unsigned i = 0; letters[i]; i++) {
        if (letters[i] == 'n')
            report_undefined_argument(thread, checked->pc, i, UINT64_MAX, false);
        else if (letters[i] == 'p' && touches_memory)
            report_undefined_argument(thread, checked->pc, i, UINT64_MAX, true);
        else if (letters[i] == 'c' && touches_memory)
            report_undefined_argument(thread, checked->pc, i, character_mask, false);
    }
}

// Whether the defined bits of the unit at `address` already tell it from everything that is sought.
static bool is_decided(const struct string_read *read, uint64_t address, unsigned width)
{
    uint32_t value = 0, undefined = 0;
    shadow_load(address, width, (uint8_t *)&undefined);
    return read->use == READ_SEARCHED && guest_read(&value, address, width) && (value ^ read->sought[0]) & ~undefined &&
           (value ^ read->sought[1]) & ~undefined;
}

static void check_read(struct thread *thread, uint64_t pc, const struct string_read *read, unsigned width)
{
    thread_need_libc(thread);
    uint64_t readable =
        is_in_released_frame(thread, read->start) ? 0 : shadow_find(read->start, read->size, SHADOW_NO_READ);
    for (uint64_t at = 0; read->use != READ_COPIED; at += width) {
        at += shadow_find(read->start + at, readable - min_u64(at, readable), SHADOW_UNDEFINED);
        if (at >= readable)
            break;
        origin_id origin = shadow_origin(read->start + at);
        at = align_down(at, width);
        if (!is_decided(read, read->start + at, width)) {
            memcheck_report_condition(thread, pc, origin);
            break;
        }
    }
    if (readable < read->size)
        memcheck_report_access(thread, pc, read->start + align_down(readable, width), width, false);
}

static bool ranges_overlap(uint64_t first, uint64_t first_size, uint64_t second, uint64_t second_size)
{
    return first_size && second_size && (second - first < first_size || first - second < second_size);
}

static void check_overlap(struct thread *thread, const struct checked_call *checked)
{
    const struct string_effects *effects = &checked->call.effects;
    const struct string_read *source = &effects->reads[effects->read_count - 1];
    // Compilers call memcpy for the assignment of a structure to itself.
    if (!ranges_overlap(effects->to - effects->kept, effects->kept + effects->written, source->start, source->size) ||
        (source->use == READ_COPIED && effects->to == effects->from))
        return;
    struct finding finding = {.kind = FINDING_OVERLAP, .stack = call_stack_capture(thread, checked->pc, 0)};
    if (finding_count_repeat(thread, &finding))
        return;
    const uint64_t *arguments = checked->call.arguments;
    const char *name = checked->function->name;
    char headline[160], count[32] = "";
    if (checked->function->arguments[2])
        snprintf(count, sizeof count, ", %lu", arguments[2]);
    snprintf(headline, sizeof headline, "Source and destination overlap in %s(0x%lx, 0x%lx%s)",
             name + strspn(name, "_"), arguments[0], arguments[1], count);
    finding.headline = headline;
    finding_report(thread, &finding);
}

// memset passes the undefined bits of its value on to memory.
static void store_undefined_value(struct thread *thread, const struct string_call *call, uint64_t size)
{
    origin_id origin;
    uint32_t bits = argument_undefined_bits(thread, 1, &origin) & (call->width == 1 ? UINT8_MAX : UINT32_MAX);
    for (uint64_t at = 0; bits && at < size; at += call->width)
        shadow_store(call->effects.to + at, call->width, (const uint8_t *)&bits, origin);
}

// Returns false after it has reported bytes that leave the variable which they start in.
static inline bool check_variable(struct thread *thread, const struct checked_call *checked, uint64_t start,
                                  uint64_t size, bool is_write)
{
    struct overrun overrun;
    if (LIKELY(!variables_copy_overrun(thread, start, size, &overrun)))
        return true;
    memcheck_report_overrun(thread, call_stack_capture(thread, checked->pc, 0), &overrun, checked->call.width,
                            is_write);
    return false;
}

static void apply_write(struct thread *thread, const struct checked_call *checked)
{
    const struct string_effects *effects = &checked->call.effects;
    unsigned width = checked->call.width;
    thread_need_libc(thread);
    if (checked->function->traits & TRAIT_NO_OVERLAP)
        check_overlap(thread, checked);
    uint64_t writable =
        is_in_released_frame(thread, effects->to) ? 0 : shadow_find(effects->to, effects->written, SHADOW_NO_WRITE);
    if (check_variable(thread, checked, effects->to - effects->kept, effects->kept + effects->written, true) &&
        UNLIKELY(writable < effects->written))
        memcheck_report_access(thread, checked->pc, effects->to + align_down(writable, width), width, true);
    shadow_copy(effects->to, effects->from, effects->copied);
    shadow_define_received(effects->to + effects->copied, effects->written - effects->copied);
    if (checked->function->contract == contract_memset && thread_is_tainted(thread))
        store_undefined_value(thread, &checked->call, writable);
}

// The real routine is about to fault as the contract did, so the reads have no known end. The one to blame is the
// first to leave addressable memory, unless it meets a page before that which the program has protected.
static void report_fault(struct thread *thread, uint64_t pc, const struct string_call *call)
{
    uint64_t start = 0, readable = UINT64_MAX;
    for (unsigned i = 0; i < call->effects.read_count; i++) {
        const struct string_read *read = &call->effects.reads[i];
        uint64_t offset = shadow_find(read->start, read->size, SHADOW_NO_READ);
        if (offset < read->size && offset < readable) {
            start = read->start;
            readable = offset;
        }
    }
    if (readable == UINT64_MAX)
        return;
    uint8_t byte;
    for (uint64_t at = start; at < start + readable; at = align_up(at + 1, process.page_size))
        if (!guest_read(&byte, at, 1))
            return;
    memcheck_report_access(thread, pc, start + align_down(readable, call->width), call->width, false);
}

static void measure(void *context)
{
    struct checked_call *checked = context;
    checked->function->contract(&checked->call);
}

static enum hook_action on_any(struct thread *thread, void *data)
{
    const struct hooked_function *hooked = data;
    const struct string_function *function = &hooked->function;
    struct checked_call checked; // zeroing it all would take as long as the check
    checked.function = function;
    checked.pc = hooked->symbol;
    for (unsigned i = 0; i < COUNT_OF(checked.call.arguments); i++)
        checked.call.arguments[i] = hook_argument(thread, i);
    checked.call.width = function->traits & TRAIT_WIDE ? sizeof(wchar_t) : 1;
    checked.call.effects.read_count = checked.call.effects.written = checked.call.effects.reads[0].size = 0;
    const struct string_effects *effects = &checked.call.effects;
    if (UNLIKELY(!guest_try(thread, measure, &checked))) {
        thread_need_libc(thread);
        report_fault(thread, checked.pc, &checked.call);
        return HOOK_RUN_UNCHECKED;
    }
    if (UNLIKELY(thread_is_tainted(thread)))
        check_arguments(thread, &checked);
    for (const struct string_read *read = effects->reads; read < effects->reads + effects->read_count; read++)
        if (check_variable(thread, &checked, read->start, read->size, false) &&
            UNLIKELY(shadow_find(read->start, read->size, SHADOW_NO_READ | SHADOW_DEFINEDNESS) < read->size))
            check_read(thread, checked.pc, read, checked.call.width);
    if (effects->written)
        apply_write(thread, &checked);
    return HOOK_RUN_UNCHECKED;
}

// ---- The commonest calls, when nothing is wrong with them

static inline bool has_defined_arguments(const struct thread *thread)
{
    origin_id origin;
    return !thread_is_tainted(thread) ||
           !(argument_undefined_bits(thread, 0, &origin) | argument_undefined_bits(thread, 1, &origin) |
             argument_undefined_bits(thread, 2, &origin));
}

static inline bool stays_in_variable(struct thread *thread, uint64_t start, uint64_t size)
{
    struct overrun overrun;
    return !variables_copy_overrun(thread, start, size, &overrun);
}

static enum hook_action on_memcpy(struct thread *thread, void *data)
{
    uint64_t to = hook_argument(thread, 0), from = hook_argument(thread, 1), size = hook_argument(thread, 2);
    bool is_plain = has_defined_arguments(thread) && shadow_find(from, size, UINT8_MAX) == size &&
                    !(((const struct hooked_function *)data)->function.traits & TRAIT_NO_OVERLAP &&
                      ranges_overlap(to, size, from, size)) &&
                    stays_in_variable(thread, to, size) && stays_in_variable(thread, from, size);
    return is_plain && shadow_define_writable(to, size) ? HOOK_RUN_UNCHECKED : on_any(thread, data);
}

static enum hook_action on_memset(struct thread *thread, void *data)
{
    uint64_t to = hook_argument(thread, 0), size = hook_argument(thread, 2);
    bool is_plain =
        has_defined_arguments(thread) && stays_in_variable(thread, to, size) && shadow_define_writable(to, size);
    return is_plain ? HOOK_RUN_UNCHECKED : on_any(thread, data);
}

// A short comparison of defined bytes is right wherever it stops.
static enum hook_action on_memcmp(struct thread *thread, void *data)
{
    enum { SHORT = 256 };
    uint64_t size = hook_argument(thread, 2);
    bool is_plain = size <= SHORT && has_defined_arguments(thread) &&
                    shadow_find(hook_argument(thread, 0), size, UINT8_MAX) == size &&
                    shadow_find(hook_argument(thread, 1), size, UINT8_MAX) == size &&
                    stays_in_variable(thread, hook_argument(thread, 0), size) &&
                    stays_in_variable(thread, hook_argument(thread, 1), size);
    return is_plain ? HOOK_RUN_UNCHECKED : on_any(thread, data);
}

// ---- Installing

static hook_function hook_for(const struct string_function *function)
{
    if (function->traits & TRAIT_WIDE || tracks_value_origins())
        return on_any;
    if (function->contract == contract_memcpy)
        return on_memcpy;
    if (function->contract == contract_memcmp)
        return on_memcmp;
    return function->contract == contract_memset ? on_memset : on_any;
}

static unsigned modes_for(const struct string_function *function)
{
    return HOOK_IN_PROGRAM | (function->traits & (TRAIT_WIDE | TRAIT_NEEDS_LIBC) ? 0 : HOOK_SPARES_LIBC);
}

struct ifunc_choices {
    struct map *hooked;
    struct hooked_function data;
};

// One routine may serve both memcpy and memmove, so it cannot be told whether its operands may overlap.
static void hook_choice(uint64_t routine, void *context)
{
    struct ifunc_choices *choices = context;
    if (map_get(choices->hooked, routine))
        return;
    map_put(choices->hooked, routine, 1);
    struct hooked_function *data = xmalloc(sizeof *data);
    *data = choices->data;
    data->function.traits &= ~TRAIT_NO_OVERLAP;
    hook_add(routine, modes_for(&data->function), hook_for(&data->function), data);
}

static void hook_symbol(struct map *hooked, const struct symbol *symbol, const struct string_function *function)
{
    if (map_get(hooked, symbol->address))
        return;
    map_put(hooked, symbol->address, 1);
    struct hooked_function *data = xmalloc(sizeof *data);
    *data = (struct hooked_function){*function, symbol->address};
    if (symbol->type != STT_GNU_IFUNC) {
        hook_add(symbol->address, modes_for(function), hook_for(function), data);
        return;
    }
    hook_add_ifunc(symbol->address, function->name, modes_for(function), hook_for(function), data);
    arch_visit_ifunc_choices(module_at(symbol->address), symbol, hook_choice, &(struct ifunc_choices){hooked, *data});
}

// Programs built before glibc 2.14 call an older version of memcpy, which is memmove.
static void hook_old_memcpy(const struct symbol *symbol, void *hooked)
{
    if (symbol->type == STT_FUNC && !strcmp(symbol->name, "memcpy"))
        hook_symbol(hooked, symbol, &string_functions[0]);
}

void string_hook_libc(const struct module *libc)
{
    struct map hooked = {0};
    for (size_t i = 0; i < string_function_count; i++) {
        struct symbol symbol;
        if (module_find_symbol(libc, string_functions[i].name, &symbol))
            hook_symbol(&hooked, &symbol, &string_functions[i]);
    }
    module_visit_symbols(libc, hook_old_memcpy, &hooked);
    map_clear(&hooked);
}
