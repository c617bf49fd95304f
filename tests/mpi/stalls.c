// Jobs in which every rank waits for a long time. The argument names one of the functions in the table at the end.
// Those whose names start with "slow" are correct, and finish.
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// The analyser cannot follow requests through an array, and one job sends from a signal handler on purpose.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker, bugprone-signal-handler)

// Long enough for a false proof under a timeout of 1 s.
enum { STALL_SECONDS = 3, MOST_REQUESTS = 24, LARGE = 1 << 18 };

static int rank, out[2 * LARGE], in[2 * LARGE], request_count;
static MPI_Request requests[MOST_REQUESTS];
static volatile int stalls_library;
static sem_t *semaphore;

// Open MPI calls this while it waits. A long sleep here is to mpigrind what a slow network is.
int sched_yield(void)
{
    usleep(stalls_library ? STALL_SECONDS * 1000000 : 5000);
    stalls_library = 0;
    return 0;
}

static MPI_Request *next_request(void)
{
    return &requests[request_count++];
}

static void post_receive(int source, int tag, MPI_Comm comm)
{
    int *buffer = &in[request_count];
    MPI_Irecv(buffer, 1, MPI_INT, source, tag, comm, next_request());
}

static void receive(int source, int tag)
{
    MPI_Recv(&in[LARGE], 1, MPI_INT, source, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void send_to(int destination, int tag, MPI_Comm comm)
{
    MPI_Send(out, 1, MPI_INT, destination, tag, comm);
}

// Of two ranks. The twins have the same members, and no collective on another communicator makes them.
static struct {
    MPI_Comm copy, inter, ring, twins[2];
} comms;

static void make_comms(void)
{
    MPI_Group group;
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    for (int i = 0; i < 2; i++)
        MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &comms.twins[i]);
    MPI_Comm_dup(MPI_COMM_WORLD, &comms.copy);
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, !rank, 0, &comms.inter);
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &(int){!rank}, &(int){1}, 1, &(int){!rank}, &(int){1},
                                   MPI_INFO_NULL, 0, &comms.ring);
}

static void start_collectives(void)
{
    static MPI_Comm duplicate;
    MPI_Ibarrier(comms.inter, next_request());
    MPI_Ineighbor_allgather(out, 1, MPI_INT, &in[MOST_REQUESTS], 1, MPI_INT, comms.ring, next_request());
    MPI_Comm_idup(comms.copy, &duplicate, next_request());
    MPI_Ibarrier(comms.twins[1], next_request());
}

