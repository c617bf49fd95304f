// Names, makes and removes the spare directory.
#include "common/run_directory/spare.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/compare.h"
#include "common/host.h"

char *spare_choose(void)
{
    const char *parent = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
    return xasprintf("%s/mpigrind.%d.%lx@%s", parent, getpid(), epoch_ns(), host_name().text);
}

bool spare_is_local(const char *spare)
{
    const char *at = strchr(spare, '@');
    return at && equal(at + 1, host_name().text);
}

char *spare_make(const char *spare, long job)
{
    // The run directory may have been in a private place, and this one is not.
    mkdir(spare, S_IRWXU);
    if (job)
        run_folder_make(job_path(spare, job));
    char *directory = xstrdup(job ? job_path(spare, job).text : spare);
    if (run_folder_make(records_folder(directory)) || errno == EEXIST)
        return directory;
    free(directory);
    return NULL;
}

bool spare_is_used(const char *spare)
{
    return run_directory_is_ours(spare);
}

void spare_remove(const char *spare)
{
    if (!spare_is_used(spare))
        return;
    name_list names = run_folder_list(run_path(spare, "."));
    for (size_t i = 0; i < names.count; i++)
        run_folder_destroy(run_path(spare, "%s", names.items[i]));
    name_list_free(&names);
    rmdir(spare);
}
