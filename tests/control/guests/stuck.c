// After 1000 calls of step(), a leak and a bad write, rank 0 sleeps until the FIFO "go" is opened, while the rest spin
// in MPI. Then each calls step() 10 times more.
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile int sink;
static long *held_inside;

void step(void) {}

static void lose_block(void) { ((char *)malloc(3))[3] = 0; }

int main(int argc, char **argv)
{
    int rank, size;
    char name[32];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < 1000; i++) step();
    lose_block();
    held_inside = malloc(24), *held_inside++ = 2; // as new[] does
    // A leak check faults on the page that lies past the end of this file.
    sprintf(name, "ready.%d", rank);
    int file = open(name, O_RDWR | O_CREAT, 0600);
    sink = mmap(NULL, 1 << 17, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) != MAP_FAILED;
    dprintf(file, "%d", getpid());
    if (rank == 0) close(open("go", O_RDONLY));                                        // sleeps
    if (rank > 0) MPI_Recv(NULL, 0, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // waits
    for (int peer = 1; rank == 0 && peer < size; peer++) MPI_Send(NULL, 0, MPI_INT, peer, 7, MPI_COMM_WORLD);
    for (int i = 0; i < 10; i++) step();
    return MPI_Finalize();
}
