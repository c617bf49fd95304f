// Parallel file systems are slow at metadata, so the ranks of a host take turns to poll the run directory and share
// the answer in memory. The memory is a System V segment that is removed as soon as it is made: Linux still lets the
// others attach, and frees it with the last of them, however they end. A rank that cannot attach polls alone.
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

#include "common/map.h"
#include "common/record.h"
#include "runtime/control/internal.h"
#include "runtime/core/process.h"

struct watch {
    uint64_t run; // a hash of the published file's path, since ids are reused
    _Atomic uint64_t polled_ms;
    atomic_bool has_failure;
};

static struct watch *watch;

static struct watch *attach(int id)
{
    struct shmid_ds status;
    if (shmctl(id, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof *watch || status.shm_perm.cuid != geteuid())
        return NULL;
    void *memory = shmat(id, NULL, 0);
    return memory == (void *)-1 ? NULL : memory;
}

// The first rank of a host publishes its segment's id. By way of link(), the file appears whole or not at all.
static bool publish(const char *path, int id)
{
    char *draft = xasprintf("%s.%d.new", path, getpid());
    FILE *file = fopen(draft, "we");
    bool is_written = file && fwrite(&id, sizeof id, 1, file) == 1;
    bool is_published = file && !fclose(file) && is_written && !link(draft, path);
    unlink(draft);
    free(draft);
    return is_published;
}

static struct watch *offer(const char *path, uint64_t run)
{
    int id = shmget(IPC_PRIVATE, sizeof *watch, 0600);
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
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    int id = -1;
    struct watch *shared = fread(&id, sizeof id, 1, file) == 1 ? attach(id) : NULL;
    fclose(file);
    if (!shared || shared->run == run)
        return shared;
    shmdt(shared);
    return NULL;
}

void host_watch_start(void)
{
    static struct watch alone;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    char *path = xasprintf("%s/" RECORD_FOLDER "/watch-%s", process.options.out_dir, host);
    uint64_t run = hash_bytes(path, strlen(path));
    if (!(watch = join(path, run)) && !(watch = offer(path, run)) && !(watch = join(path, run)))
        watch = &alone;
    free(path);
}

bool host_watch_sees_failure(void)
{
    uint64_t now = control_now_ms();
    uint64_t polled = watch->polled_ms;
    if (!watch->has_failure && now >= polled + FAILURE_POLL_MS &&
        atomic_compare_exchange_strong(&watch->polled_ms, &polled, now) && failure_is_announced())
        watch->has_failure = true;
    return watch->has_failure;
}
