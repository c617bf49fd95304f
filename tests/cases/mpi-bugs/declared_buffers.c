// build: mpicc -O0 -g
// run: -np 1
// Buffers that do not fit the size or the type of their variables, among some that only seem not to.
// EXPECT: sorted(f['variable'] for f in json['findings'] if 'Buffer' in f['kind']) == ['cells', 'counts', 'halo', 'limits', 'pair', 'row', 'row', 'row', 'shares', 'small', 'spare', 'status', 'steps']
// EXPECT: [f['variable'] for f in json['findings'] if f['severity'] == 'warning'] == ['steps']
#include <complex.h>
#include <mpi.h>

static double limits[4], work[16];
static double complex wave[2];

static void share_indexes(int *indexes)
{
    MPI_Bcast(indexes, 6, MPI_INT, 0, MPI_COMM_SELF);
}

static MPI_Datatype committed(MPI_Datatype *type)
{
    MPI_Type_commit(type);
    return *type;
}

static void displaced_types(void)
{
    static int row[8], one;
    static struct {
        int key, value;
    } pair;
    MPI_Datatype types[5];
    MPI_Type_vector(3, 1, -2, MPI_INT, &types[0]);
    MPI_Bcast(&row[4], 1, committed(&types[0]), 0, MPI_COMM_SELF);
    MPI_Bcast(&row[3], 1, types[0], 0, MPI_COMM_SELF); // BUG: MpiBufferOverrun
    MPI_Type_indexed(2, (int[]){1, 2}, (int[]){0, 7}, MPI_INT, &types[1]);
    MPI_Bcast(row, 1, committed(&types[1]), 0, MPI_COMM_SELF); // BUG: MpiBufferOverrun
    MPI_Type_create_hvector(3, 1, 16, MPI_INT, &types[2]);
    MPI_Bcast(row, 1, committed(&types[2]), 0, MPI_COMM_SELF); // BUG: MpiBufferOverrun
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4}, (MPI_Datatype[]){MPI_INT, MPI_INT}, &types[3]);
    MPI_Bcast(&pair, 2, committed(&types[3]), 0, MPI_COMM_SELF); // BUG: MpiBufferOverrun
    MPI_Type_create_resized(MPI_INT, 0, (MPI_Aint)&one - (MPI_Aint)&pair, &types[4]);
    MPI_Bcast(&pair, 2, committed(&types[4]), 0, MPI_COMM_SELF);
    for (int i = 0; i < 5; i++)
        MPI_Type_free(&types[i]);
}

static void plain_memory(void)
{
    static char small[8], spare[64];
    static MPI_Status status;
    static int places[2];
    int position = 4, size;
    void *detached;
    MPI_Datatype type;
    MPI_Pack(places, 2, MPI_INT, small, 100, &position, MPI_COMM_SELF); // BUG: MpiBufferOverrun
    MPI_Buffer_attach(spare, MPI_BSEND_OVERHEAD + 100);                 // BUG: MpiBufferOverrun
    MPI_Buffer_detach(&detached, &size);
    MPI_Type_create_indexed_block(3, 1, places, MPI_INT, &type); // BUG: MpiInvalidArgument
    MPI_Type_free(&type);
    MPI_Waitall(2, (MPI_Request[]){MPI_REQUEST_NULL, MPI_REQUEST_NULL}, &status); // BUG: MpiBufferOverrun
}

static void variable_lengths(int size)
{
    int counts[size];
    double shares[size];
    MPI_Bcast(counts, size, MPI_INT, 0, MPI_COMM_SELF);
    MPI_Bcast(counts, size + 1, MPI_INT, 0, MPI_COMM_SELF); // BUG: MpiBufferOverrun
    MPI_Bcast(shares, size, MPI_FLOAT, 0, MPI_COMM_SELF);   // BUG: MpiBufferType
}

int main(int argc, char **argv)
{
    int halo[8] = {0}, sent[8] = {0}, steps = 0;
    long cells = 0;
    unsigned seed = 0;
    MPI_Aint at[2];
    MPI_Datatype both;
    MPI_Init(&argc, &argv);
    MPI_Sendrecv(sent, 8, MPI_INT, 0, 0, halo, 9, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE); // BUG: MpiBufferOverrun
    MPI_Bcast(limits, 4, MPI_FLOAT, 0, MPI_COMM_SELF);                                              // BUG: MpiBufferType
    MPI_Bcast(&cells, 1, MPI_INT, 0, MPI_COMM_SELF);                                                // BUG: MpiBufferType
    MPI_Bcast(&steps, 1, MPI_UNSIGNED, 0, MPI_COMM_SELF);                                           // BUG: MpiBufferType

    MPI_Bcast(&seed, 1, MPI_UINT32_T, 0, MPI_COMM_SELF);
    MPI_Bcast(&cells, 2, MPI_UNSIGNED, 0, MPI_COMM_SELF);
    MPI_Bcast(wave, 4, MPI_DOUBLE, 0, MPI_COMM_SELF);
    MPI_Bcast(limits, sizeof limits, MPI_CHAR, 0, MPI_COMM_SELF);
    share_indexes((int *)&work[4]);
    MPI_Get_address(&steps, &at[0]);
    MPI_Get_address(halo, &at[1]);
    MPI_Type_create_hindexed(2, (int[]){1, 8}, (MPI_Aint[]){0, at[1] - at[0]}, MPI_INT, &both);
    MPI_Type_commit(&both);
    MPI_Bcast(&steps, 1, both, 0, MPI_COMM_SELF);
    MPI_Type_free(&both);
    displaced_types();
    plain_memory();
    variable_lengths(3);
    MPI_Finalize();
    return 0;
}
