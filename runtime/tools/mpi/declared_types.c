// MpiBufferType: holds a buffer's datatype against the declared type of its variable, member or heap array.
#include <inttypes.h>
#include <stdlib.h>

#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/mpi/buffers.h"
#include "runtime/tools/mpi/misuse/misuse.h"

// Two elements show a wrong extent. A long element is judged by its beginning.
enum { CHECKED_ELEMENTS = 2, MOST_CHECKED_VALUES = 256 };

struct comparison {
    struct thread *thread;
    const struct operation *operation;
    const struct piece *piece;
    struct variable variable;
    uint64_t position; // in the piece's data
    unsigned value_count;
    bool has_reported;
};

// `part` is the variable or one of its members.
static void report(struct comparison *comparison, const struct variable *part, const char *type, uint64_t address,
                   bool differs_in_sign)
{
    static const char *const nouns[] = {[VALUE_INTEGER] = "integers",
                                        [VALUE_REAL] = "floating-point numbers",
                                        [VALUE_COMPLEX] = "complex numbers",
                                        [VALUE_LOGICAL] = "logical values"};
    const struct piece *piece = comparison->piece;
    const char *noun = !differs_in_sign    ? nouns[part->class]
                       : part->is_unsigned ? "unsigned integers"
                                           : "signed integers";
    char *problem =
        part == &comparison->variable
            ? xasprintf("holds %s, and the variable %s of %" PRIu64 " bytes", type, noun, part->element_size)
            : xasprintf("has %s at byte %" PRId64 " of the buffer. Member '%s' starts at byte %" PRId64
                        ", and holds %s of %" PRIu64 " bytes",
                        type, (int64_t)(address - piece->address), part->name, (int64_t)(part->start - piece->address),
                        noun, part->element_size);
    // The program may have put another type there through a cast, and a sign matters only to some values.
    bool may_be_harmless = comparison->variable.may_be_view || differs_in_sign;
    struct finding finding = {.kind = FINDING_MPI_BUFFER_TYPE,
                              .severity = may_be_harmless ? SEVERITY_WARNING : SEVERITY_ERROR,
                              .stack = frame_stack(mpi_thread_of(comparison->thread)->frame)};
    misuse_report_text(comparison->thread, finding,
                       xasprintf("%s buffer of %s is not of its datatype\nThe datatype %s\n%s",
                                 piece->is_received ? "Receive" : "Send", comparison->operation->function->name,
                                 problem, variable_text(&comparison->variable, address).text));
    free(problem);
    comparison->has_reported = true;
}

static bool is_whole_number(enum value_class class)
{
    return class == VALUE_INTEGER || class == VALUE_LOGICAL;
}

static uint64_t part_size(enum value_class class, uint64_t size)
{
    return size >> (class == VALUE_COMPLEX);
}

static bool fits_anything(enum value_class class, uint64_t size)
{
    return class == VALUE_OTHER || size == 1;
}

// Programs split and join integers on purpose, and pass complex numbers as pairs.
static bool types_agree(struct number_type sent, const struct variable *variable, bool may_regroup)
{
    if (fits_anything(variable->class, variable->element_size) || fits_anything(sent.class, sent.size))
        return true;
    if (is_whole_number(variable->class) != is_whole_number(sent.class))
        return false;
    if (is_whole_number(sent.class))
        return sent.size == variable->element_size || may_regroup;
    return part_size(sent.class, sent.size) == part_size(variable->class, variable->element_size);
}

static bool differ_only_in_sign(struct number_type sent, const struct variable *variable)
{
    return sent.class == VALUE_INTEGER && variable->class == VALUE_INTEGER && sent.size == variable->element_size &&
           sent.size > 1 && sent.is_unsigned != variable->is_unsigned;
}

static uint64_t bytes_of(const struct piece *piece)
{
    return piece->count * piece->layout->size;
}

static uint64_t end_of(const struct piece *piece)
{
    return layout_span(piece->layout, piece->address, piece->count).end;
}

static bool counts_its_elements(const struct piece *piece, const struct variable *variable, struct number_type sent)
{
    return piece->address == variable->start && bytes_of(piece) / sent.size == variable->size / variable->element_size;
}

// Old codes carve arrays of several types out of one work array, and their procedures see each as what it holds. In C
// the heap has no type of its own, so a pointer's counts only for a buffer of just as many elements.
static bool may_be_work_space(const struct comparison *comparison, const struct variable *variable,
                              struct number_type sent)
{
    bool is_counted = counts_its_elements(comparison->piece, variable, sent);
    if (comparison->variable.may_be_view && !comparison->variable.record.addr && !is_counted)
        return true;
    if (!comparison->variable.may_be_view && (!variable->rank || (is_counted && sent.size != variable->element_size)))
        return false;
    return variables_may_view_as(call_stack_site(comparison->thread, 0), sent.class, sent.size);
}

static void compare_numbers(struct comparison *comparison, const struct variable *part, struct number_type sent)
{
    if (!types_agree(sent, part, bytes_of(comparison->piece) == part->size) &&
        !may_be_work_space(comparison, part, sent))
        report(comparison, part, sent.name, comparison->piece->address, false);
    else if (differ_only_in_sign(sent, part) && !comparison->variable.may_be_view)
        report(comparison, part, sent.name, comparison->piece->address, true);
}

