// build: mpicc -O1 -g
// run: -np 2
// Undefined data is no finding until a rank decides something by it, and then the send is named. A variable that later
// takes its place on the stack has nothing to do with that send.
// EXPECT: all(('send_half' in str(f['related'])) == ('use_received' in str(f['stack'])) for f in json['findings'])
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noipa)) static void send_half(int *data)
{
    data[0] = 1;
    MPI_Send(data, 2, MPI_INT, 1, 0, MPI_COMM_WORLD);
}

__attribute__((noipa)) static int doubled(const int *value)
{
    return 2 * *value;
}

__attribute__((noipa)) static void use_received(void)
{
    int data[2], copy;
    MPI_Recv(data, 2, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    copy = doubled(&data[1]);
    if (data[0] == 1 && doubled(&copy) == 12344) // BUG: UninitCondition on 1
        puts("unlikely");
}

__attribute__((noipa)) static void use_local(void)
{
    int data[2], copy;
    copy = doubled(&data[1]);
    if (doubled(&copy) == 12344) // BUG: UninitCondition on 1
        puts("unlikely");
}

int main(int argc, char **argv)
{
    int rank, *data = malloc(2 * sizeof *data);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        send_half(data);
    } else {
        use_received();
        use_local();
    }
    free(data);
    return MPI_Finalize();
}
