// Answers MPIGRIND_PRINT_ORIGIN with a note for each stretch of the variable that has one origin.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/containers/map.h"
#include "runtime/findings/output.h"
#include "runtime/services/shadow/value_origins.h"
#include "runtime/tools/memcheck/checker.h"

enum { MOST_STRETCHES = 16 };

struct verdict {
    const char *text;
    stack_id stack;
};

static struct verdict verdict_on(uint64_t address)
{
    struct related_stack related;
    if (shadow_find_unaddressable(address, 1) == 0)
        return (struct verdict){"not addressable", 0};
    if (shadow_find(address, 1, SHADOW_UNDEFINED) == 0 && origin_describe(shadow_origin(address), &related))
        return (struct verdict){related.heading, related.stack};
    if (shadow_find(address, 1, SHADOW_UNDEFINED) == 0)
        return (struct verdict){"uninitialised; --track-origins=yes shows where that began", 0};
    if (!tracks_value_origins())
        return (struct verdict){"initialised; --track-origins=all shows where", 0};
    stack_id origin = value_origin(address);
    return (struct verdict){origin ? "computed or read in" : "there since its memory was mapped, as a constant is",
                            origin};
}

static bool is_same(struct verdict left, struct verdict right)
{
    return left.text == right.text && left.stack == right.stack;
}

// A loop may ask the same many times, and only a new answer is printed.
static void note(const char *subject, const char *part, struct verdict verdict)
{
    char *line = xasprintf("Origin of %s%s: %s", subject, part, verdict.text), key[64];
    size_t depth = 0;
    const code_ref *frames = verdict.stack ? call_stack_frames(verdict.stack, &depth) : NULL;
    snprintf(key, sizeof key, "origin-%lx-%lx", hash_bytes(line, strlen(line)),
             hash_bytes(frames, depth * sizeof *frames));
    log_note_once(NOTE_REMARK, key, verdict.stack, "%s", line);
    free(line);
}

void print_origin(const uint64_t request[6])
{
    uint64_t start = request[1], size = request[2];
    char *name = guest_string(request[3]), *file = guest_string(request[4]);
    char *subject = xasprintf("%s at %s:%lu", name ? name : "a value", file ? basename(file) : "?", request[5]);
    for (uint64_t at = 0, stop, stretch = 1; at < size; at = stop, stretch++) {
        struct verdict verdict = verdict_on(start + at);
        stop = shadow_find_unaddressable(start + at, 1) ? at + 1 : size;
        while (stop < size && is_same(verdict, verdict_on(start + stop)))
            stop++;
        if (stretch > MOST_STRETCHES) {
            verdict = (struct verdict){"several more; ask about a smaller part", 0};
            stop = size;
        }
        char part[64] = "";
        if (stop - at < size)
            snprintf(part, sizeof part, ", bytes %lu to %lu", at, stop - 1);
        note(subject, part, verdict);
    }
    free(subject);
    free(name);
    free(file);
}
