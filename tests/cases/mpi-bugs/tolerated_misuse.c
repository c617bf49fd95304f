// build: mpicc -O1 -g -pthread
// run: -np 2 --track-origins=yes
// Mistakes that libraries let through. The undefined values are zero, which is valid wherever they go.
// EXPECT: [f['severity'] for f in json['findings']].count('warning') == 1
// EXPECT: 'undefined_int' in related('origin')
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>

__attribute__((noipa)) static int undefined_int(void)
{
    int *volatile block = malloc(sizeof *block);
    int value = *block;
    free(block);
    return value;
}

__attribute__((noipa)) static int undefined_zero(void)
{
    int bit = undefined_int() & 1;
    __asm__(""
            : "+r"(bit));
    int same = bit;
    __asm__(""
            : "+r"(same));
    return (bit + 1) - (same + 1);
}

static void undefined_arguments(void)
{
    int out = 1, in, zero = undefined_zero();
    MPI_Comm self = MPI_COMM_SELF;
    MPI_Bcast(&out, 1, MPI_INT, zero, self); // BUG: MpiInvalidArgument
    // This tag is passed on the stack.
    MPI_Sendrecv(&out, 1, MPI_INT, 0, 0, &in, 1, MPI_INT, 0, zero, self, MPI_STATUS_IGNORE); // BUG: MpiInvalidArgument

    MPI_Datatype type;
    MPI_Type_indexed(2, (int[]){1, 1}, (int[]){2, zero}, MPI_INT, &type); // BUG: MpiInvalidArgument
    MPI_Type_free(&type);
    int *lengths = calloc(1, sizeof *lengths);
    MPI_Type_create_indexed_block(2, 1, lengths, MPI_INT, &type); // BUG: MpiInvalidArgument
    MPI_Type_free(&type);
    free(lengths);
}

static void statuses_and_results(void)
{
    int is_cancelled, count, *volatile freed = malloc(sizeof *freed);
    MPI_Status *status = malloc(sizeof *status);
    MPI_Get_count(status, MPI_INT, &count); // BUG: MpiInvalidArgument
    MPI_Status_set_cancelled(status, 0);
    MPI_Test_cancelled(status, &is_cancelled);
    free(status);
    free(freed);
    MPI_Comm_rank(MPI_COMM_WORLD, freed); // BUG: MpiBufferOverrun
}

static void elements_that_overlap(void)
{
    int out[4] = {0}, in[4], position = 0;
    MPI_Datatype pair, shingle;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_create_resized(pair, 0, sizeof(int), &shingle);
    MPI_Type_commit(&shingle);
    MPI_Unpack(out, sizeof out, &position, in, 1, shingle, MPI_COMM_SELF);
    position = 0;
    MPI_Unpack(out, sizeof out, &position, in, 2, shingle, MPI_COMM_SELF); // BUG: MpiBufferOverlap
    MPI_Type_free(&shingle);
    MPI_Type_free(&pair);
}

static void freed_receive(void)
{
    static int out, in;
    MPI_Request request;
    MPI_Irecv(&in, 1, MPI_INT, 0, 5, MPI_COMM_SELF, &request);
    MPI_Request_free(&request); // BUG: MpiInvalidArgument
    MPI_Send(&out, 1, MPI_INT, 0, 5, MPI_COMM_SELF);
}

// The outer type keeps the object alive, so the library carries on.
static void freed_datatype(void)
{
    int size;
    MPI_Datatype inner, outer;
    MPI_Type_contiguous(2, MPI_INT, &inner);
    MPI_Type_contiguous(2, inner, &outer);
    MPI_Datatype copy = inner;
    MPI_Type_free(&inner);
    MPI_Type_size(copy, &size); // BUG: MpiInvalidArgument
    MPI_Type_free(&outer);
}

__attribute__((noipa)) static void send_a_local(MPI_Request *request)
{
    int local[64] = {0};
    MPI_Issend(local, 1, MPI_INT, 0, 6, MPI_COMM_SELF, request);
}

static void buffer_out_of_scope(void)
{
    int in;
    MPI_Request requests[2];
    MPI_Irecv(&in, 1, MPI_INT, 0, 6, MPI_COMM_SELF, &requests[0]);
    send_a_local(&requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); // BUG: MpiPendingAccess
}

__attribute__((noipa)) static void expose_a_local(MPI_Win *window)
{
    int local[4] = {0};
    MPI_Win_create(local, sizeof local, 1, MPI_INFO_NULL, MPI_COMM_WORLD, window);
}

// Its frame covers the place where that local variable was.
__attribute__((noipa)) static int free_from_a_larger_frame(MPI_Win *window)
{
    volatile int filler[256];
    filler[0] = 0;
    MPI_Win_free(window); // BUG: MpiPendingAccess
    return filler[0];
}

static void window_out_of_scope(void)
{
    MPI_Win window;
    expose_a_local(&window);
    free_from_a_larger_frame(&window);
}

static void blocks_that_overlap(void)
{
    int out[2] = {0}, in[4];
    MPI_Gatherv(out, 2, MPI_INT, in, (int[]){2, 2}, (int[]){2, 0}, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Gatherv(out, 2, MPI_INT, in, (int[]){2, 2}, (int[]){1, 0}, MPI_INT, 0, MPI_COMM_WORLD); // BUG: MpiBufferOverlap on 0
}

static void freed_window_memory(void)
{
    char *block = calloc(64, 1), *from_mpi;
    MPI_Win windows[2];
    MPI_Alloc_mem(64, MPI_INFO_NULL, &from_mpi);
    MPI_Win_create(block + 16, 16, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &windows[0]);
    MPI_Win_create(from_mpi, 64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &windows[1]);
    free(block);            // BUG: MpiPendingAccess
    MPI_Free_mem(from_mpi); // BUG: MpiPendingAccess
    MPI_Win_free(&windows[0]);
    MPI_Win_free(&windows[1]);
}

static void *on_second_thread(void *answer)
{
    MPI_Is_thread_main(answer);
    MPI_Wtime();
    MPI_Barrier(MPI_COMM_SELF); // BUG: MpiThreadLevel
    return NULL;
}

int main(int argc, char **argv)
{
    int answer;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &answer);
    undefined_arguments();
    statuses_and_results();
    elements_that_overlap();
    freed_receive();
    freed_datatype();
    buffer_out_of_scope();
    window_out_of_scope();
    blocks_that_overlap();
    freed_window_memory();
    pthread_t thread;
    pthread_create(&thread, NULL, on_second_thread, &answer);
    pthread_join(thread, NULL);
    MPI_Finalize();
    return 0;
}
