// build: mpicc -O1 -g -pthread
// run: -np 2
// Calls that come close to misuse: undefined arguments that MPI ignores, errors that are returned, every legal order
// of epochs, and threads that take turns.
#include <assert.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, data[8], result[8];

__attribute__((noipa)) static int undefined_bit(void)
{
    int *volatile block = malloc(sizeof *block);
    int value = *block;
    free(block);
    return value & 1;
}

static void ignored_arguments(void)
{
    MPI_Comm world = MPI_COMM_WORLD, part, inter;
    int junk = undefined_bit();
    MPI_Send(data, junk, MPI_INT, MPI_PROC_NULL, junk, world);
    MPI_Bcast(data + junk, 0, MPI_INT, 0, world);
    MPI_Allgather(MPI_IN_PLACE, junk, MPI_DATATYPE_NULL, data, 1, MPI_INT, world);
    if (rank == 0) {
        MPI_Gather(MPI_IN_PLACE, junk, MPI_INT, result, 1, MPI_INT, 0, world);
        MPI_Scatter(data, 1, MPI_INT, MPI_IN_PLACE, junk, MPI_INT, 0, world);
        MPI_Reduce(data, result, 1, MPI_INT, MPI_SUM, 0, world);
    } else {
        MPI_Gather(data, 1, MPI_INT, result + junk, junk, MPI_INT, 0, world);
        MPI_Scatter(data + junk, junk, MPI_INT, result, 1, MPI_INT, 0, world);
        MPI_Reduce(data, result + junk, 1, MPI_INT, MPI_SUM, 0, world);
    }
    MPI_Comm_split(world, MPI_UNDEFINED, junk, &part);

    MPI_Intercomm_create(MPI_COMM_SELF, 0, world, 1 - rank, 0, &inter);
    if (rank == 0)
        MPI_Gather(data + junk, junk, MPI_INT, result, 1, MPI_INT, MPI_ROOT, inter);
    else
        MPI_Gather(data, 1, MPI_INT, result + junk, junk, MPI_INT, 0, inter);
    MPI_Comm_free(&inter);

    MPI_Datatype type;
    MPI_Type_indexed(2, (int[]){0, 1}, (int[]){junk, 0}, MPI_INT, &type);
    MPI_Type_free(&type);
}

static void returned_errors(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    assert(MPI_Send(NULL, 1, MPI_INT, 0, 0, comm) != MPI_SUCCESS);
    assert(MPI_Allreduce(data, result, 1, MPI_INT, MPI_OP_NULL, comm) != MPI_SUCCESS);
    fputs("\n", stderr);
    MPI_Comm_free(&comm);
}

