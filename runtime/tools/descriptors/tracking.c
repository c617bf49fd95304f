// Keeps where each descriptor was opened and closed, and words the findings as Valgrind does.
#include "runtime/tools/descriptors/tracking.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/formats/number.h"
#include "runtime/core/lock.h"
#include "runtime/findings/finding.h"
#include "runtime/findings/output.h"

enum state {
    UNSEEN,
    OPENED,     // by the program
    INHERITED,  // open when the program started
    OTHERS_OWN, // open, and for MPI, a driver or the parent of a fork to close
    CLOSED,
};

struct descriptor {
    enum state state;
    stack_id opened_at, closed_at; // 0 if unknown
    char *path;                    // of a closed one, or NULL
};

static struct lock lock = LOCK_INITIALIZER(LOCK_TRACKED_DESCRIPTORS);
static VECTOR(struct descriptor) table; // by number
static pid_t owner;

// The child of a vfork shares this table, but has descriptors of its own.
static bool is_owner(void)
{
    return getpid() == owner;
}

static struct descriptor *entry_of(int number)
{
    while (table.count <= (size_t)number)
        *VECTOR_PUSH(&table) = (struct descriptor){0};
    return &table.items[number];
}

static bool is_open(int number)
{
    return fcntl(number, F_GETFD) >= 0;
}

static stack_id here(struct thread *thread)
{
    return call_stack_capture(thread, mode_is_mpi(thread->mode) ? 0 : thread->registers.pc, 0);
}

// The caller frees it. NULL for a pipe, a socket or the like.
static char *path_of(int number)
{
    char link[48], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", number);
    return readlink(link, path, sizeof path - 1) > 0 && path[0] == '/' ? xstrdup(path) : NULL;
}

void tracking_start(void)
{
    owner = getpid();
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        long number = 0;
        // The runtime's own close on exec, which one that came through an exec cannot.
        if (take_number(&name, &number) && fcntl((int)number, F_GETFD) == 0)
            entry_of((int)number)->state = INHERITED;
    }
    if (folder)
        closedir(folder);
}

void tracking_forked(struct thread *thread)
{
    (void)thread;
    owner = getpid();
    for (struct descriptor *entry = table.items; entry < table.items + table.count; entry++)
        if (entry->state == OPENED || entry->state == INHERITED)
            entry->state = OTHERS_OWN;
}

// Launchers leave their sockets and pipes to a rank.
void tracking_job_changed(bool is_in_job)
{
    lock_acquire(&lock);
    for (size_t number = STDERR_FILENO + 1; is_in_job && number < table.count; number++)
        if (table.items[number].state == INHERITED)
            table.items[number].state = OTHERS_OWN;
    lock_release(&lock);
}

void tracking_opened(struct thread *thread, int descriptor)
{
    if (descriptor < 0 || !is_owner())
        return;
    struct descriptor opened = {.state = mode_is_mpi(thread->mode) ? OTHERS_OWN : OPENED, .opened_at = here(thread)};
    lock_acquire(&lock);
    struct descriptor *entry = entry_of(descriptor);
    free(entry->path);
    *entry = opened;
    lock_release(&lock);
}

void tracking_closing(struct thread *thread, unsigned first, unsigned last)
{
    if (!is_owner())
        return;
    stack_id stack = here(thread);
    lock_acquire(&lock);
    for (size_t number = first; number <= last && number < table.count; number++) {
        struct descriptor *entry = &table.items[number];
        if (!is_open((int)number))
            continue;
        free(entry->path);
        *entry =
            (struct descriptor){CLOSED, entry->state == CLOSED ? 0 : entry->opened_at, stack, path_of((int)number)};
    }
    lock_release(&lock);
}

