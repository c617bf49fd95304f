// build: mpicc -O1 -g
// run: -np 2
// One-sided calls in passive mode define just the bytes that they write, and so do reads from files.
#include "arrivals.h"

enum { ROOM = 4096 };

static int *in, *out;

static void settle(MPI_Win win)
{
    MPI_Win_flush_all(win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(win);
}

static void created_window(int peer, MPI_Datatype column)
{
    int *exposed = fresh(ROOM), one = 1;
    MPI_Win win;
    MPI_Request request;
    MPI_Win_create(exposed, ROOM, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_lock_all(0, win);
    MPI_Put(out, 5, MPI_INT, peer, 7, 1, column, win);
    MPI_Put(in, 5, MPI_INT, MPI_PROC_NULL, 0, 5, MPI_INT, win);
    MPI_Raccumulate(out, 2, MPI_INT, peer, 100, 2, MPI_INT, MPI_REPLACE, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_flush(peer, win);
    MPI_Fetch_and_op(in + 50, in, MPI_INT, peer, 100, MPI_NO_OP, win);
    MPI_Get_accumulate(&one, 1, MPI_INT, in + 2, 1, MPI_INT, peer, 101, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_flush_local(peer, win);
    MPI_Rget(in + 10, 2, MPI_INT, peer, 100, 2, MPI_INT, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Get(in + 20, 1, column, peer, 7, 1, column, win);
    MPI_Win_flush_all(win);
    assert(ARRIVED(in, ROOM) == 9 * sizeof(int));
    settle(win);
    assert(ARRIVED(exposed, ROOM) == 7 * sizeof(int));
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    free(exposed);
}

static void dynamic_window(int peer)
{
    int *exposed = fresh(ROOM);
    MPI_Aint mine, theirs;
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_attach(win, exposed, ROOM);
    MPI_Get_address(exposed + 3, &mine);
    MPI_Sendrecv(&mine, 1, MPI_AINT, peer, 0, &theirs, 1, MPI_AINT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, win);
    MPI_Put(out, 4, MPI_INT, peer, theirs, 4, MPI_INT, win);
    MPI_Win_unlock(peer, win);
    out[0] = out[1];
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_detach(win, exposed);
    assert(ARRIVED(exposed, ROOM) == 4 * sizeof(int));
    MPI_Win_free(&win);
    free(exposed);
}

static void files(MPI_Datatype column)
{
    MPI_File file;
    MPI_Request request;
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_File_write_at_all_begin(file, 0, out, 10, MPI_INT);
    MPI_File_write_at_all_end(file, out, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_read_at(file, 0, in, 20, MPI_INT, MPI_STATUS_IGNORE);
    assert(ARRIVED(in, ROOM) == 10 * sizeof(int));
    MPI_File_iread_at(file, 0, in, 1, column, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert(ARRIVED(in, ROOM) == 5 * sizeof(int));
    MPI_File_iread_at_all(file, 0, in, 6, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert(ARRIVED(in, ROOM) == 6 * sizeof(int));
    MPI_File_read_at_all_begin(file, 0, in, 2, column);
    MPI_File_read_at_all_end(file, in, MPI_STATUS_IGNORE);
    assert(ARRIVED(in, ROOM) == 10 * sizeof(int));
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Datatype column;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Type_vector(5, 1, 3, MPI_INT, &column);
    MPI_Type_commit(&column);
    in = fresh(ROOM);
    out = filled(ROOM);
    created_window(1 - rank, column);
    dynamic_window(1 - rank);
    files(column);
    free(in);
    free(out);
    MPI_Type_free(&column);
    if (rank == 0) puts("ok");
    MPI_Finalize();
    return 0;
}
