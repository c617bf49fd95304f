// build: mpicxx -O1 -g
// run: -np 1
// Bad arguments reach the error handler once each, as they do natively, and it may throw.
// EXPECT: calls('count_error') == [12]
#include <mpi.h>

#include <cassert>
#include <cstdio>

static int errors;
static bool throws;

static void count_error(MPI_Comm *, int *code, ...)
{
    int kind;
    MPI_Error_class(*code, &kind);
    printf("error %d is of class %d\n", ++errors, kind);
    if (throws) throw kind;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(world, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);

    int data[4] = {0}, other[4];
    MPI_Request request;
    MPI_Datatype uncommitted, null_type = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(2, MPI_INT, &uncommitted);
    MPI_Send(data, -1, MPI_INT, 0, 0, world);
    MPI_Send(data, 1, MPI_DATATYPE_NULL, 0, 0, world);
    MPI_Send(data, 1, uncommitted, 0, 0, world);
    MPI_Send(data, 1, MPI_INT, 0, 0, MPI_COMM_NULL);
    MPI_Irecv(data, 1, MPI_INT, 7, 0, world, &request);
    MPI_Bcast(data, 1, MPI_INT, -99, world);
    MPI_Allreduce(data, other, 1, MPI_INT, MPI_OP_NULL, world);
    MPI_Wait(nullptr, MPI_STATUS_IGNORE);
    MPI_Waitall(-1, &request, MPI_STATUSES_IGNORE);
    MPI_Type_free(&null_type);
    MPI_Type_free(&uncommitted);

    // A message that is too long still ends its request.
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Irecv(other, 2, MPI_INT, 0, 0, world, &request);
    MPI_Send(data, 4, MPI_INT, 0, 0, world);
    if (MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS) MPI_Comm_call_errhandler(world, MPI_ERR_TRUNCATE);
    other[0] = 0;

    throws = true;
    try {
        MPI_Send(data, -1, MPI_INT, 0, 0, world);
        assert(false);
    } catch (int kind) {
        assert(kind == MPI_ERR_COUNT);
    }
    throws = false;
    MPI_Finalize();
    return 0;
}
