// build: mpicc -O1 -g
// run: -np 2
// Mistakes that only two ranks together can see, and that the job survives.
// EXPECT: 'send_ints' in related('peer')
// EXPECT: {r['rank'] for f in json['findings'] for r in f['related'] if 'MPI_Send' in str(r['stack'][0])} == {0}
// EXPECT: sorted(f['severity'] for f in json['findings'] if f['kind'] == 'MpiTypeMismatch')[-2:] == ['error', 'warning']
// EXPECT: sorted(f['severity'] for f in json['findings'] if f['kind'] == 'MpiBufferOverlap') == ['error', 'warning']
#include <mpi.h>
#include <stddef.h>

static int rank, ints[8], exposed[16];
static unsigned sizes[2];
static float floats[8];

__attribute__((noipa)) static void send_ints(int count)
{
    MPI_Send(ints, count, MPI_INT, 1, 0, MPI_COMM_WORLD);
}

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second)
{
    MPI_Datatype pair;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4}, (MPI_Datatype[]){first, second}, &pair);
    MPI_Type_commit(&pair);
    return pair;
}

static void messages(void)
{
    MPI_Datatype pair = rank ? pair_of(MPI_INT, MPI_FLOAT) : pair_of(MPI_FLOAT, MPI_INT);
    MPI_Request request;
    if (rank == 0) {
        for (int i = 0; i < 3; i++)
            send_ints(2);
        MPI_Send(ints, 2, pair, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Irecv(floats, 4, MPI_FLOAT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request); // BUG: MpiTypeMismatch on 1
        MPI_Recv(ints, 4, MPI_INT32_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Recv(sizes, 2, MPI_UNSIGNED, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // BUG: MpiTypeMismatch on 1
        MPI_Recv(ints, 2, pair, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);          // BUG: MpiTypeMismatch on 1
    }
    MPI_Type_free(&pair);
}

// The first reply follows its request, and the second does not wait for it.
static void replies(void)
{
    MPI_Request reply;
    if (rank == 0) {
        MPI_Recv(ints, 1, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(ints, 1, MPI_INT, 1, 2, MPI_COMM_WORLD);
        MPI_Send(ints, 1, MPI_INT, 1, 2, MPI_COMM_WORLD);
        MPI_Recv(ints, 1, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return;
    }
    MPI_Irecv(ints, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, &reply);
    MPI_Send(ints, 1, MPI_INT, 0, 1, MPI_COMM_WORLD); // BUG: MpiBufferOverlap on 1
    MPI_Wait(&reply, MPI_STATUS_IGNORE);
    MPI_Irecv(ints, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, &reply);
    MPI_Send(ints, 1, MPI_INT, 0, 1, MPI_COMM_WORLD); // BUG: MpiBufferOverlap on 1
    MPI_Wait(&reply, MPI_STATUS_IGNORE);
}

// Three receives of three kinds await the first three messages, and the fourth has none.
static void ready_sends(void)
{
    MPI_Comm all = MPI_COMM_WORLD;
    MPI_Request requests[3];
    if (rank == 1) {
        MPI_Irecv(&ints[0], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, all, &requests[0]);
        MPI_Irecv(&ints[1], 1, MPI_INT, 0, 3, all, &requests[1]);
        MPI_Recv_init(&ints[2], 1, MPI_INT, 0, 3, all, &requests[2]);
        MPI_Start(&requests[2]);
    }
    MPI_Barrier(all);
    for (int i = 0; rank == 0 && i < 3; i++)
        MPI_Rsend(ints, 1, MPI_INT, 1, 3, all);
    if (rank == 1) {
        MPI_Waitall(3, requests, (MPI_Status[3]){0});
        MPI_Request_free(&requests[2]);
    }
    MPI_Barrier(all);
    if (rank == 0)
        MPI_Rsend(ints, 1, MPI_INT, 1, 3, all); // BUG: MpiUnmatchedMessage on 0
    MPI_Barrier(all);
    if (rank == 1)
        MPI_Recv(ints, 1, MPI_INT, 0, 3, all, MPI_STATUS_IGNORE);
}

static void collectives(void)
{
    MPI_Comm all = MPI_COMM_WORLD;
    MPI_Datatype type = rank ? MPI_FLOAT : MPI_INT;
    void *data = rank ? (void *)floats : ints + 4;
    int ones[2] = {1, 1}, places[2] = {0, 1};
    MPI_Allreduce(ints, ints + 1, 1, MPI_INT, rank ? MPI_MAX : MPI_SUM, all); // BUG: MpiCollectiveMismatch on 0,1
    MPI_Bcast(data, 2, type, 0, all);                                         // BUG: MpiCollectiveMismatch on 0,1
    MPI_Gatherv(data, 1, type, ints, ones, places, MPI_INT, 0, all);          // BUG: MpiCollectiveMismatch on 0
    MPI_Allgather(floats, 1, MPI_FLOAT, ints, 1, MPI_INT, all);               // BUG: MpiCollectiveMismatch on 0,1

    void *input = rank ? MPI_IN_PLACE : ints;
    MPI_Scan(input, ints + 1, 1, MPI_INT, MPI_SUM, all);
    MPI_Allreduce(input, ints + 1, 1, MPI_INT, MPI_SUM, all); // BUG: MpiCollectiveMismatch on 0,1
}

__attribute__((noipa)) static MPI_Win make_window(int *memory, int count)
{
    MPI_Win window;
    MPI_Win_create(memory, count * (MPI_Aint)sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    return window;
}

__attribute__((noipa)) static MPI_Win window_of_a_local(void)
{
    int local[2000] = {0};
    return make_window(local, 4);
}

static void windows(void)
{
    MPI_Win window = make_window(exposed, 16);
    MPI_Win_fence(0, window);
    if (rank == 1)
        MPI_Put(ints, 2, MPI_INT, 0, 8, 2, MPI_FLOAT, window); // BUG: MpiTypeMismatch on 1
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    window = window_of_a_local();
    MPI_Win_free(&window); // BUG: MpiPendingAccess on 0,1
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    messages();
    replies();
    ready_sends();
    collectives();
    windows();
    MPI_Comm own;
    MPI_Comm_dup(MPI_COMM_WORLD, &own);
    if (rank == 0) {
        MPI_Send(ints, 1, MPI_INT, 1, 7, own); // BUG: MpiUnmatchedMessage on 0
        MPI_Bcast(ints, 1, MPI_INT, 0, own);   // BUG: MpiCollectiveMismatch on 0
    }
    MPI_Comm_free(&own);
    MPI_Message taken;
    if (rank == 0)
        MPI_Send(ints, 1, MPI_INT, 1, 8, MPI_COMM_WORLD); // BUG: MpiUnmatchedMessage on 0
    else
        MPI_Mprobe(0, 8, MPI_COMM_WORLD, &taken, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
