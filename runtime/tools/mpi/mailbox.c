// A mailbox is a ring with many writers and one reader. Nobody waits for another process, which may have been killed.
#include "runtime/tools/mpi/mailbox.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/containers/map.h"
#include "common/host.h"
#include "common/run_directory/names.h"

enum { MAILBOX_SLOTS = 16384 };
enum slot_state { SLOT_EMPTY, SLOT_FULL, SLOT_READ };

struct mailbox {
    _Atomic uint64_t reserved, consumed; // slots, since the start
    _Atomic bool has_overflowed;
    struct note_slot {
        _Atomic uint64_t state;
        struct note note;
    } slots[MAILBOX_SLOTS];
};

static struct mailbox *own_mailbox;
static pid_t owner;
static struct map mailboxes; // by world rank; MAP_FAILED for one that has none here

static struct run_path mailbox_path(int rank)
{
    return window_mailbox_path(process.options.out_dir, host_name().text, rank);
}

static struct mailbox *map_mailbox(int descriptor)
{
    struct stat status;
    if (descriptor < 0)
        return MAP_FAILED;
    struct mailbox *mailbox = MAP_FAILED;
    if (fstat(descriptor, &status) == 0 && status.st_size == sizeof *mailbox)
        mailbox = mmap(NULL, sizeof *mailbox, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return mailbox;
}

void mailbox_open(void)
{
    if (owner || mpi.world.is_spawned || !process.options.out_dir)
        return;
    owner = getpid();
    struct run_path path = mailbox_path(mpi.world.rank);
    run_file_remove(path);
    int descriptor = run_file_open(path, O_RDWR | O_CREAT | O_EXCL);
    // With its blocks allocated, a full disk cannot fault a store.
    if (descriptor >= 0 && posix_fallocate(descriptor, 0, sizeof *own_mailbox) != 0)
        run_file_remove(path);
    struct mailbox *mailbox = map_mailbox(descriptor);
    if (mailbox == MAP_FAILED)
        run_file_remove(path);
    else
        own_mailbox = mailbox;
}

void mailbox_close(void)
{
    if (!own_mailbox || owner != getpid())
        return;
    run_file_remove(mailbox_path(mpi.world.rank));
}

static struct mailbox *mailbox_of(int rank)
{
    if (!own_mailbox || rank < 0)
        return NULL;
    struct mailbox *mailbox = map_get_pointer(&mailboxes, rank);
    if (!mailbox) {
        mailbox = map_mailbox(run_file_open(mailbox_path(rank), O_RDWR));
        map_put(&mailboxes, rank, (uint64_t)mailbox);
    }
    return mailbox == MAP_FAILED ? NULL : mailbox;
}

bool mailbox_reaches(int rank)
{
    return mailbox_of(rank) != NULL;
}

bool mailbox_post(int rank, const struct note *note)
{
    struct mailbox *mailbox = mailbox_of(rank);
    if (!mailbox)
        return false;
    uint64_t number = mailbox->reserved;
    do {
        if ((int64_t)(number - mailbox->consumed) >= MAILBOX_SLOTS) {
            mailbox->has_overflowed = true;
            return false;
        }
    } while (!atomic_compare_exchange_weak(&mailbox->reserved, &number, number + 1));
    struct note_slot *slot = &mailbox->slots[number % MAILBOX_SLOTS];
    slot->note = *note;
    slot->state = SLOT_FULL;
    return true;
}

bool mailbox_read(void (*read)(const struct note *note))
{
    struct mailbox *mailbox = own_mailbox;
    if (!mailbox)
        return true;
    // A slot that is still being written must not hold up those after it.
    for (uint64_t number = mailbox->consumed, end = mailbox->reserved; number != end; number++) {
        struct note_slot *slot = &mailbox->slots[number % MAILBOX_SLOTS];
        if (slot->state == SLOT_FULL) {
            read(&slot->note);
            slot->state = SLOT_READ;
        }
        if (slot->state == SLOT_READ && number == mailbox->consumed) {
            slot->state = SLOT_EMPTY;
            mailbox->consumed = number + 1;
        }
    }
    return !(mailbox->has_overflowed && atomic_exchange(&mailbox->has_overflowed, false));
}
