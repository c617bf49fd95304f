// build: mpicc -O1 -g
// run: -np 2
// The host sees a GPU's memory as a mapping with no permission, and a GPU-aware MPI takes pointers into it. A buffer
// that only ends in such a page has run into a guard. The receives are cancelled, so no library touches them.
#include <mpi.h>
#include <stddef.h>
#include <sys/mman.h>

enum { SIZE = 1 << 20 };

static void cancel(MPI_Request *request)
{
    MPI_Cancel(request);
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Request request;
    MPI_Init(&argc, &argv);
    char *host = mmap(NULL, 2 * SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *device = host + SIZE;
    mprotect(host, SIZE, PROT_READ | PROT_WRITE);
    MPI_Irecv(device, SIZE, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
    cancel(&request);
    MPI_Irecv(host + 1, SIZE, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request); // BUG: MpiBufferOverrun
    cancel(&request);
    MPI_Finalize();
    return 0;
}
