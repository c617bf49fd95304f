// Parallel file systems are slow at metadata, so the ranks of a host take turns to poll the doorbell and share
// the answer in memory. The memory is a System V segment that is removed as soon as it is made: Linux still lets the
// others attach, and frees it with the last of them, however they end. A rank that cannot attach polls alone.
#include "common/run_directory/doorbell.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/containers/map.h"
#include "common/host.h"
#include "runtime/core/process.h"
#include "runtime/services/doorbell/doorbell.h"

struct watch {
    uint64_t run; // a hash of the run directory's path, since ids are reused
    _Atomic uint64_t polled_ms;
    _Atomic uint64_t rings;
};

static struct watch alone;
static struct watch *_Atomic watch = &alone;
static const struct options *const options = &process.options;

static struct watch *attach(int id)
{
    struct shmid_ds status;
    if (shmctl(id, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof(struct watch) ||
        status.shm_perm.cuid != geteuid())
        return NULL;
    void *memory = shmat(id, NULL, 0);
    return memory == (void *)-1 ? NULL : memory;
}

static uint64_t run_hash(void)
{
    return hash_bytes(options->out_dir, strlen(options->out_dir));
}

static struct watch *offer(int number)
{
    int id = shmget(IPC_PRIVATE, sizeof(struct watch), 0600);
    struct watch *own = attach(id);
    shmctl(id, IPC_RMID, NULL);
    if (!own)
        return NULL;
    own->run = run_hash();
    if (doorbell_publish_segment(options->out_dir, host_name().text, number, id))
        return own;
    shmdt(own);
    return NULL;
}

static struct watch *join(int number)
{
    struct watch *shared = attach(doorbell_find_segment(options->out_dir, host_name().text, number));
    if (!shared || shared->run == run_hash())
        return shared;
    shmdt(shared);
    return NULL;
}

// A segment goes when the last process that has it ends or execs, so later ones make the next.
void doorbell_share(void)
{
    enum { MOST_SEGMENTS = 16 };
    for (int number = 0; number < MOST_SEGMENTS && watch == &alone; number++) {
        struct watch *shared = NULL;
        if ((shared = join(number)) || (shared = offer(number)) || (shared = join(number)))
            watch = shared;
    }
}

uint64_t doorbell_start(void)
{
    doorbell_install(options->out_dir);
    return doorbell_count(options->out_dir);
}

uint64_t doorbell_rings(void)
{
    struct watch *own = watch;
    uint64_t now = monotonic_ms();
    uint64_t polled = own->polled_ms;
    if (now >= polled + DOORBELL_POLL_MS && atomic_compare_exchange_strong(&own->polled_ms, &polled, now))
        own->rings = doorbell_count(options->out_dir);
    return own->rings;
}

void doorbell_ring(void)
{
    doorbell_press(options->out_dir);
}
