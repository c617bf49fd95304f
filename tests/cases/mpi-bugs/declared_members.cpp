// build: mpicxx -O0 -g -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX
// run: -np 1
// Datatypes that do not fit the members of structures or the pointers to heap arrays, among some that only seem not to.
// EXPECT: sorted(f['variable'] for f in json['findings']) == ['cloud', 'counts', 'heap_cloud', 'least', 'one', 'one', 'one', 'one', 'weights']
// EXPECT: sorted(f['variable'] for f in json['findings'] if f['severity'] == 'warning') == ['counts', 'heap_cloud', 'weights']
#include <cstdlib>
#include <mpi.h>

struct tagged {
    long id;
};

struct particle : tagged {
    int kind;
    struct {
        double x[3];
    } place;
    union {
        double energy;
        long count;
    };
    unsigned flags : 5;
    float mass;
};

static MPI_Datatype types[16];
static int type_count;

static MPI_Datatype pair(MPI_Datatype first, MPI_Aint first_at, MPI_Datatype second, MPI_Aint second_at,
                         MPI_Aint extent = sizeof(particle))
{
    int lengths[] = {1, 1};
    MPI_Aint places[] = {first_at, second_at};
    MPI_Datatype members[] = {first, second}, inner, *type = &types[type_count++];
    MPI_Type_create_struct(2, lengths, places, members, &inner);
    MPI_Type_create_resized(inner, 0, extent, type);
    MPI_Type_free(&inner);
    MPI_Type_commit(type);
    return *type;
}

#define SHARE(buffer, count, type) MPI_Bcast(buffer, count, type, 0, MPI_COMM_SELF)

static void members()
{
    static particle one, cloud[4];
    SHARE(&one, 1, pair(MPI_LONG, 0, MPI_DOUBLE, 24));
    SHARE(&one, 1, pair(MPI_DOUBLE, 40, MPI_FLOAT, 48));
    SHARE(&one, sizeof one / sizeof(int), MPI_INT);
    SHARE(&one.id, 2, MPI_INT);
    SHARE(cloud[2].place.x, 3, MPI_DOUBLE);
    SHARE(cloud, 4, pair(MPI_INT, 8, MPI_FLOAT, 52));

    SHARE(&one.mass, 1, MPI_INT);                          // BUG: MpiBufferType
    SHARE(one.place.x, 3, MPI_FLOAT);                      // BUG: MpiBufferType
    SHARE(&one, 1, pair(MPI_INT, 0, MPI_DOUBLE, 16));      // BUG: MpiBufferType
    SHARE(&one, 1, pair(MPI_INT, 8, MPI_DOUBLE, 12));      // BUG: MpiBufferType
    SHARE(cloud, 4, pair(MPI_INT, 8, MPI_DOUBLE, 16, 16)); // BUG: MpiBufferType

    static struct {
        double value;
        int rank;
    } most;
    static struct {
        float value;
        int rank, spare;
    } least;
    SHARE(&most, 1, MPI_DOUBLE_INT);
    SHARE(&least, 1, MPI_DOUBLE_INT); // BUG: MpiBufferType
}

static void heap_arrays()
{
    double *weights = new double[6]();
    long *counts = new long[6]();
    particle *heap_cloud = new particle[3]();
    SHARE(weights, 6, MPI_DOUBLE);
    SHARE(weights + 2, 5, MPI_INT);
    SHARE(heap_cloud, 3, pair(MPI_LONG, 0, MPI_FLOAT, 52));

    SHARE(weights, 6, MPI_FLOAT);                             // BUG: MpiBufferType
    SHARE(counts, 6, MPI_INT);                                // BUG: MpiBufferType
    SHARE(heap_cloud, 3, pair(MPI_DOUBLE, 0, MPI_FLOAT, 52)); // BUG: MpiBufferType
    delete[] weights;
    delete[] counts;
    delete[] heap_cloud;
}

static void two_views_of_one_block()
{
    int *indexes = static_cast<int *>(calloc(8, sizeof(int)));
    float *values = reinterpret_cast<float *>(indexes);
    SHARE(values, 8, MPI_FLOAT);
    SHARE(indexes, 8, MPI_INT);
    free(indexes);
}

static float *shared_values;
static int *shared_indexes;

static void static_views_of_one_block()
{
    shared_values = static_cast<float *>(calloc(8, sizeof(float)));
    shared_indexes = reinterpret_cast<int *>(shared_values);
    SHARE(shared_indexes, 8, MPI_INT);
    SHARE(shared_values, 8, MPI_FLOAT);
    free(shared_values);
}

static void untyped_view()
{
    double *largest = static_cast<double *>(calloc(8, sizeof(double)));
    void *any = largest;
    SHARE(any, 8, MPI_INT);
    free(largest);
}

static void header_before_its_data()
{
    tagged *header = static_cast<tagged *>(calloc(4, sizeof(double)));
    SHARE(header, 1, pair(MPI_LONG, 0, MPI_DOUBLE, 8));
    SHARE(header + 1, 3, MPI_DOUBLE);
    free(header);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    members();
    heap_arrays();
    two_views_of_one_block();
    static_views_of_one_block();
    untyped_view();
    header_before_its_data();
    while (type_count)
        MPI_Type_free(&types[--type_count]);
    return MPI_Finalize();
}
