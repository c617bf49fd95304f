// Works from the stored frames alone, so that a run of any version has its places.
#include "aggregate/causes/place.h"

#include <stdlib.h>

#include "aggregate/support/text.h"
#include "common/own_code.h"

bool is_runtime_frame(const struct frame_row *frame)
{
    // A static executable holds these too.
    static const char *const prefixes[] = {"MPI_", "PMPI_", "__libc_start", "_gfortran_", "(below main)"};
    for (size_t i = 0; !frame->line && i < COUNT_OF(prefixes); i++)
        if (has_prefix(frame->function, prefixes[i]))
            return true;
    return is_runtime_object(frame->object);
}

bool is_own_frame(const struct frame_row *frame)
{
    return is_own_line(frame->object, frame->file, frame->line);
}

size_t place_in_stack(const struct frame_row *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_own_frame(&frames[i]))
            return i;
    for (size_t i = 0; i < count; i++)
        if (frames[i].object[0] && !is_runtime_frame(&frames[i]) && !is_system_source(frames[i].file))
            return i;
    // Otherwise every leak of the interpreter's would be one cause, in malloc.
    for (size_t i = 0; i < count; i++)
        if (is_python_interpreter(frames[i].object))
            return i;
    return 0;
}

bool frame_has_name(const struct frame_row *frame)
{
    const char *rest = after_prefix(frame->function, base_name(frame->object));
    return frame->function[0] && !(rest && has_prefix(rest, frame->object[0] ? "+0x" : "0x"));
}

// How much of the text is a name that is spelt with brackets, which open and close nothing.
static size_t literal_length(const char *text)
{
    static const char *const names[] = {"(anonymous namespace)", "<module>", "<locals>", "<lambda>"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (has_prefix(text, names[i]))
            return strlen(names[i]);
    static const char *const signs[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "<", ">"};
    const char *sign = after_prefix(text, "operator");
    for (size_t i = 0; sign && i < COUNT_OF(signs); i++)
        if (has_prefix(sign, signs[i]))
            return strlen("operator") + strlen(signs[i]);
    return 0;
}

const char *folded_name(struct interner *texts, const char *name)
{
    struct text brief;
    text_open(&brief);
    size_t depth = 0;
    for (const char *next = name; *next;) {
        size_t length = literal_length(next);
        bool opens = !length && (*next == '<' || *next == '(');
        depth -= depth && !length && (*next == '>' || *next == ')');
        length = max_u64(length, 1);
        if (!depth)
            fwrite(next, 1, length, brief.stream);
        depth += opens;
        next += length;
    }
    text_close(&brief);
    const char *kept = intern_text(texts, depth ? name : brief.bytes);
    free(brief.bytes);
    return kept;
}

const char *unversioned_name(struct interner *texts, const char *object)
{
    const char *name = base_name(object);
    const char *version = strstr(name, ".so.");
    return version ? intern_format(texts, "%.*s.so", (int)(version - name), name) : name;
}
