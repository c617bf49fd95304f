// Parallel file systems are slow at metadata, so the ranks of a host take turns to poll the doorbell and share
// the answer in memory. The memory is a System V segment that is removed as soon as it is made: Linux still lets the
// others attach, and frees it with the last of them, however they end. A rank that cannot attach polls alone.
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/containers/map.h"
#include "common/live.h"
#include "runtime/control/internal.h"
#include "runtime/core/process.h"
#include "runtime/findings/sink.h"

struct watch {
    uint64_t run; // a hash of the published file's path, since ids are reused
    _Atomic uint64_t polled_ms;
    _Atomic uint64_t rings;
};

static struct watch alone;
static struct watch *_Atomic watch = &alone;
static char *doorbell;

static struct watch *attach(int id)
{
    struct shmid_ds status;
    if (shmctl(id, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof(struct watch) ||
        status.shm_perm.cuid != geteuid())
        return NULL;
    void *memory = shmat(id, NULL, 0);
    return memory == (void *)-1 ? NULL : memory;
}

// The first rank of a host publishes its segment's id as a symbolic link, which appears whole or not at all and takes
// no descriptor from under the guest.
static bool publish(const char *path, int id)
{
    char text[16];
    snprintf(text, sizeof text, "%d", id);
    return !symlink(text, path);
}

static struct watch *offer(const char *path, uint64_t run)
{
    int id = shmget(IPC_PRIVATE, sizeof(struct watch), 0600);
    struct watch *own = attach(id);
    shmctl(id, IPC_RMID, NULL);
    if (!own)
        return NULL;
    own->run = run;
    if (publish(path, id))
        return own;
    shmdt(own);
    return NULL;
}

static struct watch *join(const char *path, uint64_t run)
{
    char text[16] = "";
    struct watch *shared = readlink(path, text, sizeof text - 1) > 0 ? attach((int)strtol(text, NULL, 10)) : NULL;
    if (!shared || shared->run == run)
        return shared;
    shmdt(shared);
    return NULL;
}

// A segment goes when the last process that has it ends or execs, so later ones make the next.
void doorbell_share(void)
{
    enum { MOST_SEGMENTS = 16 };
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    for (int number = 0; number < MOST_SEGMENTS && watch == &alone; number++) {
        char *path = xasprintf("%s/" RECORD_FOLDER "/watch-%s-%d", process.options.out_dir, host, number);
        uint64_t run = hash_bytes(path, strlen(path));
        struct watch *shared = NULL;
        if ((shared = join(path, run)) || (shared = offer(path, run)) || (shared = join(path, run)))
            watch = shared;
        free(path);
    }
}

// It takes no descriptor from under the guest, and the flag gets past an NFS client's cache.
static uint64_t count_rings(void)
{
    struct statx status;
    return statx(AT_FDCWD, doorbell, AT_STATX_FORCE_SYNC, STATX_SIZE, &status) ? 0 : status.stx_size;
}

uint64_t doorbell_start(void)
{
    if (doorbell)
        return count_rings();
    doorbell = xasprintf("%s" LIVE_DOORBELL, process.options.out_dir);
    return mknod(doorbell, S_IFREG | 0600, 0) ? count_rings() : 0;
}

uint64_t doorbell_rings(void)
{
    struct watch *own = watch;
    uint64_t now = monotonic_ms();
    uint64_t polled = own->polled_ms;
    if (now >= polled + DOORBELL_POLL_MS && atomic_compare_exchange_strong(&own->polled_ms, &polled, now))
        own->rings = count_rings();
    return own->rings;
}

void doorbell_ring(void)
{
    int descriptor = open(doorbell, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor < 0)
        return;
    write_quietly(descriptor, "", 1);
    close(descriptor);
}
