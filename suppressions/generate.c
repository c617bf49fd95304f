// Writes the entry that would suppress a finding.
#include "suppressions/types.h"

// Valgrind refuses an entry with more locations than this.
enum { MAX_LOCATIONS = 24 };

// Valgrind has sized types for these alone, and refuses a file that gives it any other.
static bool is_valgrind_size(unsigned size)
{
    return size && size <= 32 && !(size & (size - 1));
}

struct suppression_heading suppression_heading(const struct suppression_subject *subject)
{
    struct suppression_heading heading = {"", ""};
    const struct suppression_type *type = NULL;
    for (size_t i = 0; !type && i < COUNT_OF(suppression_types); i++)
        if (suppression_types[i].kinds & KIND_BIT(subject->kind))
            type = &suppression_types[i];

    if (!type || (type->shape == TYPE_SIZED && !is_valgrind_size(subject->access_size)) ||
        (type->shape == TYPE_WITH_PARAMETER && !subject->parameter)) {
        snprintf(heading.type, sizeof heading.type, "mpigrind:%s", finding_kind_name(subject->kind));
        return heading;
    }
    if (type->shape == TYPE_SIZED)
        snprintf(heading.type, sizeof heading.type, "Memcheck:%s%u", type->name, subject->access_size);
    else
        snprintf(heading.type, sizeof heading.type, "%s:%s", type->shape == TYPE_OF_CORE ? "CoreError" : "Memcheck",
                 type->name);
    if (type->shape == TYPE_WITH_PARAMETER)
        snprintf(heading.extra, sizeof heading.extra, "%s", subject->parameter);
    if (type->shape == TYPE_WITH_LEAK_KINDS)
        snprintf(heading.extra, sizeof heading.extra, LEAK_KINDS_PREFIX " %s",
                 leak_kind_words[subject->kind - FINDING_LEAK_DEFINITE]);
    return heading;
}

void suppression_print(FILE *stream, const struct suppression_subject *subject)
{
    struct suppression_heading heading = suppression_heading(subject);
    fprintf(stream, "{\n   <" SUPPRESSION_BLANK_NAME ">\n   %s\n", heading.type);
    if (*heading.extra)
        fprintf(stream, "   %s\n", heading.extra);
    for (size_t i = 0; i < min_u64(subject->frame_count, MAX_LOCATIONS); i++) {
        const struct suppression_frame *frame = &subject->frames[i];
        if (frame->symbol)
            fprintf(stream, "   fun:%s\n", frame->symbol);
        else
            fprintf(stream, "   obj:%s\n", frame->object ? frame->object : "*");
    }
    fputs("}\n", stream);
}
