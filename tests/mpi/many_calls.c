// Makes ten million MPI calls that create and end handles, and prints by how many KiB the process grew meanwhile.
#include <mpi.h>
#include <stdio.h>
#include <sys/resource.h>

static long peak_after(int rounds)
{
    static int out[2], in[2];
    for (int round = 0; round < rounds; round++) {
        MPI_Request requests[4];
        for (int i = 0; i < 2; i++)
            MPI_Irecv(&in[i], 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[i]);
        for (int i = 0; i < 2; i++)
            MPI_Isend(&out[i], 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[2 + i]);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
        MPI_Group group;
        MPI_Comm_group(MPI_COMM_SELF, &group);
        MPI_Group_free(&group);
        MPI_Allreduce(out, in, 2, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    long before = peak_after(25000);
    printf("%ld\n", peak_after(1250000) - before);
    MPI_Finalize();
    return 0;
}
