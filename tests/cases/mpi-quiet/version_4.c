// build: mpicc -O1 -g
// run: -np 2
// What MPI 4 added, where the library has it: sessions, large counts, partitions and persistent collectives.
#include "arrivals.h"

enum { ROOM = 1024 };

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
static void in_a_session(int rank, int *in, int *out)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Request request;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Isendrecv(out, 3, MPI_INT, 1 - rank, 0, in, 3, MPI_INT, 1 - rank, 0, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert(ARRIVED(in, ROOM) == 3 * sizeof(int));
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

// A partition may be written until it is ready, and read once it has arrived.
static void partitions(int rank, int *in)
{
    MPI_Request request;
    if (rank == 0) MPI_Psend_init(in, 4, 2, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    else MPI_Precv_init(in, 4, 2, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    for (int part = 0; part < 4; part++) {
        if (rank == 0) {
            in[2 * part] = in[2 * part + 1] = part;
            MPI_Pready(part, request);
        } else {
            for (int has_arrived = 0; !has_arrived;) MPI_Parrived(request, part, &has_arrived);
            assert(in[2 * part + 1] == part);
        }
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    assert(ARRIVED(in, ROOM) == 8 * sizeof(int));
}
#elif defined(OPEN_MPI)
#include <mpi-ext.h>
#define MPI_Alltoall_init MPIX_Alltoall_init
#endif

int main(int argc, char **argv)
{
    int rank, *in = fresh(ROOM), *out = filled(ROOM);
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    MPI_Alltoall_init(out, 2, MPI_INT, in, 2, MPI_INT, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        assert(ARRIVED(in, ROOM) == 4 * sizeof(int));
    }
    MPI_Request_free(&request);

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    in_a_session(rank, in, out);
    partitions(rank, in);
#endif
#if MPI_VERSION >= 4
    MPI_Datatype block;
    MPI_Type_create_subarray_c(2, (MPI_Count[]){4, 4}, (MPI_Count[]){2, 3}, (MPI_Count[]){1, 1}, MPI_ORDER_C, MPI_INT, &block);
    MPI_Type_commit(&block);
    MPI_Count counts[] = {1, 1};
    MPI_Aint places[] = {2, 0};
    MPI_Iallgatherv_c(out, 6, MPI_INT, in, counts, places, block, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert(ARRIVED(in, ROOM) == 12 * sizeof(int));
    MPI_Type_free(&block);
#endif

    free(in);
    free(out);
    if (rank == 0) puts("ok");
    MPI_Finalize();
    return 0;
}
