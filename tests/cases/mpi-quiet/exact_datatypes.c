// build: mpicc -O1 -g
// run: -np 1
// Seeded random datatypes from every constructor, nested, receive messages that may fill only a part of them.
#include "arrivals.h"

enum { ROOM = 1 << 15,
       MIDDLE = ROOM / 2,
       ROUNDS = 300 };

static unsigned seed = 1;

static int pick(int low, int high)
{
    return low + rand_r(&seed) % (high - low + 1);
}

static MPI_Aint extent_of(MPI_Datatype type)
{
    MPI_Aint low, extent;
    MPI_Type_get_true_extent(type, &low, &extent);
    MPI_Aint true_extent = extent;
    MPI_Type_get_extent(type, &low, &extent);
    return extent > true_extent ? extent : true_extent;
}

// No type covers a byte twice, which a receive forbids.
static MPI_Datatype random_type(int depth)
{
    MPI_Datatype basic[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_SHORT_INT, MPI_DOUBLE_INT}, type;
    if (!depth) {
        MPI_Type_dup(basic[pick(0, 5)], &type);
        return type;
    }
    MPI_Datatype inner = random_type(depth - 1);
    MPI_Aint step = extent_of(inner);
    int count = pick(1, 3), length = pick(1, 2), order = pick(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    int lengths[] = {pick(1, 2), pick(0, 2), 1}, places[] = {3, 0, pick(5, 6)};
    MPI_Aint offsets[] = {3 * step, 0, 5 * step + 8};
    switch (pick(0, 10)) {
    case 0: MPI_Type_contiguous(count, inner, &type); break;
    case 1: MPI_Type_vector(count, length, pick(0, 1) ? pick(2, 3) : -3, inner, &type); break;
    case 2: MPI_Type_create_hvector(count, length, 2 * step + 8, inner, &type); break;
    case 3: MPI_Type_indexed(count, lengths, places, inner, &type); break;
    case 4: MPI_Type_create_hindexed(count, lengths, offsets, inner, &type); break;
    case 5: MPI_Type_create_indexed_block(count, length, places, inner, &type); break;
    case 6: MPI_Type_create_hindexed_block(count, length, offsets, inner, &type); break;
    case 7: MPI_Type_create_struct(3, lengths, (MPI_Aint[]){-16, 64 * step, -8}, (MPI_Datatype[]){MPI_INT, inner, MPI_CHAR}, &type); break;
    case 8: MPI_Type_create_subarray(2, (int[]){3, 4}, (int[]){length, count}, (int[]){pick(0, 1), pick(0, 1)}, order, inner, &type); break;
    case 9: {
        int ways[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC}, blocks[] = {MPI_DISTRIBUTE_DFLT_DARG, length};
        MPI_Type_create_darray(6, pick(0, 5), 2, (int[]){pick(3, 5), pick(6, 9)}, ways, blocks, (int[]){2, 3}, order, inner, &type);
        break;
    }
    default: {
        MPI_Aint low, extent;
        MPI_Type_get_extent(inner, &low, &extent);
        MPI_Type_create_resized(inner, low, step + 8, &type);
    }
    }
    MPI_Type_free(&inner);
    return type;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    char *in = fresh(ROOM), *out = filled(ROOM);
    int tried = 0;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Datatype type = random_type(pick(1, 3));
        MPI_Type_commit(&type);
        MPI_Aint low, extent;
        int size, room = pick(1, 3), sent = pick(1, room);
        MPI_Type_get_true_extent(type, &low, &extent);
        MPI_Type_size(type, &size);
        if (size && labs(low) + room * extent_of(type) < MIDDLE) {
            MPI_Request request;
            MPI_Irecv(in + MIDDLE, room, type, 0, 0, MPI_COMM_SELF, &request);
            MPI_Send(out + MIDDLE, sent, type, 0, 0, MPI_COMM_SELF);
            MPI_Type_free(&type);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            assert(ARRIVED(in, ROOM) == (size_t)sent * size);
            tried++;
        } else {
            MPI_Type_free(&type);
        }
    }
    assert(tried > ROUNDS / 2);

    // A message may end inside an element, and a type may come from decoding another.
    MPI_Datatype column, pair, decoded;
    MPI_Request request;
    int count;
    MPI_Type_vector(5, 1, 3, MPI_INT, &column);
    MPI_Type_contiguous(2, column, &pair);
    MPI_Type_free(&column);
    MPI_Type_get_contents(pair, 1, 0, 1, &count, NULL, &decoded);
    MPI_Type_commit(&decoded);
    MPI_Irecv(in, 2, decoded, 0, 0, MPI_COMM_SELF, &request);
    MPI_Send(out, 7, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert(ARRIVED(in, ROOM) == 7 * sizeof(int));

    // Nothing arrives for a cancelled receive, and the buffer is free once the status says so.
    int is_done = 0;
    MPI_Irecv(in, 2, decoded, 0, 0, MPI_COMM_SELF, &request);
    MPI_Cancel(&request);
    while (!is_done) MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE);
    assert(ARRIVED(in, ROOM) == 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Type_free(&decoded);
    MPI_Type_free(&pair);
    free(in);
    free(out);
    MPI_Finalize();
    printf("%d types\n", tried);
    return 0;
}