static void freed_requests(void)
{
    MPI_Request request;
    MPI_Irecv(result, 1, MPI_INT, 0, 9, MPI_COMM_SELF, &request);
    MPI_Cancel(&request);
    MPI_Request_free(&request);
    MPI_Recv_init(result, 1, MPI_INT, 0, 9, MPI_COMM_SELF, &request);
    MPI_Request_free(&request);
    MPI_Isend(data, 1, MPI_INT, 0, 8, MPI_COMM_SELF, &request);
    MPI_Request_free(&request);
    MPI_Recv(result, 1, MPI_INT, 0, 8, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static void epochs(void)
{
    int *exposed = calloc(8, sizeof *exposed), peer = 1 - rank;
    MPI_Win window;
    MPI_Group world, others;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &peer, &others);
    MPI_Win_create(exposed, 8 * sizeof *exposed, sizeof *exposed, MPI_INFO_NULL, MPI_COMM_WORLD, &window);

    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    MPI_Put(data, 1, MPI_INT, peer, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);

    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
    MPI_Win_unlock(rank, window);
    MPI_Put(data, 1, MPI_INT, peer, 1, 1, MPI_INT, window);
    MPI_Win_flush_all(window);
    MPI_Win_unlock(peer, window);

    MPI_Win_lock_all(0, window);
    MPI_Get_accumulate(NULL, undefined_bit(), MPI_INT, result, 1, MPI_INT, peer, 2, 1, MPI_INT, MPI_NO_OP, window);
    MPI_Win_flush(peer, window);
    MPI_Win_unlock_all(window);
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Win_post(others, 0, window);
    MPI_Win_start(others, 0, window);
    MPI_Put(data, 1, MPI_INT, peer, 3, 1, MPI_INT, window);
    MPI_Win_complete(window);
    for (int is_over = 0; !is_over;)
        MPI_Win_test(window, &is_over);

    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    MPI_Win_free(&window);
    free(exposed);

    exposed = calloc(8, sizeof *exposed);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_attach(window, exposed, 8 * sizeof *exposed);
    MPI_Win_detach(window, exposed);
    free(exposed);
    MPI_Win_free(&window);
    MPI_Group_free(&others);
    MPI_Group_free(&world);
}

static int on_delete(MPI_Datatype type, int key, void *value, void *size)
{
    (void)key, (void)value;
    return MPI_Type_size(type, size);
}

// A freed handle comes back from MPI_Type_get_contents, and in a callback.
static void handles_that_return(void)
{
    int key, size;
    MPI_Datatype inner, outer;
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, on_delete, &key, &size);
    MPI_Type_contiguous(2, MPI_INT, &inner);
    MPI_Type_set_attr(inner, key, NULL);
    MPI_Type_contiguous(2, inner, &outer);
    MPI_Type_free(&inner);
    MPI_Type_get_contents(outer, 1, 0, 1, &size, NULL, &inner);
    MPI_Type_size(inner, &size);
    MPI_Type_free(&inner);
    MPI_Type_free(&outer);
    MPI_Type_free_keyval(&key);
}

static int on_query(void *state, MPI_Status *status)
{
    (void)state, (void)status;
    return MPI_SUCCESS;
}

static int on_free(void *state)
{
    return on_query(state, NULL);
}

static int on_cancel(void *state, int is_complete)
{
    (void)is_complete;
    return on_free(state);
}

static void completed_after_it_is_freed(void)
{
    MPI_Request request;
    MPI_Grequest_start(on_query, on_free, on_cancel, NULL, &request);
    MPI_Request copy = request;
    MPI_Request_free(&request);
    MPI_Grequest_complete(copy);
}

// The origin may run ahead of the call that attaches the memory, since the epoch orders them.
static void attached_for_one_epoch(void)
{
    MPI_Win window;
    MPI_Aint at;
    MPI_Group world, peer;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, (int[]){1 - rank}, &peer);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Get_address(result, &at);
    MPI_Bcast(&at, 1, MPI_AINT, 1, MPI_COMM_WORLD);
    for (int i = 0; i < 4; i++) {
        if (rank == 0) {
            MPI_Win_start(peer, 0, window);
            MPI_Put(data, 8, MPI_INT, 1, at, 8, MPI_INT, window);
            MPI_Win_complete(window);
        } else {
            MPI_Win_attach(window, result, sizeof result);
            MPI_Win_post(peer, 0, window);
            MPI_Win_wait(window);
            MPI_Win_detach(window, result);
        }
    }
    MPI_Win_free(&window);
    MPI_Group_free(&peer);
    MPI_Group_free(&world);
}

static void window_over_a_section(void)
{
    extern char __bss_start[], _end[];
    MPI_Win window;
    MPI_Win_create(__bss_start, _end - __bss_start, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_free(&window);
}

static void *on_second_thread(void *nothing)
{
    MPI_Barrier(MPI_COMM_WORLD);
    return nothing;
}

int main(int argc, char **argv)
{
    int answer, minor;
    MPI_Initialized(&answer);
    MPI_Get_version(&answer, &minor);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &answer);
    assert(answer >= MPI_THREAD_SERIALIZED);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    ignored_arguments();
    handles_that_return();
    completed_after_it_is_freed();
    returned_errors();
    freed_requests();
    epochs();
    attached_for_one_epoch();
    window_over_a_section();
    pthread_t thread;
    pthread_create(&thread, NULL, on_second_thread, NULL);
    pthread_join(thread, NULL);
    MPI_Finalize();
    MPI_Finalized(&answer);
    if (rank == 0) puts("ok");
    return 0;
}
