// Each function makes one mistake that may end the job, and the program runs the one that it is told to. The line
// that must be reported has the function's name in a comment.
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank, data[8], result[8];

static void bad_rank(void)
{
    if (rank == 1)
        MPI_Send(data, 1, MPI_INT, 2, 0, MPI_COMM_WORLD); // bad_rank
}

static void bad_tag(void)
{
    MPI_Sendrecv(data, 1, MPI_INT, 0, 0, result, 1, MPI_INT, 0, -9, MPI_COMM_SELF, MPI_STATUS_IGNORE); // bad_tag
}

static void null_buffer(void)
{
    MPI_Bcast(NULL, 2, MPI_INT, 0, MPI_COMM_WORLD); // null_buffer
}

static void null_result(void)
{
    MPI_Comm_size(MPI_COMM_WORLD, NULL); // null_result
}

static void uncommitted_type(void)
{
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Bcast(data, 1, pair, 0, MPI_COMM_WORLD); // uncommitted_type
}

static void unsuitable_op(void)
{
    static float reals[2];
    MPI_Allreduce(reals, reals + 1, 1, MPI_FLOAT, MPI_BXOR, MPI_COMM_WORLD); // unsuitable_op
}

// The receive count is just as negative, but it matters only at the root.
static void bad_count_beside_ignored(void)
{
    if (rank == 1)
        MPI_Gather(data, -1, MPI_INT, NULL, -2, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD); // bad_count_beside_ignored
}

static void negative_block(void)
{
    MPI_Datatype type;
    MPI_Type_indexed(2, (int[]){1, -1}, (int[]){0, 4}, MPI_INT, &type); // negative_block
}

static void freed_member_type(void)
{
    MPI_Datatype types[2] = {MPI_INT}, type;
    MPI_Type_contiguous(2, MPI_INT, &type);
    types[1] = type;
    MPI_Type_free(&type);
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, types, &type); // freed_member_type
    MPI_Abort(MPI_COMM_WORLD, 3);
}

static void null_member_type(void)
{
    MPI_Datatype types[] = {MPI_DATATYPE_NULL, MPI_INT}, type;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, types, &type); // null_member_type
    MPI_Abort(MPI_COMM_WORLD, 3);
}

