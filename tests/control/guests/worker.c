// Every rank calls step() 1000 times and sends one message. Then rank 1 ends as its argument says, while the others
// wait for it in MPI_Recv.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void step(void) {}

static void persist(int number) { (void)number; }

int main(int argc, char **argv)
{
    int rank, size, token = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (!strcmp(argv[1], "persist")) signal(SIGTERM, persist);
    for (int i = 0; i < 1000; i++) step();
    MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % size, 0, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank != 1) MPI_Recv(&token, 1, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!strcmp(argv[1], "abort")) MPI_Abort(MPI_COMM_WORLD, 3);
    if (!strcmp(argv[1], "crash")) *(volatile int *)8 = 1;
    if (!strcmp(argv[1], "exit")) exit(5);
    fclose(fopen("ready", "w"));
    for (;;) pause();
}
