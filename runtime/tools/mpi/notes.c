// A box is a ring with many writers and one reader. Nobody waits for another process, which may have been killed.
#include "runtime/tools/mpi/notes.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/containers/map.h"
#include "common/run_directory/files.h"
#include "common/run_directory/names.h"

enum { BOX_SLOTS = 16384 };
enum slot_state { SLOT_EMPTY, SLOT_FULL, SLOT_READ };

struct box {
    _Atomic uint64_t taken, given_back; // slots, since the start
    _Atomic bool has_overflowed;
    struct note_slot {
        _Atomic uint64_t state;
        struct note note;
    } slots[BOX_SLOTS];
};

static struct box *own_box;
static pid_t owner;
static struct map boxes; // by world rank; MAP_FAILED for one that has none here

static struct run_path box_path(int rank)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return run_path(process.options.out_dir, RECORD_FOLDER "/window-notes-%s-%d", host, rank);
}

static struct box *map_box(int descriptor)
{
    struct stat status;
    if (descriptor < 0)
        return MAP_FAILED;
    struct box *box = MAP_FAILED;
    if (fstat(descriptor, &status) == 0 && status.st_size == sizeof *box)
        box = mmap(NULL, sizeof *box, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return box;
}

void notes_open(void)
{
    if (owner || mpi.world.is_spawned || !process.options.out_dir)
        return;
    owner = getpid();
    struct run_path path = box_path(mpi.world.rank);
    run_file_remove(path);
    int descriptor = run_file_open(path, O_RDWR | O_CREAT | O_EXCL);
    // With its blocks allocated, a full disk cannot fault a store.
    if (descriptor >= 0 && posix_fallocate(descriptor, 0, sizeof *own_box) != 0)
        run_file_remove(path);
    struct box *box = map_box(descriptor);
    if (box == MAP_FAILED)
        run_file_remove(path);
    else
        own_box = box;
}

void notes_close(void)
{
    if (!own_box || owner != getpid())
        return;
    run_file_remove(box_path(mpi.world.rank));
}

static struct box *box_of(int rank)
{
    if (!own_box || rank < 0)
        return NULL;
    struct box *box = map_get_pointer(&boxes, rank);
    if (!box) {
        box = map_box(run_file_open(box_path(rank), O_RDWR));
        map_put(&boxes, rank, (uint64_t)box);
    }
    return box == MAP_FAILED ? NULL : box;
}

bool notes_reach(int rank)
{
    return box_of(rank) != NULL;
}

bool notes_post(int rank, const struct note *note)
{
    struct box *box = box_of(rank);
    if (!box)
        return false;
    uint64_t number = box->taken;
    do {
        if ((int64_t)(number - box->given_back) >= BOX_SLOTS) {
            box->has_overflowed = true;
            return false;
        }
    } while (!atomic_compare_exchange_weak(&box->taken, &number, number + 1));
    struct note_slot *slot = &box->slots[number % BOX_SLOTS];
    slot->note = *note;
    slot->state = SLOT_FULL;
    return true;
}

bool notes_read(void (*read)(const struct note *note))
{
    struct box *box = own_box;
    if (!box)
        return true;
    // A slot that is still being written must not hold up those after it.
    for (uint64_t number = box->given_back, end = box->taken; number != end; number++) {
        struct note_slot *slot = &box->slots[number % BOX_SLOTS];
        if (slot->state == SLOT_FULL) {
            read(&slot->note);
            slot->state = SLOT_READ;
        }
        if (slot->state == SLOT_READ && number == box->given_back) {
            slot->state = SLOT_EMPTY;
            box->given_back = number + 1;
        }
    }
    return !(box->has_overflowed && atomic_exchange(&box->has_overflowed, false));
}
