// The `path` key of MPI_Comm_spawn. The runtime puts mpigrind in place of each command, and a launcher that looked for
// mpigrind in that path would never find it. So the key moves from the info object to mpigrind's first argument.
#include "mpi-wrappers/wrappers.h"

enum { LONGEST_PATH = 4096 };

struct moved_path {
    MPI_Info info;           // without the key
    char word[LONGEST_PATH]; // empty if there was no key
};

static int info_position(const struct mpi_call *call)
{
    return call->function->position[ARG_ROOT] - 1;
}

static int64_t command_count(const struct mpi_call *call)
{
    return call_has(call, ARG_LENGTH) ? call_argument(call, ARG_LENGTH) : 1;
}

static void move_path(struct moved_path *moved, MPI_Info *info, char **argv)
{
    size_t length = 0;
    int has_path = 0;
    while (argv[0][length])
        length++;
    char *value = moved->word + length + 1;
    if (*info == MPI_INFO_NULL ||
        PMPI_Info_get(*info, "path", (int)(LONGEST_PATH - length - 2), value, &has_path) != MPI_SUCCESS || !has_path ||
        PMPI_Info_dup(*info, &moved->info) != MPI_SUCCESS)
        return;
    PMPI_Info_delete(moved->info, "path");
    for (size_t i = 0; i < length; i++)
        moved->word[i] = argv[0][i];
    moved->word[length] = '=';
    argv[0] = moved->word;
    *info = moved->info;
}

void spawn_move_paths(struct scope *scope)
{
    struct mpi_call *call = &scope->call;
    int64_t count = command_count(call), *argument = &call->arguments[info_position(call)];
    bool is_multiple = call_has(call, ARG_LENGTH);
    if (is_multiple && !*argument)
        return;
    scope->moved_paths = scratch_allocate(count, sizeof(struct moved_path) + sizeof(MPI_Info));
    MPI_Info *infos = (MPI_Info *)(scope->moved_paths + count);
    void *argvs = call_pointer(call, ARG_ARGV);
    for (int64_t i = 0; i < count; i++) {
        infos[i] = is_multiple ? ((const MPI_Info *)(intptr_t)*argument)[i] : HANDLE_FROM(MPI_Info, *argument);
        move_path(&scope->moved_paths[i], &infos[i], is_multiple ? ((char ***)argvs)[i] : argvs);
    }
    *argument = is_multiple ? (intptr_t)infos : HANDLE_VALUE(infos[0]);
}

void spawn_free_paths(struct scope *scope)
{
    for (int64_t i = 0; i < command_count(&scope->call); i++)
        if (scope->moved_paths[i].word[0])
            PMPI_Info_free(&scope->moved_paths[i].info);
    scratch_free(scope->moved_paths);
}
