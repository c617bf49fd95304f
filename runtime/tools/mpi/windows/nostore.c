// Keeps a copy of each window's first bytes, and compares it when a call asserts MPI_MODE_NOSTORE.
#include "runtime/tools/mpi/windows/nostore.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/core/space.h"
#include "runtime/tools/mpi/exchange/runs.h"
#include "runtime/tools/mpi/misuse/misuse.h"
#include "runtime/tools/mpi/windows/remote_access.h"

// Every fence copies this much, in about the time that it takes itself.
enum { MOST_COPIED_BYTES = 64 << 10 };

// A call in the source that has asserted the mode.
struct suspect {
    stack_id stack;
    const char *function;
    bool *has_changed; // for each byte
};

struct window_copy {
    uint64_t id, size;
    int64_t unit;
    bool is_current;
    bool has_outlived_window;
    bool *is_written_by_calls; // for each byte
    VECTOR(struct suspect) suspects;
    uint8_t bytes[];
};

static VECTOR(struct window *) windows;
static struct map copies; // by id

static void free_copy(struct window_copy *copy)
{
    for (size_t i = 0; i < copy->suspects.count; i++)
        free(copy->suspects.items[i].has_changed);
    map_remove(&copies, copy->id);
    free(copy->suspects.items);
    free(copy->is_written_by_calls);
    free(copy);
}

// Returns the copy's size if there is none.
static size_t first_stored_byte(const struct window_copy *copy, const struct suspect *suspect)
{
    size_t byte = 0;
    while (byte < copy->size && (!suspect->has_changed[byte] || copy->is_written_by_calls[byte]))
        byte++;
    return byte;
}

static void free_unless_suspected(struct window_copy *copy)
{
    for (size_t i = 0; i < copy->suspects.count; i++)
        if (first_stored_byte(copy, &copy->suspects.items[i]) < copy->size)
            return;
    free_copy(copy);
}

static void drop_copy(struct window *window)
{
    if (window->copy) {
        window->copy->has_outlived_window = true;
        free_unless_suspected(window->copy);
    }
    window->copy = NULL;
}

static bool share_a_byte(struct extent a, struct extent b)
{
    return max_u64(a.start, b.start) < min_u64(a.end, b.end);
}

static bool exposes_any_of(const struct window *window, struct extent memory)
{
    for (size_t i = 0; i < window->regions.count; i++)
        if (share_a_byte((struct extent){window->regions.items[i].start, window->regions.items[i].end}, memory))
            return true;
    return share_a_byte(window->segment, memory);
}

static void take_copy(const struct window *window)
{
    window->copy->is_current = guest_read(window->copy->bytes, window->base, window->copy->size);
}

void nostore_region_added(struct window *window, struct extent region, bool hears_all_writes)
{
    bool is_listed = false, is_exposed_twice = false;
    for (size_t i = 0; i < windows.count; i++) {
        is_listed |= windows.items[i] == window;
        // The notes of one window do not reach the other's copy.
        if (windows.items[i] != window && exposes_any_of(windows.items[i], region)) {
            drop_copy(windows.items[i]);
            is_exposed_twice = true;
        }
    }
    if (is_listed)
        return;
    *VECTOR_PUSH(&windows) = window;
    if (!hears_all_writes || is_exposed_twice || region.end <= region.start)
        return;
    uint64_t size = min_u64(region.end - region.start, MOST_COPIED_BYTES);
    window->copy = xmalloc(sizeof *window->copy + size);
    *window->copy =
        (struct window_copy){window->comm->id, size, window->unit, .is_written_by_calls = xcalloc(size, sizeof(bool))};
    map_put(&copies, window->comm->id, (uint64_t)window->copy);
    remote_access_recall_writes(window);
    take_copy(window);
}

void nostore_window_freed(struct window *window)
{
    drop_copy(window);
    for (size_t i = 0; i < windows.count; i++)
        if (windows.items[i] == window)
            windows.items[i] = windows.items[--windows.count];
}

// The extent counts from the window's base, and may start before it.
static void exempt(struct window_copy *copy, int64_t offset, uint64_t length)
{
    uint64_t before = offset < 0 ? min_u64(-(uint64_t)offset, length) : 0, start = offset + before;
    if (start < copy->size)
        memset(copy->is_written_by_calls + start, true, min_u64(length - before, copy->size - start));
}

