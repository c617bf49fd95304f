// After every rank has exchanged messages with every other, ranks 0 and 1 go on alone while the rest sleep. Prints the
// nanoseconds that those two take for a message and for an MPI_Allreduce, and the KiB that rank 0 gains in meeting all
// the ranks and in the later half of those calls.
// usage: many_ranks SERIES
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROUNDS = 500, NAP_US = 200000 };

static long resident_kib(void)
{
    char line[100] = "", *rest = NULL;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file))
        abort();
    fclose(file);
    strtol(line, &rest, 10);
    return strtol(rest, NULL, 10) * sysconf(_SC_PAGESIZE) / 1024;
}

// Each message has a tag of its own, so that nothing which is kept by envelope can stay small by luck.
static double time_series(MPI_Comm pair, int rank, int series, int is_collective)
{
    double value = 0, start = MPI_Wtime();
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        int tag = series * 2 * ROUNDS + turn;
        if (is_collective)
            MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, pair);
        else if (turn % 2 == rank)
            MPI_Send(&value, 1, MPI_DOUBLE, 1 - rank, tag, pair);
        else
            MPI_Recv(&value, 1, MPI_DOUBLE, 1 - rank, tag, pair, MPI_STATUS_IGNORE);
    }
    return (MPI_Wtime() - start) / (2 * ROUNDS) * 1e9;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, size, value = 0, series_count = (int)strtol(argv[1], NULL, 10);
    long kib_before = resident_kib();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 1; i < size; i++)
        MPI_Sendrecv_replace(&value, 1, MPI_INT, (rank + i) % size, 0, (rank + size - i) % size, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, rank < 2, rank, &pair);
    long kib_for_meeting = resident_kib() - kib_before;
    // Only the last series count, so that a cost which grows with the calls before them shows.
    double best[2] = {1e18, 1e18};
    for (int series = 0; rank < 2 && series < series_count; series++) {
        if (series == series_count / 2)
            kib_before = resident_kib();
        for (int is_collective = 0; is_collective < 2; is_collective++) {
            double ns = time_series(pair, rank, series, is_collective);
            if (series >= series_count - 50 && ns < best[is_collective])
                best[is_collective] = ns;
        }
    }
    if (rank == 0)
        printf("%.0f %.0f %ld %ld\n", best[0], best[1], kib_for_meeting, resident_kib() - kib_before);
    MPI_Request all_done;
    MPI_Ibarrier(MPI_COMM_WORLD, &all_done);
    for (int is_done = 0; !is_done; MPI_Test(&all_done, &is_done, MPI_STATUS_IGNORE))
        usleep(NAP_US);
    MPI_Comm_free(&pair);
    return MPI_Finalize();
}
