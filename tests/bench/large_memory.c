// usage: large_memory untouched|realloc|alloc_mem|malloc|recv|irecv COUNT BYTES. Prints the peak memory of the last
// rank in MiB, and the seconds that the work took.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static char **blocks;

static void transfer(int rank, size_t size, int is_blocking)
{
    int count = (int)(size / sizeof(double));
    double *values = rank ? malloc(size) : calloc(size, 1);
    MPI_Request request;
    if (!rank) {
        MPI_Send(values, count, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    } else if (is_blocking) {
        MPI_Recv(values, count, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Irecv(values, count, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    free(values);
}

static void allocate(const char *how, size_t count, size_t size)
{
    int is_mpis = !strcmp(how, "alloc_mem");
    blocks = calloc(count, sizeof *blocks);
    for (size_t i = 0; i < count; i++) {
        if (is_mpis)
            MPI_Alloc_mem((MPI_Aint)size, MPI_INFO_NULL, &blocks[i]);
        else if (!(blocks[i] = malloc(size)))
            abort();
        *blocks[i] = 1;
        if (!strcmp(how, "realloc") && !(blocks[i] = realloc(blocks[i], 2 * size)))
            abort();
    }
    // Untouched blocks stay for the leak search.
    for (size_t i = 0; i < count && strcmp(how, "untouched") != 0; i++) {
        if (is_mpis)
            MPI_Free_mem(blocks[i]);
        else
            free(blocks[i]);
    }
}

int main(int word_count, char **words)
{
    int rank, ranks;
    if (word_count != 4)
        return 2;
    MPI_Init(&word_count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double started = MPI_Wtime();
    if (strstr(words[1], "recv"))
        transfer(rank, strtoul(words[3], NULL, 0), !strcmp(words[1], "recv"));
    else
        allocate(words[1], strtoul(words[2], NULL, 0), strtoul(words[3], NULL, 0));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (rank == ranks - 1)
        printf("%ld %.2f\n", usage.ru_maxrss / 1024, MPI_Wtime() - started);
    MPI_Finalize();
    return 0;
}