static void report_misuse(struct thread *thread, struct finding finding, int number, const struct descriptor *entry)
{
    char *headline = NULL;
    if (finding.kind == FINDING_FD_BAD_CLOSE)
        headline = xasprintf("File descriptor %d%s%s is already closed", number, entry->path ? ": " : "",
                             entry->path ? entry->path : "");
    else
        headline = xasprintf("File descriptor %d %s", number,
                             number < 0               ? "is invalid"
                             : entry->state == UNSEEN ? "was never created"
                                                      : "was closed already");
    finding.headline = headline;
    if (entry->closed_at)
        finding.related[finding.related_count++] =
            (struct related_stack){RELATED_CLOSED, "Previously closed", entry->closed_at};
    if (entry->opened_at)
        finding.related[finding.related_count++] =
            (struct related_stack){RELATED_OPENED, "Originally opened", entry->opened_at};
    finding_report(thread, &finding);
    free(headline);
}

void tracking_refused(struct thread *thread, int descriptor, bool is_close)
{
    if (mode_is_mpi(thread->mode) || is_open(descriptor) || !is_owner())
        return;
    struct finding finding = {.kind = is_close && descriptor >= 0 ? FINDING_FD_BAD_CLOSE : FINDING_FD_BAD_USE,
                              .stack = here(thread)};
    lock_acquire(&lock);
    struct descriptor entry = (unsigned)descriptor < table.count ? table.items[descriptor] : (struct descriptor){0};
    // Programs close every number in turn, to be rid of whatever they inherited.
    if (finding.kind == FINDING_FD_BAD_USE || entry.state == CLOSED)
        report_misuse(thread, finding, descriptor, &entry);
    lock_release(&lock);
}

// The caller frees it.
static char *describe_open(int number)
{
    static const char *const families[] = {
        [AF_UNIX] = "AF_UNIX ", [AF_INET] = "AF_INET ", [AF_INET6] = "AF_INET6 ", [AF_NETLINK] = "AF_NETLINK "};
    unsigned family = 0;
    if (getsockopt(number, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family}) == 0)
        return xasprintf("Open %ssocket %d:", family < COUNT_OF(families) && families[family] ? families[family] : "",
                         number);
    char *path = path_of(number);
    char *text = xasprintf("Open file descriptor %d:%s%s", number, path ? " " : "", path ? path : "");
    free(path);
    return text;
}

static bool is_left_open(size_t number, enum state state)
{
    return table.items[number].state == state && is_open((int)number);
}

static void report_open(struct thread *thread, int number)
{
    bool is_inherited = table.items[number].state == INHERITED;
    char *headline = describe_open(number);
    finding_report(thread, &(struct finding){.kind = FINDING_FD_NOT_CLOSED,
                                             .stack = table.items[number].opened_at,
                                             .headline = headline,
                                             .detail = is_inherited ? "   <inherited from parent>" : NULL,
                                             .access_size = is_inherited ? number : 0}); // they have no stack
    free(headline);
}

// A rank that MPI or its launcher ends has had no chance to close anything.
static bool had_its_chance(const struct thread *thread, const struct ending *ending)
{
    if (ending->kind == ENDING_EXIT)
        return !ending->is_early && thread && !mode_is_mpi(thread->mode);
    return ending->kind == ENDING_SIGNAL && process.options.world_size == 1;
}

void tracking_finish(struct thread *thread, const struct ending *ending)
{
    if (process.options.track_fds == TRACK_FDS_BAD || !had_its_chance(thread, ending) || !output_wants_leaks())
        return;
    size_t opened = 0, inherited = 0;
    for (size_t number = 0; number < table.count; number++) {
        opened += is_left_open(number, OPENED);
        inherited += is_left_open(number, INHERITED);
    }
    if (!process.options.quiet)
        log_line("FILE DESCRIPTORS: %zu open (%zu inherited) at exit.\n", opened + inherited, inherited);
    for (size_t number = 0; number < table.count; number++)
        if (is_left_open(number, OPENED) ||
            (process.options.track_fds == TRACK_FDS_ALL && is_left_open(number, INHERITED)))
            report_open(thread, (int)number);
}