// A wait for all is stuck if any one of its requests is, so this one job tries each kind.
static void slow_network(void)
{
    make_comms();
    MPI_Message message;
    if (rank == 0) {
        MPI_Mprobe(1, 5, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        post_receive(1, 6, MPI_COMM_WORLD);
        MPI_Request_free(&requests[--request_count]);
        MPI_Recv(&in[LARGE], 1, MPI_INT, 1, 8, comms.twins[1], MPI_STATUS_IGNORE);
        usleep(300000);
        for (int tag = 0; tag < 4; tag++)
            send_to(1, tag / 2, MPI_COMM_WORLD);
        send_to(0, 9, comms.inter);
        start_collectives();
        receive(1, 7);
        MPI_Mrecv(in, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
        MPI_Recv(&in[LARGE], 1, MPI_INT, 1, 8, comms.twins[0], MPI_STATUS_IGNORE);
        MPI_Waitall(request_count, requests, MPI_STATUSES_IGNORE);
        return;
    }
    MPI_Isend(out, 1, MPI_INT, 0, 8, comms.twins[0], next_request()); // buffered, and received only afterwards
    MPI_Issend(out, 1, MPI_INT, 0, 8, comms.twins[1], next_request());
    MPI_Issend(out, 1, MPI_INT, 0, 6, MPI_COMM_WORLD, next_request());
    MPI_Isend(out, 1, MPI_INT, 0, 5, MPI_COMM_WORLD, next_request());
    post_receive(0, 0, MPI_COMM_WORLD);
    post_receive(0, 0, MPI_COMM_WORLD);
    post_receive(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD);
    post_receive(MPI_ANY_SOURCE, MPI_ANY_TAG, comms.inter);
    post_receive(0, 99, MPI_COMM_WORLD);
    MPI_Cancel(&requests[request_count - 1]);
    MPI_Recv_init(&in[LARGE], 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &requests[request_count]);
    MPI_Start(next_request());
    start_collectives();
    stalls_library = 1;
    MPI_Waitall(request_count, requests, MPI_STATUSES_IGNORE);
    send_to(0, 7, MPI_COMM_WORLD);
}

static void post_semaphore(int number)
{
    (void)number;
    sem_post(semaphore);
}

static void *send_after_helper(void *nothing)
{
    while (sem_wait(semaphore))
        continue;
    send_to(1, 0, MPI_COMM_WORLD);
    return nothing;
}

// A helper process wakes the sending thread: first through shared memory, then through a signal handler.
static void slow_helper(void)
{
    for (int is_shared = 1; is_shared >= 0; is_shared--) {
        if (rank == 1) {
            receive(0, 0);
            send_to(0, 0, MPI_COMM_WORLD);
            continue;
        }
        semaphore = mmap(NULL, sizeof *semaphore, PROT_READ | PROT_WRITE,
                         MAP_ANONYMOUS | (is_shared ? MAP_SHARED : MAP_PRIVATE), -1, 0);
        sem_init(semaphore, is_shared, 0);
        signal(SIGTERM, is_shared ? SIG_DFL : post_semaphore);
        if (!fork()) {
            sleep(STALL_SECONDS);
            _exit(is_shared ? sem_post(semaphore) : kill(getppid(), SIGTERM));
        }
        pthread_t thread;
        pthread_create(&thread, NULL, send_after_helper, NULL);
        receive(1, 0);
        pthread_join(thread, NULL);
        wait(NULL);
    }
}

static void send_late(int number)
{
    (void)number;
    sleep(STALL_SECONDS);
    send_to(1, 0, MPI_COMM_WORLD);
}

static void *interrupt(void *thread)
{
    usleep(300000);
    pthread_kill(*(pthread_t *)thread, SIGUSR1);
    return NULL;
}

// Until the handler sends, the counts are those of a deadlock.
static void slow_handler(void)
{
    pthread_t self = pthread_self(), thread;
    signal(SIGUSR1, send_late);
    if (rank == 0 && !pthread_create(&thread, NULL, interrupt, &self))
        pthread_detach(thread);
    receive(!rank, 0);
    if (rank == 1)
        send_to(0, 0, MPI_COMM_WORLD);
}

// With $WAITER, that rank waits for the other.
static void slow_steps(void)
{
    const char *waiter = getenv("WAITER");
    for (int step = 0; step < (waiter ? 1 : 2); step++) {
        if (rank == (waiter ? *waiter == '0' : 0)) {
            sleep(STALL_SECONDS + 2);
            send_to(!rank, 0, MPI_COMM_WORLD);
        } else {
            receive(!rank, 0);
        }
    }
}

// A wait for any is stuck only if each of its requests is. The messages beforehand must leave the counts even.
static void any_of_many(void)
{
    make_comms();
    MPI_Message message;
    for (int tag = 0; tag < 1200; tag++)
        MPI_Sendrecv(out, 1, MPI_INT, !rank, tag, in, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    if (rank == 0) {
        send_to(1, 0, MPI_COMM_WORLD);
        send_to(1, 1, MPI_COMM_WORLD);
        send_to(1, 2, MPI_COMM_WORLD);
        MPI_Comm_free(&comms.ring);
        MPI_Send(out, LARGE, MPI_INT, 1, 3, MPI_COMM_WORLD);
    }
    MPI_Mprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    post_receive(0, 99, MPI_COMM_WORLD);
    MPI_Cancel(requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    MPI_Request takes_the_message;
    MPI_Irecv(&in[LARGE + 1], 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &takes_the_message);
    post_receive(0, 1, MPI_COMM_WORLD);
    post_receive(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD);
    post_receive(0, 2, comms.copy);
    post_receive(MPI_ANY_SOURCE, MPI_ANY_TAG, comms.inter);
    MPI_Ssend_init(out, 1, MPI_INT, 0, 4, MPI_COMM_WORLD, &requests[request_count]);
    MPI_Start(next_request());
    start_collectives();
    MPI_Waitany(request_count, requests, &(int){0}, MPI_STATUS_IGNORE);
}

// Of four ranks.
static void windows_and_probes(void)
{
    MPI_Win windows[2];
    MPI_Group world, first;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &(int){0}, &first);
    for (int i = 0; i < 2; i++)
        MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &(void *){NULL}, &windows[i]);
    for (int epoch = 0; rank == 1 && epoch < 2; epoch++) {
        MPI_Win_post(first, 0, windows[0]);
        MPI_Win_wait(windows[0]);
    }
    if (rank == 0) {
        MPI_Group_incl(world, 1, &(int){1}, &first);
        MPI_Win_start(first, 0, windows[0]);
        MPI_Win_complete(windows[0]);
        MPI_Probe(1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 2) {
        MPI_Win_fence(0, windows[1]);
    } else {
        MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comms.copy);
    }
}

// Of three ranks. The root expects blocks so large that it uses another algorithm than the others.
static void unequal_gather(void)
{
    int count = rank == 0 ? LARGE / 2 : 1;
    MPI_Gather(out, count, MPI_INT, in, count, MPI_INT, 0, MPI_COMM_WORLD);
}

static void each_receives(void)
{
    int size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    receive((rank + 1) % size, 0);
}

// The last rank joins the deadlock once the test has made the file "go".
static void late_receive(void)
{
    int size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    while (rank == size - 1 && access("go", F_OK) != 0)
        usleep(20000);
    each_receives();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } jobs[] = {
        {"slow_network", slow_network},     {"slow_helper", slow_helper},
        {"slow_handler", slow_handler},     {"slow_steps", slow_steps},
        {"any_of_many", any_of_many},       {"windows_and_probes", windows_and_probes},
        {"unequal_gather", unequal_gather}, {"each_receives", each_receives},
        {"late_receive", late_receive},
    };
    MPI_Init_thread(&argc, &argv, strcmp(argv[1], "slow_helper") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        if (!strcmp(argv[1], jobs[i].name))
            jobs[i].run();
    return MPI_Finalize();
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker, bugprone-signal-handler)