void nostore_note_write(uint64_t id, int64_t displacement, struct bytes runs)
{
    struct window_copy *copy = map_get_pointer(&copies, id);
    if (!copy)
        return;
    if (!runs.size)
        exempt(copy, 0, copy->size);
    struct run_reader reader = runs_open(runs);
    for (struct run run; runs_next(&reader, &run);)
        exempt(copy, (int64_t)((uint64_t)displacement * copy->unit + run.offset), run.length);
    if (copy->has_outlived_window)
        free_unless_suspected(copy);
}

// The target's unit is at least 1.
bool nostore_may_compare(int64_t displacement, struct bytes runs)
{
    struct run_reader reader = runs_open(runs);
    for (struct run run; runs_next(&reader, &run);)
        if (displacement < 0 || run.offset < MOST_COPIED_BYTES - displacement)
            return true;
    return false;
}

void nostore_note_get(const struct window *window, struct extent written)
{
    if (window->copy)
        exempt(window->copy, (int64_t)(written.start - window->base), written.end - written.start);
}

#define FALSE_ASSERTION                                                                                                \
    "%s asserts MPI_MODE_NOSTORE, but the window was stored to\n"                                                      \
    "Byte %zu has changed since the last synchronisation, and no one-sided call has written it"

static struct suspect *suspect_at(struct window_copy *copy, const struct mpi_frame *frame)
{
    stack_id stack = frame_stack(frame);
    for (size_t i = 0; i < copy->suspects.count; i++)
        if (copy->suspects.items[i].stack == stack)
            return &copy->suspects.items[i];
    struct suspect *suspect = VECTOR_PUSH(&copy->suspects);
    *suspect = (struct suspect){stack, frame->function->name, xcalloc(copy->size, sizeof(bool))};
    return suspect;
}

void nostore_check(struct window *window, struct mpi_frame *frame)
{
    static uint8_t now[MOST_COPIED_BYTES];
    struct window_copy *copy = window->copy;
    enum mpi_action action = frame->function->action;
    if (!copy || !copy->is_current || frame->held || (action != ACTION_FENCE && action != ACTION_EXPOSE) ||
        !(call_argument(frame->call, ARG_ASSERTION) & mpi.constants.mode_nostore) ||
        !guest_read(now, window->base, copy->size) || !memcmp(now, copy->bytes, copy->size))
        return;
    // Only after the memory is read: then every call whose data is in `now` has posted its note.
    remote_access_catch_up(window);
    struct suspect *suspect = NULL;
    for (size_t i = 0; i < copy->size; i++) {
        if (now[i] == copy->bytes[i] || copy->is_written_by_calls[i])
            continue;
        if (window->is_exact) {
            misuse_hold(frame, FINDING_MPI_RMA_EPOCH, 0, FALSE_ASSERTION, frame->function->name, i);
            // Only a library for memory that is not coherent can make use of the assertion.
            misuse_make_held_warning(frame);
            return;
        }
        suspect = suspect ? suspect : suspect_at(copy, frame);
        suspect->has_changed[i] = true;
    }
}

void nostore_synchronised(const struct window *window, const struct mpi_frame *frame)
{
    enum mpi_action action = frame->function->action;
    if (!window->copy)
        return;
    // A fence or a post rarely follows the others, and locks and flushes come too often to copy at each.
    window->copy->is_current = false;
    if (action == ACTION_FENCE || action == ACTION_ACCESS_END || action == ACTION_EXPOSURE_END)
        take_copy(window);
}

static void judge_suspects(struct window_copy *copy)
{
    for (size_t i = 0; i < copy->suspects.count; i++) {
        const struct suspect *suspect = &copy->suspects.items[i];
        struct finding finding = {.kind = FINDING_MPI_RMA_EPOCH, .severity = SEVERITY_WARNING, .stack = suspect->stack};
        size_t byte = first_stored_byte(copy, suspect);
        if (byte < copy->size)
            misuse_report_text(NULL, finding, xasprintf(FALSE_ASSERTION, suspect->function, byte));
    }
}

void nostore_close(void)
{
    for (size_t i = 0; i < copies.capacity; i++)
        if (copies.entries[i].value)
            judge_suspects((struct window_copy *)copies.entries[i].value);
}