static void truncated_request(void)
{
    MPI_Request requests[2];
    if (rank == 0) {
        MPI_Send(data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Send(data, 3, MPI_INT, 1, 1, MPI_COMM_WORLD);
        return;
    }
    MPI_Irecv(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(result, 2, MPI_INT, 0, 1, MPI_COMM_WORLD, &requests[1]); // truncated_request
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void truncated_broadcast(void)
{
    MPI_Bcast(data, rank ? 2 : 4, MPI_INT, 0, MPI_COMM_WORLD); // truncated_broadcast
}

static void bottom_to_bad_rank(void)
{
    MPI_Datatype absolute;
    MPI_Type_create_hindexed_block(1, 1, (MPI_Aint[]){(MPI_Aint)data}, MPI_INT, &absolute);
    MPI_Type_commit(&absolute);
    MPI_Send(MPI_BOTTOM, 1, absolute, 5, 0, MPI_COMM_WORLD); // bottom_to_bad_rank
}

static void completed_request(void)
{
    MPI_Request request;
    MPI_Irecv(result, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Request copy = request;
    MPI_Send(data, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker)
    MPI_Wait(&copy, MPI_STATUS_IGNORE); // completed_request
}

static void started_twice(void)
{
    MPI_Request request;
    MPI_Recv_init(result, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Start(&request);
    MPI_Start(&request); // started_twice
}

static void no_room_to_pack(void)
{
    MPI_Pack(data, 4, MPI_INT, result, 8, &(int){0}, MPI_COMM_WORLD); // no_room_to_pack
}

static void no_attached_buffer(void)
{
    MPI_Request request;
    MPI_Irecv(result, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, &request);
    MPI_Bsend(data, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD); // no_attached_buffer
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void library_aborts(void)
{
    MPI_Free_mem(malloc(8)); // library_aborts
}

static void raised_error(void)
{
    if (rank == 0)
        MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_COUNT); // raised_error
}

static void second_init(void)
{
    MPI_Init(NULL, NULL); // second_init
}

static void late_call(void)
{
    MPI_Finalize();
    MPI_Barrier(MPI_COMM_WORLD); // late_call
}

static void no_finalize(void)
{
    exit(0);
}

static MPI_Win make_window(void)
{
    MPI_Win window;
    MPI_Win_create(result, sizeof result, sizeof *result, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    return window;
}

static void null_window_base(void)
{
    MPI_Win window;
    MPI_Win_create(NULL, 64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window); // null_window_base
    MPI_Win_free(&window);
}

static void put_after_last_fence(void)
{
    MPI_Win window = make_window();
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Put(data, 1, MPI_INT, 0, rank, 1, MPI_INT, window); // put_after_last_fence
    MPI_Win_free(&window);
}

static void false_assertion(void)
{
    MPI_Win window = make_window();
    MPI_Win_fence(0, window);
    MPI_Put(data, 1, MPI_INT, 0, rank, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window); // false_assertion
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static MPI_Group other_rank(void)
{
    MPI_Group world, other;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &(int){!rank}, &other);
    MPI_Group_free(&world);
    return other;
}

// The start waits for a post that tells nobody. Only then is the post made.
static void start_that_checks(void)
{
    MPI_Win window = make_window();
    if (rank == 0) {
        usleep(200000);
        MPI_Win_post(other_rank(), MPI_MODE_NOCHECK, window);
        MPI_Win_wait(window);
    } else {
        MPI_Win_start(other_rank(), 0, window); // start_that_checks
        MPI_Win_complete(window);
    }
}

// The library may never finish these epochs.
static void post_that_checks(void)
{
    MPI_Win window = make_window();
    if (rank == 0)
        MPI_Win_post(other_rank(), 0, window); // post_that_checks
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        MPI_Win_start(other_rank(), MPI_MODE_NOCHECK, window);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Abort(MPI_COMM_WORLD, 3);
}

static void late_post(void)
{
    MPI_Win window = make_window();
    if (rank == 1)
        MPI_Win_start(other_rank(), MPI_MODE_NOCHECK, window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Win_post(other_rank(), MPI_MODE_NOCHECK, window); // late_post
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Abort(MPI_COMM_WORLD, 3);
}

static void renounced_lock(void)
{
    MPI_Info hints;
    MPI_Win window;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "no_locks", "true");
    MPI_Win_create(result, sizeof result, sizeof *result, hints, MPI_COMM_WORLD, &window);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window); // renounced_lock
    MPI_Abort(MPI_COMM_WORLD, 3);
}

static void unlock_of_other_rank(void)
{
    MPI_Win window = make_window();
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    MPI_Win_unlock(1, window); // unlock_of_other_rank
    MPI_Win_unlock(0, window);
    MPI_Win_free(&window);
}

static void no_closing_fence(void)
{
    MPI_Win window = make_window();
    MPI_Win_fence(0, window);
    MPI_Put(data, 1, MPI_INT, 0, rank, 1, MPI_INT, window);
    MPI_Win_free(&window); // no_closing_fence
}

static void unmade_window(void)
{
    MPI_Win window;
    MPI_Win_create(result, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window); // unmade_window
}

static void bitwise_accumulate(void)
{
    MPI_Win window = make_window();
    MPI_Win_fence(0, window);
    MPI_Accumulate(&(float){0}, 1, MPI_FLOAT, 0, 0, 1, MPI_FLOAT, MPI_BXOR, window); // bitwise_accumulate
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void offset_in_dynamic_window(void)
{
    MPI_Win window;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(data, 1, MPI_INT, 0, 0, 1, MPI_INT, window); // offset_in_dynamic_window
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void freed_attached_buffer(void)
{
    enum { ROOM = MPI_BSEND_OVERHEAD + sizeof data };
    void *buffer = malloc(ROOM);
    MPI_Buffer_attach(buffer, ROOM);
    free(buffer);
    if (rank == 0)
        MPI_Bsend(data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD); // freed_attached_buffer
    else
        MPI_Recv(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void attached_twice(void)
{
    MPI_Win window;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_attach(window, data, 8);
    MPI_Win_attach(window, data + 2, 4);
    MPI_Win_attach(window, data + 1, 4); // attached_twice
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void never_attached(void)
{
    MPI_Win window;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_attach(window, data, 8);
    MPI_Win_detach(window, data + 1); // never_attached
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void request_in_fence(void)
{
    int *base;
    MPI_Win window;
    MPI_Request request;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_fence(0, window);
    MPI_Rput(data, 1, MPI_INT, 0, 0, 1, MPI_INT, window, &request); // request_in_fence
    MPI_Abort(MPI_COMM_WORLD, 1);
}

// Open MPI waits for ever.
static void locked_twice(void)
{
    int *base;
    MPI_Win window;
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window); // locked_twice
}

static void put_past_window(void)
{
    MPI_Win window;
    MPI_Win_create(result, rank ? 8 : 16, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    if (rank == 0)
        MPI_Put(data, 2, MPI_INT, 1, 1, 2, MPI_INT, window); // put_past_window
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    // clang-format off
#define MISTAKE(name) {#name, name}
    static const struct {
        const char *name;
        void (*make)(void);
    } mistakes[] = {
        MISTAKE(bad_rank), MISTAKE(bad_tag), MISTAKE(null_buffer), MISTAKE(null_result), MISTAKE(uncommitted_type),
        MISTAKE(unsuitable_op), MISTAKE(bad_count_beside_ignored), MISTAKE(negative_block), MISTAKE(truncated_request),
        MISTAKE(truncated_broadcast), MISTAKE(raised_error), MISTAKE(second_init), MISTAKE(late_call),
        MISTAKE(no_finalize), MISTAKE(null_window_base), MISTAKE(put_after_last_fence), MISTAKE(false_assertion),
        MISTAKE(unlock_of_other_rank), MISTAKE(no_closing_fence), MISTAKE(put_past_window),
        MISTAKE(bottom_to_bad_rank), MISTAKE(completed_request), MISTAKE(started_twice), MISTAKE(no_room_to_pack),
        MISTAKE(no_attached_buffer), MISTAKE(library_aborts), MISTAKE(unmade_window), MISTAKE(bitwise_accumulate),
        MISTAKE(offset_in_dynamic_window), MISTAKE(locked_twice), MISTAKE(attached_twice), MISTAKE(never_attached),
        MISTAKE(request_in_fence), MISTAKE(freed_attached_buffer), MISTAKE(start_that_checks),
        MISTAKE(post_that_checks), MISTAKE(late_post), MISTAKE(renounced_lock), MISTAKE(freed_member_type),
        MISTAKE(null_member_type),
    };
    // clang-format on
    if (argc != 2)
        return 2;
    if (!strcmp(argv[1], "early_call"))
        MPI_Comm_rank(MPI_COMM_WORLD, &rank); // early_call
    MPI_Init(NULL, NULL);                     // no_finalize
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++)
        if (!strcmp(argv[1], mistakes[i].name))
            mistakes[i].make();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
