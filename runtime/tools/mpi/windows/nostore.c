// Keeps a copy of each window's first bytes, and compares it when a call asserts MPI_MODE_NOSTORE.
#include "runtime/tools/mpi/windows/nostore.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/core/space.h"
#include "runtime/tools/mpi/misuse/misuse.h"
#include "runtime/tools/mpi/windows/remote_access.h"

// Every fence copies this much, in about the time that it takes itself.
enum { MOST_COPIED_BYTES = 64 << 10 };

struct window_copy {
    uint64_t size;
    bool is_current;
    bool *is_written_by_calls; // for each byte
    uint8_t bytes[];
};

static VECTOR(struct window *) windows;

static void drop_copy(struct window *window)
{
    if (window->copy)
        free(window->copy->is_written_by_calls);
    free(window->copy);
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
    *window->copy = (struct window_copy){.size = size, .is_written_by_calls = xcalloc(size, sizeof(bool))};
    take_copy(window);
}

void nostore_window_freed(struct window *window)
{
    drop_copy(window);
    for (size_t i = 0; i < windows.count; i++)
        if (windows.items[i] == window)
            windows.items[i] = windows.items[--windows.count];
}

void nostore_note_write(const struct window *window, struct extent written)
{
    if (!window->copy)
        return;
    uint64_t start = max_u64(written.start, window->base),
             end = min_u64(written.end, window->base + window->copy->size);
    if (start < end)
        memset(window->copy->is_written_by_calls + (start - window->base), true, end - start);
}

void nostore_check(struct window *window, struct mpi_frame *frame)
{
    static uint8_t now[MOST_COPIED_BYTES];
    const struct window_copy *copy = window->copy;
    enum mpi_action action = frame->function->action;
    if (!copy || !copy->is_current || frame->held || (action != ACTION_FENCE && action != ACTION_EXPOSE) ||
        !(call_argument(frame->call, ARG_ASSERTION) & mpi.constants.mode_nostore) ||
        !guest_read(now, window->base, copy->size) || !memcmp(now, copy->bytes, copy->size))
        return;
    // Only after the memory is read: then every call whose data is in `now` has posted its note.
    remote_access_catch_up(window);
    for (size_t i = 0; i < copy->size; i++) {
        if (now[i] == copy->bytes[i] || copy->is_written_by_calls[i])
            continue;
        misuse_hold(frame, FINDING_MPI_RMA_EPOCH, 0,
                    "%s asserts MPI_MODE_NOSTORE, but the window was stored to\n"
                    "Byte %zu has changed since the last synchronisation, and no one-sided call has written it",
                    frame->function->name, i);
        // Only a library for memory that is not coherent can make use of the assertion.
        misuse_make_held_warning(frame);
        return;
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
