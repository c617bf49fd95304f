// Shares the shadow of shared windows among their ranks.
#include "runtime/tools/mpi/windows/shared.h"

#include <sys/mman.h>
#include <unistd.h>

#include "runtime/services/shadow/shadow_shared.h"
#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/mpi/channel/channel.h"
#include "runtime/tools/mpi/channel/mailbox.h"
#include "runtime/tools/mpi/windows/remote_access.h"

static VECTOR(struct shared_shadow *) shadows;

int shared_window_make_file(void)
{
    int file = memfd_create("mpigrind-window", MFD_CLOEXEC);
    return file < 0 ? -1 : descriptor_protect(file);
}

// A rank that is alone has ordinary memory, with nobody to hear from.
void shared_window_start(struct window *window)
{
    const struct window_note *first = remote_access_window_at(window, 0);
    if (!first || !window->comm->reach.is_near || window->comm->size == 1 || !window->segment.end)
        return;
    int file = mailbox_open_file_of(channel_lane(first->head.source), first->shadow_file);
    if (file < 0)
        return;
    window->shared_shadow = shadow_share(window->segment.start, window->segment.end - window->segment.start, file);
    close(file);
    if (!window->shared_shadow)
        return;
    *VECTOR_PUSH(&shadows) = window->shared_shadow;
    memcheck_restore_window_guards(window);
}

void shared_window_stop(struct window *window)
{
    for (size_t i = 0; i < shadows.count; i++)
        if (shadows.items[i] == window->shared_shadow)
            shadows.items[i] = shadows.items[--shadows.count];
    if (window->shared_shadow)
        shadow_unshare(window->shared_shadow);
    window->shared_shadow = NULL;
}

void shared_windows_publish(void)
{
    for (size_t i = 0; i < shadows.count; i++)
        shadow_publish(shadows.items[i]);
}

void shared_windows_refresh(void)
{
    for (size_t i = 0; i < shadows.count; i++)
        shadow_refresh(shadows.items[i]);
}
