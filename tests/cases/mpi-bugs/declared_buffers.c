// build: mpicc -O0 -g
// run: -np 1
// Buffers that do not fit the size or the type of their variables, among some that only seem not to.
// EXPECT: sorted(f['variable'] for f in json['findings']) == ['cells', 'halo', 'limits']
#include <complex.h>
#include <mpi.h>

static double limits[4], work[16];
static double complex wave[2];

static void share_indexes(int *indexes)
{
    MPI_Bcast(indexes, 6, MPI_INT, 0, MPI_COMM_SELF);
}

int main(int argc, char **argv)
{
    int halo[8] = {0}, sent[8] = {0}, steps = 0;
    long cells = 0;
    MPI_Aint at[2];
    MPI_Datatype both;
    MPI_Init(&argc, &argv);
    MPI_Sendrecv(sent, 8, MPI_INT, 0, 0, halo, 9, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE); // BUG: MpiBufferOverrun
    MPI_Bcast(limits, 4, MPI_FLOAT, 0, MPI_COMM_SELF);                                              // BUG: MpiBufferType
    MPI_Bcast(&cells, 1, MPI_INT, 0, MPI_COMM_SELF);                                                // BUG: MpiBufferType

    MPI_Bcast(wave, 4, MPI_DOUBLE, 0, MPI_COMM_SELF);
    MPI_Bcast(limits, sizeof limits, MPI_CHAR, 0, MPI_COMM_SELF);
    share_indexes((int *)&work[4]);
    MPI_Get_address(&steps, &at[0]);
    MPI_Get_address(halo, &at[1]);
    MPI_Type_create_hindexed(2, (int[]){1, 8}, (MPI_Aint[]){0, at[1] - at[0]}, MPI_INT, &both);
    MPI_Type_commit(&both);
    MPI_Bcast(&steps, 1, both, 0, MPI_COMM_SELF);
    MPI_Type_free(&both);
    MPI_Finalize();
    return 0;
}
