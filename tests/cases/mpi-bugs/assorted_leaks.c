// build: mpicc -O1 -g -lhwloc
// run: -np 1
// One leaked handle of each kind. Those that an attribute's callback frees during MPI_Finalize are no leaks, and the
// callback itself is checked. So is hwloc, which the program uses as well as MPI.
// EXPECT: {f['severity'] for f in json['findings'] if f['kind'] == 'MpiHandleLeak'} == {'warning'}
#include <hwloc.h>
#include <mpi.h>
#include <stdlib.h>

static volatile char seen;
static MPI_Comm private;

static void combine(void *in, void *inout, int *count, MPI_Datatype *type) {}

static int tidy(MPI_Comm comm, int key, void *value, void *state)
{
    seen = ((char *)value)[4]; // BUG: InvalidRead
    free(value);
    return MPI_Comm_free(&private);
}

__attribute__((noipa)) static void lose_memory(void)
{
    void *volatile block;
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    hwloc_bitmap_asprintf((char **)&block, set); // BUG: Leak_DefinitelyLost
    hwloc_bitmap_free(set);
    block = NULL;
}

int main(int argc, char **argv)
{
    MPI_Comm comm, none;
    MPI_Group group, again, empty;
    MPI_Op op;
    MPI_Info info, late;
    MPI_Win win;
    MPI_File file;
    MPI_Request request;
    int key, data, *base;
    MPI_Init(&argc, &argv);
    lose_memory();

    MPI_Comm_dup(MPI_COMM_WORLD, &comm); // BUG: MpiHandleLeak
    MPI_Comm_split(MPI_COMM_WORLD, MPI_UNDEFINED, 0, &none);
    MPI_Comm_group(MPI_COMM_WORLD, &group); // BUG: MpiHandleLeak
    MPI_Comm_group(MPI_COMM_WORLD, &again);
    MPI_Group_free(&again);
    MPI_Group_incl(group, 0, &data, &empty);
    MPI_Op_create(combine, 1, &op); // BUG: MpiHandleLeak
    MPI_Info_create(&info);         // BUG: MpiHandleLeak
    MPI_Info_create(&late);
    MPI_Info_free(&late);
    MPI_File_open(MPI_COMM_SELF, "file", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file); // BUG: MpiHandleLeak
    MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, MPI_COMM_SELF, &base, &win);                      // BUG: MpiHandleLeak
    MPI_Recv_init(&data, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);                               // BUG: MpiHandleLeak
    MPI_Irecv(&data, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF, &request);

    MPI_Comm_dup(MPI_COMM_WORLD, &private);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, tidy, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, calloc(4, 1));
    MPI_Finalize();
    return 0;
}