static bool fits_member(struct number_type sent, const struct variable *member, uint64_t address, uint64_t run_end)
{
    if (fits_anything(member->class, member->element_size) || fits_anything(sent.class, sent.size))
        return true;
    if (!types_agree(sent, member, true))
        return false;
    if (is_whole_number(sent.class))
        return address + sent.size < run_end || (run_end - member->start) % member->element_size == 0;
    return (address - member->start) % part_size(sent.class, sent.size) == 0;
}

// A value that starts in padding may still end in a member.
static bool compare_run(void *context, uint64_t start, uint64_t length, enum content content)
{
    (void)content;
    struct comparison *comparison = context;
    const struct layout *layout = comparison->piece->layout;
    for (uint64_t at = 0; at < length;) {
        struct basic_value value = signature_value_at(layout->signature, (comparison->position + at) % layout->size);
        struct number_type sent = {value.type, value.class, .size = value.size};
        struct variable member;
        uint64_t address = start + at;
        if (!value.type || comparison->value_count++ == MOST_CHECKED_VALUES)
            return false;
        if (!value.offset &&
            (variables_member_at(&comparison->variable, address, &member) ||
             variables_member_at(&comparison->variable, address + sent.size - 1, &member)) &&
            !fits_member(sent, &member, address, start + length)) {
            report(comparison, &member, sent.name, address, false);
            return false;
        }
        at += value.size - value.offset;
    }
    comparison->position += length;
    return true;
}

// A structure may travel as a whole as numbers of one type, so such a datatype counts only within one member.
static void compare_with_structure(struct comparison *comparison)
{
    const struct piece *piece = comparison->piece;
    struct number_type sent = signature_number_type(piece->layout->signature);
    struct variable member;
    if (!sent.name)
        layout_walk(piece->layout, piece->address, min_u64(piece->count, CHECKED_ELEMENTS), compare_run, comparison);
    else if (!piece->layout->may_reach_anywhere &&
             variables_member_at(&comparison->variable, piece->address, &member) &&
             end_of(piece) <= member.start + member.size)
        compare_numbers(comparison, &member, sent);
}

static void compare(struct comparison *comparison)
{
    const struct layout *layout = comparison->piece->layout;
    if (comparison->variable.record.addr)
        compare_with_structure(comparison);
    else if (!layout->may_reach_anywhere)
        compare_numbers(comparison, &comparison->variable, signature_number_type(layout->signature));
}

// Finding members takes microseconds, so the structures that have passed are remembered by a hash.
static void compare_once(struct comparison *comparison)
{
    static uint64_t passed[256];
    const struct piece *piece = comparison->piece;
    const struct variable *variable = &comparison->variable;
    uint64_t offset = (piece->address - variable->start) % variable->element_size;
    uint64_t key = ledger_hash(ledger_hash(piece->layout->number, min_u64(piece->count, CHECKED_ELEMENTS)),
                               ledger_hash((uint64_t)variable->record.addr, offset));
    uint64_t *slot = &passed[key % COUNT_OF(passed)];
    if (*slot != key)
        compare(comparison);
    if (!comparison->has_reported)
        *slot = key;
}

static bool holds_mere_bytes(const struct piece *piece)
{
    struct number_type sent = signature_number_type(piece->layout->signature);
    return sent.name && fits_anything(sent.class, sent.size);
}

void declared_check_type(struct thread *thread, const struct operation *operation, const struct piece *piece,
                         const struct room *room)
{
    if (holds_mere_bytes(piece))
        return;
    struct comparison comparison = {.thread = thread, .operation = operation, .piece = piece};
    const struct variable *variable = &comparison.variable;
    // A COMMON block may travel as a whole, through its first member.
    if (!variables_identify(room, piece->address, false, &comparison.variable) || variable->is_ambiguous ||
        (variable->start + variable->size < room->high && end_of(piece) > variable->start + variable->size))
        return;
    if (variable->record.addr)
        compare_once(&comparison);
    else
        compare(&comparison);
}

// What follows a structure on the heap need not be more of the same, unless the call counts them so.
static void trim_to_known_elements(struct variable *variable, const struct piece *piece)
{
    if (variable->may_be_view && variable->record.addr &&
        (piece->address != variable->start || piece->count != variable->size / variable->element_size))
        variable->size = variable->element_size;
}

// The search for a pointer reads all the variables of a source file, so only the first buffers of each call get one.
static bool may_search(struct thread *thread, const struct piece *piece)
{
    enum { MOST_SEARCHES = 4 };
    static struct map search_counts; // by call site and direction
    const struct record_mpi_call *site = mpi_thread_of(thread)->frame->traffic;
    uint64_t key = (uint64_t)site + piece->is_received, count = map_get(&search_counts, key);
    if (!site || count == MOST_SEARCHES)
        return false;
    map_put(&search_counts, key, count + 1);
    return variables_has_dwarf(call_stack_site(thread, 0));
}

void declared_check_heap_type(struct thread *thread, const struct operation *operation, const struct piece *piece)
{
    if (holds_mere_bytes(piece) || !may_search(thread, piece))
        return;
    struct comparison comparison = {.thread = thread, .operation = operation, .piece = piece};
    struct variable *variable = &comparison.variable;
    if (!memcheck_name_heap_array(thread, piece->address, variable) || variable->is_ambiguous)
        return;
    trim_to_known_elements(variable, piece);
    compare(&comparison);
}
