// The table of handles, and handle leaks.
#include "runtime/tools/mpi/handles.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/containers/map.h"
#include "runtime/findings/finding.h"
#include "runtime/tools/mpi/misuse/freed_handles.h"
#include "runtime/tools/mpi/operation.h"
#include "runtime/tools/mpi/windows/windows.h"

static struct map tables[HANDLE_KIND_COUNT];

static const struct {
    const char *noun, *freed_by;
} kinds[HANDLE_KIND_COUNT] = {
    [HANDLE_REQUEST] = {"persistent request", "MPI_Request_free"},
    [HANDLE_DATATYPE] = {"datatype", "MPI_Type_free"},
    [HANDLE_COMM] = {"communicator", "MPI_Comm_free"},
    [HANDLE_GROUP] = {"group", "MPI_Group_free"},
    [HANDLE_OP] = {"reduction operator", "MPI_Op_free"},
    [HANDLE_INFO] = {"info object", "MPI_Info_free"},
    [HANDLE_WIN] = {"window", "MPI_Win_free"},
    [HANDLE_FILE] = {"file", "MPI_File_close"},
};

static void link_entry(enum handle_kind kind, int64_t value, struct handle *handle)
{
    handle->clock = ++mpi.clock;
    handle->older = handle_find(kind, value);
    map_put(&tables[kind], value, (uint64_t)handle);
    freed_handles_forget(kind, value);
}

struct handle *handle_add(enum handle_kind kind, int64_t value, struct thread *thread)
{
    struct handle *handle = xmalloc(sizeof *handle);
    *handle = (struct handle){.made_at = thread && mpi.checks_memory ? call_stack_capture(thread, 0, 0) : 0};
    link_entry(kind, value, handle);
    return handle;
}

struct handle *handle_find(enum handle_kind kind, int64_t value)
{
    return map_get_pointer(&tables[kind], value);
}

struct handle *handle_find_before(enum handle_kind kind, int64_t value, const struct mpi_frame *frame)
{
    struct handle *handle = handle_find(kind, value);
    while (handle && handle->clock > frame->clock)
        handle = handle->older;
    return handle;
}

void *handle_argument(enum handle_kind kind, const struct mpi_call *call, enum mpi_role role)
{
    struct handle *handle = call_has(call, role) ? handle_find(kind, call_argument(call, role)) : NULL;
    return handle ? handle->object : NULL;
}

static void group_free(rank_list *group)
{
    if (group)
        free(group->items);
    free(group);
}

static void destroy(enum handle_kind kind, struct handle *handle)
{
    if (kind == HANDLE_DATATYPE)
        layout_release(handle->layout);
    else if (kind == HANDLE_COMM)
        comm_release(handle->comm);
    else if (kind == HANDLE_WIN)
        window_free(handle->window);
    else if (kind == HANDLE_GROUP)
        group_free(handle->group);
    else if (handle->operation)
        operation_abandon(handle->operation);
    free(handle);
}

// Returns false if the handle has no such entry.
static bool unlink_entry(enum handle_kind kind, int64_t value, const struct handle *handle)
{
    struct handle *newest = handle_find(kind, value), **link = &newest;
    while (*link && *link != handle)
        link = &(*link)->older;
    if (!*link)
        return false;
    *link = handle->older;
    if (newest)
        map_put(&tables[kind], value, (uint64_t)newest);
    else
        map_remove(&tables[kind], value);
    return true;
}

void handle_remove(enum handle_kind kind, int64_t value, struct handle *handle)
{
    if (!unlink_entry(kind, value, handle))
        return;
    if (handle->made_at && !handle_find(kind, value))
        freed_handles_add(kind, value, handle->made_at);
    destroy(kind, handle);
}

void handle_move(enum handle_kind kind, int64_t from, int64_t to, struct handle *handle)
{
    if (unlink_entry(kind, from, handle))
        link_entry(kind, to, handle);
}

static void report_leak(struct thread *thread, enum handle_kind kind, const struct handle *handle)
{
    char headline[100], detail[100];
    struct finding finding = {.kind = FINDING_MPI_HANDLE_LEAK,
                              .severity = SEVERITY_WARNING,
                              .stack = handle->made_at,
                              .headline = headline,
                              .detail = detail};
    snprintf(headline, sizeof headline, "MPI %s was never freed", kinds[kind].noun);
    snprintf(detail, sizeof detail, "Pass it to %s once it is no longer needed", kinds[kind].freed_by);
    if (kind == HANDLE_REQUEST) {
        const struct operation *operation = handle->operation;
        if (operation->has_null_peer && !operation->pieces.count)
            return;
        if (operation->is_active) {
            finding.severity = SEVERITY_ERROR;
            finding.headline = "MPI request was never completed";
            finding.detail = "Pass it to MPI_Wait or one of its kin before MPI_Finalize";
        } else if (!operation->is_persistent) {
            snprintf(headline, sizeof headline, "MPI request was never freed");
        }
    }
    finding.access_size = finding.severity;
    if (!finding_count_repeat(thread, &finding))
        finding_report(thread, &finding);
}

struct leftover {
    uint64_t clock;
    struct handle *handle;
};

static int compare_age(const void *left, const void *right)
{
    return ((const struct leftover *)left)->clock < ((const struct leftover *)right)->clock ? -1 : 1;
}

void handles_report_leaks(struct thread *thread, enum handle_kind kind)
{
    VECTOR(struct leftover) left = {0};
    for (size_t i = 0; i < tables[kind].capacity; i++)
        for (struct handle *handle = (struct handle *)tables[kind].entries[i].value; handle; handle = handle->older)
            *VECTOR_PUSH(&left) = (struct leftover){handle->clock, handle};
    map_clear(&tables[kind]);
    if (left.count)
        qsort(left.items, left.count, sizeof *left.items, compare_age);
    for (size_t i = 0; i < left.count; i++) {
        if (left.items[i].handle->made_at)
            report_leak(thread, kind, left.items[i].handle);
        destroy(kind, left.items[i].handle);
    }
    free(left.items);
}
