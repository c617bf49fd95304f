// Spawns NAME from the folder FOLDER, by each of the two calls. A child overruns a block.
// Usage: spawn_by_path FOLDER NAME
#include <mpi.h>
#include <stdlib.h>

static volatile size_t size = 8;

int main(int argc, char **argv)
{
    MPI_Comm other;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&other);
    if (other != MPI_COMM_NULL) {
        volatile char *block = malloc(size);
        block[size] = 1;
        free((void *)block);
    } else {
        int one = 1;
        MPI_Info info;
        MPI_Info_create(&info);
        MPI_Info_set(info, "path", argv[1]);
        MPI_Comm_spawn(argv[2], MPI_ARGV_NULL, 1, info, 0, MPI_COMM_SELF, &other, MPI_ERRCODES_IGNORE);
        MPI_Comm_disconnect(&other);
        MPI_Comm_spawn_multiple(1, &argv[2], MPI_ARGVS_NULL, &one, &info, 0, MPI_COMM_SELF, &other,
                                MPI_ERRCODES_IGNORE);
        MPI_Info_free(&info);
    }
    MPI_Comm_disconnect(&other);
    MPI_Finalize();
    return 0;
}
