// Stacks as text: whole, with runs of library frames folded, or on one line.
#include "aggregate/causes/place.h"
#include "aggregate/report/report.h"

enum { SHORTEST_FOLD = 2, LIBRARIES_IN_FOLD = 3, CALLERS_IN_SUMMARY = 2, CALLERS_IN_PATH = 3 };

const char *frame_label(struct report *report, const struct frame_row *frame)
{
    struct interner *texts = &report->terminal.texts;
    const char *name = short_name(&report->terminal, frame->function);
    if (frame->line)
        return intern_format(texts, "%s (%s:%ld)%s", name, base_name(frame->file), frame->line,
                             frame->inlined ? ", inlined" : "");
    if (!frame->object[0] || !frame_has_name(frame))
        return frame->function[0] ? frame->function : "an unknown place";
    return intern_format(texts, "%s (in %s+0x%lx)", name, base_name(frame->object), frame->offset);
}

static void print_frame(struct report *report, const struct stack_view *stack, size_t index)
{
    print_text(&report->terminal, STYLE_PLAIN, 4, "%s %s", index ? "by" : "at",
               frame_label(report, &stack->frames[index]));
}

static void print_fold(struct report *report, const struct frame_row *frames, size_t count)
{
    struct interner homes = {0};
    const char *list = "";
    for (const struct frame_row *frame = frames; frame < frames + count; frame++) {
        // A header's code lies in the object of whoever uses it.
        const char *home = base_name(frame->line && !is_runtime_frame(frame) ? frame->file : frame->object);
        size_t known = homes.entries.count;
        if (*home && intern(&homes, home, strlen(home)) == known && known <= LIBRARIES_IN_FOLD)
            list = intern_format(&report->terminal.texts, "%s%s%s", list, known ? ", " : " in ",
                                 known < LIBRARIES_IN_FOLD ? home : "...");
    }
    interner_clear(&homes);
    print_text(&report->terminal, STYLE_FAINT, 4, "... %zu frames%s", count, list);
}

// The fault itself, the library function that the program called, and the program's own frames always show. A script is
// in no object, and what lies just below it is only its interpreter.
static bool can_fold(const struct stack_view *stack, size_t index, size_t place)
{
    const struct frame_row *frame = &stack->frames[index];
    if (index <= place)
        return index && index + (stack->frames[place].object[0] != 0) < place;
    return is_own_frame(&stack->frames[place]) ? !is_own_frame(frame) : is_runtime_frame(frame);
}

void print_stack(struct report *report, const struct stack_view *stack)
{
    size_t place = place_in_stack(stack->frames, stack->count);
    size_t callers = 0;
    for (size_t i = 0; i < stack->count;) {
        size_t run = 0;
        while (!report->is_unfolded && i + run < stack->count && can_fold(stack, i + run, place))
            run++;
        if (report->is_summary && i > place && callers++ == CALLERS_IN_SUMMARY && i + 1 < stack->count) {
            print_text(&report->terminal, STYLE_FAINT, 4, "... %zu more frames", stack->count - i);
            return;
        }
        if (run >= SHORTEST_FOLD)
            print_fold(report, stack->frames + i, run);
        else
            print_frame(report, stack, i);
        i += run >= SHORTEST_FOLD ? run : 1;
    }
}

static const char *step_label(struct report *report, const struct frame_row *frame)
{
    struct interner *texts = &report->terminal.texts;
    if (!frame_has_name(frame))
        return frame->function;
    const char *name = folded_name(texts, frame->function);
    return frame->line ? intern_format(texts, "%s:%ld", name, frame->line) : name;
}

const char *path_label(struct report *report, const struct stack_view *stack)
{
    struct interner *texts = &report->terminal.texts;
    size_t place = place_in_stack(stack->frames, stack->count);
    const char *path = stack->count ? step_label(report, &stack->frames[0]) : "an unknown place";
    for (size_t i = max_u64(place, 1); i < stack->count && i <= place + CALLERS_IN_PATH; i++)
        path = intern_format(texts, "%s < %s%s", path, i == place && place > 1 ? "... < " : "",
                             step_label(report, &stack->frames[i]));
    return path;
}
