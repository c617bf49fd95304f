// What an ioctl does with its argument: as the user's files say, or else our table, or else its own number.
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/formats/ioctl_file.h"
#include "runtime/core/probes.h"
#include "runtime/findings/output.h"
#include "runtime/tools/memcheck/memcheck.h"
#include "runtime/tools/memcheck/syscalls/shapes.h"
#include "runtime/tools/memcheck/syscalls/visit.h"

static struct ioctl_descriptions descriptions;

static void read_descriptions(void)
{
    for (size_t i = 0; i < process.options.ioctl_files.count; i++) {
        char *path = output_option_path(process.options.ioctl_files.items[i]);
        char *error = ioctl_file_load(&descriptions, path);
        if (error)
            log_note_once(NOTE_REMARK, path, 0, "%s", error);
        free(error);
        free(path);
    }
}

static void find_device(const struct syscall_visit *visit, char path[PATH_MAX])
{
    char link[48];
    int descriptor = (int)visit_value(visit, 1);
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", descriptor);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    if (length < 0)
        snprintf(path, PATH_MAX, "descriptor %d", descriptor);
    else
        path[length] = 0;
}

static const struct ioctl_description *find_description(const struct syscall_visit *visit, uint32_t request)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_descriptions);
    for (size_t i = 0; i < descriptions.entries.count; i++) {
        const struct ioctl_description *entry = &descriptions.entries.items[i];
        if (entry->request != request)
            continue;
        char device[PATH_MAX];
        if (entry->device)
            find_device(visit, device);
        if (!entry->device || !fnmatch(entry->device, device, 0))
            return entry;
    }
    return NULL;
}

static void visit_range(struct syscall_visit *visit, uint64_t argument, const struct ioctl_range *range)
{
    uint64_t start = argument + range->offset;
    uint64_t size = range->size;
    bool is_known = true;
    if (range->size_width) {
        is_known = visit_reads(visit, "", argument + range->size, range->size_width);
        size = guest_integer(argument + range->size, range->size_width);
    }
    if (range->is_indirect) {
        is_known &= visit_reads(visit, "", start, sizeof start);
        start = guest_integer(start, sizeof start);
    }
    // A driver may replace the size, with what it wrote or with what it would have liked to write.
    uint64_t capacity = visit_remember(visit, size);
    if (!is_known || !argument || !start)
        return;
    if (range->is_write)
        visit_writes(visit, "", start, capacity, size);
    else
        visit_reads(visit, "", start, size);
}

static void visit_described(struct syscall_visit *visit, uint64_t argument, const struct ioctl_description *description)
{
    if (description->ranges.count && !visit_scalar(visit))
        return;
    visit->name = description->name ? description->name : "generic";
    for (size_t i = 0; i < description->ranges.count; i++)
        visit_range(visit, argument, &description->ranges.items[i]);
}

static bool is_wholly_undefined(uint64_t start, uint64_t size)
{
    for (uint64_t i = 0; i < size; i++)
        if (shadow_find(start + i, 1, SHADOW_UNDEFINED) == 1)
            return false;
    return true;
}

static void visit_encoded(struct syscall_visit *visit, uint64_t argument, uint32_t request)
{
    uint64_t size = _IOC_SIZE(request);
    bool is_read = _IOC_DIR(request) & _IOC_WRITE; // the number speaks from the program's side
    bool is_written = _IOC_DIR(request) & _IOC_READ;
    // Many drivers declare an integer, and take it in place of the pointer.
    bool is_value = !is_written && size <= sizeof(long) && argument <= UINT16_MAX;
    if (is_value || !visit_scalar(visit))
        return;
    visit->name = "generic";
    // A structure that goes both ways has members that are only for the answer, and we cannot tell which.
    if (is_read && visit->reports && (!is_written || is_wholly_undefined(argument, size)) &&
        !visit_reads(visit, "", argument, size))
        return;
    if (is_written)
        visit_writes(visit, "", argument, size, size);
}

static void note_unknown(const struct syscall_visit *visit, uint32_t request)
{
    char key[32];
    snprintf(key, sizeof key, "ioctl 0x%x", request);
    if (log_has_noted(key))
        return;
    char device[PATH_MAX];
    find_device(visit, device);
    log_note_once(NOTE_REMARK, key, call_stack_capture(visit->thread, visit->thread->registers.pc, 0),
                  "unknown ioctl 0x%x (type 0x%x, number %u, no size or direction) on %s\n"
                  "  This is not an error, but what the driver writes may be called uninitialised.\n"
                  "  To describe it, give --ioctl-file a line such as: 0x%x reads=8 writes=8:4",
                  request, _IOC_TYPE(request), _IOC_NR(request), device, request);
}

SHAPE(shape_ioctl_argument)
{
    uint32_t request = visit_value(visit, 2);
    const struct ioctl_description *description = find_description(visit, request);
    const struct command *command = description ? NULL : command_find(ioctl_commands, request);
    if (description) {
        visit_described(visit, value, description);
    } else if (command) {
        if (command->arguments[0].name)
            visit_argument(visit, &command->arguments[0], value);
    } else if (_IOC_SIZE(request) && (_IOC_DIR(request) & (_IOC_READ | _IOC_WRITE))) {
        visit_encoded(visit, value, request);
    } else if (visit->reports) {
        note_unknown(visit, request);
    }
}
