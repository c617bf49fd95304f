// Random correct communication with random undefined bits. Every rank derives the same plan from the seed, so a
// receiver knows the state that each of its bits must have, and asks mpigrind for the state that it has.
//
// usage: random_traffic SEED STEPS near|far       `far` leaves out what ranks cannot know without shared memory
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <valgrind/memcheck.h>

// The analyser cannot follow requests through an array, and does not know the non-blocking collectives.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

enum { MOST_RANKS = 8, MOST_MESSAGES = 12, MOST_BUFFERS = 4 * MOST_MESSAGES, LONG_COUNT = 20000, BURST = 600 };

static uint64_t plan;
static int step, undefined_count;
static const char *pattern;
static bool is_near;
static MPI_Comm comm;
static int rank, size;

static uint64_t mixed(uint64_t a, uint64_t b)
{
    uint64_t x = a + (b + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

// The same on every rank.
static int pick(int limit)
{
    plan = mixed(plan, 0);
    return (int)(plan % limit);
}

// ---- The model: the undefined bits of each int of each numbered block of data

static uint32_t bits_of(int block, int index)
{
    uint64_t style = mixed(step, block), word = mixed(style, index / (1 + style % 5));
    if (style % 3 == 0 || word % 3 == 0)
        return 0;
    return word % 3 == 1 ? UINT32_MAX : (uint32_t)(word >> 8) & (word & 128 ? 0xff00ffff : UINT32_MAX);
}

// `count` ints, `stride` apart. One element of `type` is one of them.
struct buffer {
    int *data, count, stride;
    MPI_Datatype type;
};

static struct buffer buffers[MOST_BUFFERS];
static int buffer_count;

static struct buffer buffer_of(int count, int stride)
{
    struct buffer buffer = {malloc((size_t)(count + 1) * stride * sizeof(int)), count, stride, MPI_INT};
    if (stride > 1) {
        MPI_Type_create_resized(MPI_INT, 0, stride * (MPI_Aint)sizeof(int), &buffer.type);
        MPI_Type_commit(&buffer.type);
    }
    return buffers[buffer_count++] = buffer;
}

static struct buffer any_buffer(int count)
{
    return buffer_of(count, 1 + (int)(mixed(plan, rank * 100 + buffer_count) % 3));
}

static int *at(struct buffer buffer, int index)
{
    return buffer.data + (size_t)index * buffer.stride;
}

static void free_buffers(void)
{
    for (; buffer_count; buffer_count--) {
        if (buffers[buffer_count - 1].stride > 1)
            MPI_Type_free(&buffers[buffer_count - 1].type);
        free(buffers[buffer_count - 1].data);
    }
}

static void fill(struct buffer buffer, int first, int count, int block)
{
    for (int i = 0; i < count; i++) {
        uint32_t bits = bits_of(block, i);
        *at(buffer, first + i) = 1;
        (void)VALGRIND_SET_VBITS(at(buffer, first + i), &bits, sizeof bits);
    }
}

static void expect_bits(const int *place, uint32_t wanted, int index)
{
    uint32_t bits = 0;
    if (VALGRIND_GET_VBITS(place, &bits, sizeof bits) != 1 || bits != wanted) {
        printf("step %d, %s: int %d on rank %d has the undefined bits %08x, not %08x\n", step, pattern, index, rank,
               bits, wanted);
        MPI_Abort(MPI_COMM_WORLD, 3);
    }
    undefined_count += wanted != 0;
}

static void expect(struct buffer buffer, int first, int count, int block)
{
    for (int i = 0; i < count; i++)
        expect_bits(at(buffer, first + i), bits_of(block, i), first + i);
}

static int any_count(void)
{
    return pick(40) ? 1 + pick(20) : LONG_COUNT;
}

// ---- Point to point

static void finish_in_any_order(int count, MPI_Request *requests, int style)
{
    MPI_Status statuses[MOST_MESSAGES];
    int flag = 0, index = 0, indices[MOST_MESSAGES];
    for (int i = count; style == 0 && i-- > 0;)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    for (int i = count; style == 1 && i > 0; i -= flag)
        MPI_Test(&requests[i - 1], &flag, MPI_STATUS_IGNORE);
    while (style == 2 && index != MPI_UNDEFINED)
        MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
    while (style == 3 && index != MPI_UNDEFINED)
        MPI_Waitsome(count, requests, &index, indices, statuses);
    for (int i = count; style == 4 && i > 0; i -= flag)
        MPI_Request_get_status(requests[i - 1], &flag, MPI_STATUS_IGNORE);
    MPI_Waitall(count, requests, statuses);
}

static void start_send(int style, struct buffer data, int target, int tag, MPI_Request *request)
{
    if (style == 0) {
        MPI_Send_init(data.data, data.count, data.type, target, tag, comm, request);
        MPI_Start(request);
    } else {
        (style == 1 ? MPI_Issend : MPI_Isend)(data.data, data.count, data.type, target, tag, comm, request);
    }
}

static void start_receive(int style, struct buffer room, int source, int tag, MPI_Request *request)
{
    MPI_Message message;
    if (style == 0) {
        MPI_Recv_init(room.data, room.count, room.type, source, tag, comm, request);
        MPI_Start(request);
    } else if (style == 1) {
        MPI_Mprobe(source, tag, comm, &message, MPI_STATUS_IGNORE);
        MPI_Imrecv(room.data, room.count, room.type, &message, request);
    } else if (style == 2) {
        MPI_Recv(room.data, room.count, room.type, source, tag, comm, MPI_STATUS_IGNORE);
        *request = MPI_REQUEST_NULL;
    } else {
        MPI_Irecv(room.data, room.count, room.type, source, tag, comm, request);
    }
}

// Each message opens with its number. Receives with wildcards come after the others, so that all find a message.
static void messages(void)
{
    int count = 1 + pick(MOST_MESSAGES), target = pick(size), length = any_count(), exact_count = pick(count + 1);
    int sources[MOST_MESSAGES], tags[MOST_MESSAGES], send_count = 0, has_one_tag = pick(2);
    MPI_Request sends[MOST_MESSAGES], receives[MOST_MESSAGES];
    struct buffer rooms[MOST_MESSAGES];
    for (int i = 0; i < count; i++) {
        int style = pick(4);
        sources[i] = pick(size);
        tags[i] = has_one_tag ? 0 : pick(2);
        if (sources[i] != rank)
            continue;
        struct buffer data = any_buffer(1 + length);
        *at(data, 0) = i;
        fill(data, 1, length, i);
        start_send(style, data, target, tags[i], &sends[send_count++]);
    }
    for (int i = 0; i < count; i++) {
        int style = pick(8), tag = i < exact_count || (has_one_tag && pick(2)) ? tags[i] : MPI_ANY_TAG;
        if (rank == target)
            start_receive(style, rooms[i] = any_buffer(2 + length), i < exact_count ? sources[i] : MPI_ANY_SOURCE, tag,
                          &receives[i]);
    }
    int style = pick(6);
    finish_in_any_order(rank == target ? count : 0, receives, style);
    finish_in_any_order(send_count, sends, style);
    for (int i = 0; rank == target && i < count; i++) {
        expect(rooms[i], 1, length, *at(rooms[i], 0));
        expect_bits(at(rooms[i], 1 + length), UINT32_MAX, 1 + length);
        if (receives[i] != MPI_REQUEST_NULL)
            MPI_Request_free(&receives[i]);
    }
    for (int i = 0; i < send_count; i++)
        if (sends[i] != MPI_REQUEST_NULL)
            MPI_Request_free(&sends[i]);
    MPI_Barrier(comm);
}

// A cancelled receive takes nothing from the one after it.
static void ring(void)
{
    int length = any_count(), next = (rank + 1) % size, last = (rank + size - 1) % size, unused = 0;
    struct buffer data = any_buffer(length), room = any_buffer(length);
    MPI_Request cancelled;
    MPI_Irecv(&unused, 1, MPI_INT, last, 5, comm, &cancelled);
    MPI_Cancel(&cancelled);
    MPI_Barrier(comm);
    fill(data, 0, length, rank);
    if (pick(2))
        MPI_Sendrecv_replace((room = data).data, length, data.type, next, 5, last, 5, comm, MPI_STATUS_IGNORE);
    else
        MPI_Sendrecv(data.data, length, data.type, next, 5, room.data, length, room.type, last, 5, comm,
                     MPI_STATUS_IGNORE);
    MPI_Wait(&cancelled, MPI_STATUS_IGNORE);
    expect(room, 0, length, last);
}

// More notes than a mailbox's ring holds, before their receiver looks.
static void burst(void)
{
    static MPI_Request requests[BURST];
    struct buffer data = buffer_of(BURST, 1), room = buffer_of(BURST, 1);
    fill(data, 0, BURST, rank);
    for (int i = 0; i < BURST; i++)
        MPI_Isend(at(data, i), 1, MPI_INT, (rank + 1) % size, i % 2, comm, &requests[i]);
    for (int i = 0; i < BURST; i++)
        MPI_Recv(at(room, i ^ 1), 1, MPI_INT, (rank + size - 1) % size, (i ^ 1) % 2, comm, MPI_STATUS_IGNORE);
    for (int i = 0; i < BURST; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    expect(room, 0, BURST, (rank + size - 1) % size);
}

// ---- Collectives

static int form;
static MPI_Request started;

#if MPI_VERSION >= 4
#define PERSISTENT(name, ...) MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &started), MPI_Start(&started)
#else
#define PERSISTENT(name, ...) MPI_##name(__VA_ARGS__), started = MPI_REQUEST_NULL
#endif

// In its blocking, non-blocking or persistent form.
#define COLLECTIVE(name, unblocked, ...)                                                                               \
    do {                                                                                                               \
        started = MPI_REQUEST_NULL;                                                                                    \
        if (form == 0)                                                                                                 \
            MPI_##unblocked(__VA_ARGS__, &started);                                                                    \
        else if (form == 1)                                                                                            \
            PERSISTENT(name, __VA_ARGS__);                                                                             \
        else                                                                                                           \
            MPI_##name(__VA_ARGS__);                                                                                   \
        MPI_Wait(&started, MPI_STATUS_IGNORE);                                                                         \
        if (started != MPI_REQUEST_NULL)                                                                               \
            MPI_Request_free(&started);                                                                                \
    } while (0)

// Blocks of unequal sizes in reverse order, or equal ones in order.
struct blocks {
    int counts[MOST_RANKS], places[MOST_RANKS], total;
};

static struct blocks blocks_of(int length, bool varies, int shift)
{
    struct blocks blocks = {0};
    for (int i = 0; i < size; i++) {
        int peer = varies ? size - 1 - i : i;
        blocks.counts[peer] = varies ? length * ((peer + shift) % 3) : length;
        blocks.places[peer] = blocks.total;
        blocks.total += blocks.counts[peer];
    }
    return blocks;
}

static void broadcast(void)
{
    int length = any_count(), root = pick(size);
    struct buffer data = any_buffer(length);
    if (rank == root)
        fill(data, 0, length, 0);
    COLLECTIVE(Bcast, Ibcast, data.data, length, data.type, root, comm);
    expect(data, 0, length, 0);
}

static void gather(void)
{
    int root = pick(size), varies = pick(2), is_to_all = pick(2), is_in_place = pick(2) && (is_to_all || rank == root);
    struct blocks blocks = blocks_of(any_count(), varies, 0);
    int own = blocks.counts[rank];
    struct buffer data = any_buffer(own), all = any_buffer(blocks.total);
    fill(is_in_place ? all : data, is_in_place ? blocks.places[rank] : 0, own, rank);
    const void *from = is_in_place ? MPI_IN_PLACE : data.data;
    if (is_to_all && varies)
        COLLECTIVE(Allgatherv, Iallgatherv, from, own, data.type, all.data, blocks.counts, blocks.places, all.type,
                   comm);
    else if (is_to_all)
        COLLECTIVE(Allgather, Iallgather, from, own, data.type, all.data, own, all.type, comm);
    else if (varies)
        COLLECTIVE(Gatherv, Igatherv, from, own, data.type, all.data, blocks.counts, blocks.places, all.type, root,
                   comm);
    else
        COLLECTIVE(Gather, Igather, from, own, data.type, all.data, own, all.type, root, comm);
    for (int i = 0; (is_to_all || rank == root) && i < size; i++)
        expect(all, blocks.places[i], blocks.counts[i], i);
}

static void scatter(void)
{
    int root = pick(size), varies = pick(2);
    struct blocks blocks = blocks_of(any_count(), varies, 0);
    int own = blocks.counts[rank];
    struct buffer all = any_buffer(blocks.total), room = any_buffer(own);
    for (int i = 0; rank == root && i < size; i++)
        fill(all, blocks.places[i], blocks.counts[i], i);
    if (varies)
        COLLECTIVE(Scatterv, Iscatterv, all.data, blocks.counts, blocks.places, all.type, room.data, own, room.type,
                   root, comm);
    else
        COLLECTIVE(Scatter, Iscatter, all.data, own, all.type, room.data, own, room.type, root, comm);
    expect(room, 0, own, rank);
}

static void all_to_all(void)
{
    int varies = pick(2), is_in_place = pick(2), length = any_count();
    struct blocks blocks = blocks_of(length, varies, rank);
    struct buffer room = any_buffer(blocks.total), data = is_in_place ? room : any_buffer(blocks.total);
    for (int i = 0; i < size; i++)
        fill(data, blocks.places[i], blocks.counts[i], rank * size + i);
    const void *from = is_in_place ? MPI_IN_PLACE : data.data;
    if (varies)
        COLLECTIVE(Alltoallv, Ialltoallv, from, blocks.counts, blocks.places, data.type, room.data, blocks.counts,
                   blocks.places, room.type, comm);
    else
        COLLECTIVE(Alltoall, Ialltoall, from, length, data.type, room.data, length, room.type, comm);
    for (int i = 0; i < size; i++)
        expect(room, blocks.places[i], blocks.counts[i], i * size + rank);
}

// Along a line with open ends.
static void neighbours(void)
{
    int length = any_count(), is_same_for_both = pick(2);
    struct buffer data = any_buffer(2 * length), room = any_buffer(2 * length);
    MPI_Comm line;
    MPI_Cart_create(comm, 1, &size, &(int){0}, 0, &line);
    fill(data, 0, length, 2 * rank);
    fill(data, length, length, 2 * rank + 1);
    if (is_same_for_both)
        COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, data.data, length, data.type, room.data, length, room.type,
                   line);
    else
        COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, data.data, length, data.type, room.data, length, room.type,
                   line);
    expect(room, 0, rank > 0 ? length : 0, 2 * (rank - 1) + !is_same_for_both);
    expect(room, length, rank < size - 1 ? length : 0, 2 * (rank + 1));
    MPI_Comm_free(&line);
}

static void reduce(void)
{
    int length = any_count(), root = pick(size), kind = pick(6), is_bitwise = pick(2), first = 0, end = size;
    int is_in_place = pick(2) && (kind != 0 || rank == root), total = kind >= 4 ? length * size : length;
    MPI_Op op = is_bitwise ? MPI_BXOR : MPI_SUM;
    struct buffer room = buffer_of(total, 1), data = is_in_place ? room : buffer_of(total, 1);
    struct blocks blocks = blocks_of(length, false, 0);
    fill(data, 0, total, rank);
    const void *from = is_in_place ? MPI_IN_PLACE : data.data;
    if (kind == 0)
        COLLECTIVE(Reduce, Ireduce, from, room.data, length, MPI_INT, op, root, comm);
    else if (kind == 1)
        COLLECTIVE(Allreduce, Iallreduce, from, room.data, length, MPI_INT, op, comm);
    else if (kind == 2)
        COLLECTIVE(Scan, Iscan, from, room.data, length, MPI_INT, op, comm);
    else if (kind == 3)
        COLLECTIVE(Exscan, Iexscan, from, room.data, length, MPI_INT, op, comm);
    else if (kind == 4)
        COLLECTIVE(Reduce_scatter, Ireduce_scatter, from, room.data, blocks.counts, MPI_INT, op, comm);
    else
        COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, from, room.data, length, MPI_INT, op, comm);
    if (kind == 2 || kind == 3)
        end = rank + (kind == 2);
    if (kind >= 4)
        first = rank * length;
    for (int i = 0; end && (kind != 0 || rank == root) && i < length; i++) {
        uint32_t bits = 0;
        for (int source = 0; source < end; source++)
            bits |= bits_of(source, first + i);
        expect_bits(at(room, i), is_bitwise || !bits ? bits : UINT32_MAX, i);
    }
}

// Rank 0 is one group, and the rest are the other.
static void between_groups(void)
{
    int length = any_count(), is_broadcast = pick(2);
    struct buffer data = any_buffer(length), room = any_buffer(length * size);
    MPI_Comm group, both;
    if (size == 1)
        return;
    MPI_Comm_split(comm, rank > 0, rank, &group);
    MPI_Intercomm_create(group, 0, comm, !rank, 9, &both);
    fill(data, 0, length, rank);
    if (is_broadcast)
        MPI_Bcast(rank ? room.data : data.data, length, rank ? room.type : data.type, rank ? 0 : MPI_ROOT, both);
    else
        MPI_Allgather(data.data, length, data.type, room.data, length, room.type, both);
    for (int i = 0; i < (rank ? 1 : is_broadcast ? 0 : size - 1); i++)
        expect(room, i * length, length, rank ? 0 : 1 + i);
    MPI_Comm_free(&both);
    MPI_Comm_free(&group);
}

// ---- Windows

static void synchronise(MPI_Win window, int style, bool opens)
{
    MPI_Group all;
    MPI_Comm_group(comm, &all);
    if (style == 0) {
        MPI_Win_fence(0, window);
    } else if (style == 1 && opens) {
        MPI_Win_post(all, 0, window);
        MPI_Win_start(all, 0, window);
    } else if (style == 1) {
        MPI_Win_complete(window);
        MPI_Win_wait(window);
    } else if (opens) {
        MPI_Barrier(comm);
        MPI_Win_lock_all(0, window);
    } else {
        MPI_Win_unlock_all(window);
        MPI_Barrier(comm);
    }
    MPI_Group_free(&all);
}

// Each round writes over the last one's state.
static void puts_and_gets(void)
{
    int length = any_count(), style = pick(is_near ? 3 : 2), stride = 1 + pick(2), next = (rank + 1) % size;
    struct buffer exposed = buffer_of(1 + length, stride), data = any_buffer(length), room = any_buffer(length);
    MPI_Win window;
    // Not every library has windows on one rank.
    if (size == 1)
        return;
    MPI_Win_create(exposed.data, (MPI_Aint)sizeof(int) * (1 + length) * stride, sizeof(int), MPI_INFO_NULL, comm,
                   &window);
    for (int round = 0; round < 3; round++) {
        fill(data, 0, length, round * size + next);
        synchronise(window, style, true);
        MPI_Put(data.data, length, data.type, next, stride, length, exposed.type, window);
        synchronise(window, style, false);
        expect(exposed, 1, length, round * size + rank);
    }
    if (is_near && style != 1) {
        synchronise(window, style, true);
        MPI_Get(room.data, length, room.type, next, stride, length, exposed.type, window);
        synchronise(window, style, false);
    }
    // Under a lock, a byte that is only partly undefined counts as defined.
    for (int i = 0; is_near && style != 1 && i < length; i++) {
        uint32_t bits = bits_of(2 * size + next, i);
        for (int shift = 0; style == 2 && shift < 32; shift += 8)
            bits &= (bits >> shift & 0xff) == 0xff ? UINT32_MAX : ~(0xffU << shift);
        expect_bits(at(room, i), bits, i);
    }
    MPI_Win_free(&window);
}

static void shared_window(void)
{
    int length = any_count(), unit = 0, *own = NULL, *first = NULL;
    MPI_Aint part = 0;
    MPI_Win window;
    if (!is_near || size == 1)
        return;
    MPI_Win_allocate_shared(length * (MPI_Aint)sizeof(int), 1, MPI_INFO_NULL, comm, &own, &window);
    MPI_Win_shared_query(window, 0, &part, &unit, &first);
    for (int round = 0; round < 3; round++) {
        int *theirs = first + (size_t)(rank + round) % size * length;
        for (int i = 0; i < length; i++)
            (void)VALGRIND_SET_VBITS(&theirs[i], &(uint32_t){bits_of(round, i) ? UINT32_MAX : 0}, sizeof(int));
        MPI_Win_fence(0, window);
        for (int i = 0; i < length * size; i++)
            expect_bits(&first[i], bits_of(round, i % length) ? UINT32_MAX : 0, i);
        MPI_Win_fence(0, window);
    }
    MPI_Win_free(&window);
}

// ---- The plan

static void choose_comm(void)
{
    int kind = pick(4), world_rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    if (kind == 0)
        MPI_Comm_split(MPI_COMM_WORLD, world_rank == 1, -world_rank, &comm);
    else if (kind == 1)
        MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &comm);
    else if (kind == 2)
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    else
        comm = MPI_COMM_WORLD;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
}

int main(int argc, char **argv)
{
#define PATTERN(name)                                                                                                  \
    {                                                                                                                  \
#name, name                                                                                                    \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } patterns[] = {PATTERN(messages),   PATTERN(broadcast),      PATTERN(messages),      PATTERN(gather),
                    PATTERN(ring),       PATTERN(reduce),         PATTERN(puts_and_gets), PATTERN(scatter),
                    PATTERN(all_to_all), PATTERN(messages),       PATTERN(neighbours),    PATTERN(reduce),
                    PATTERN(burst),      PATTERN(between_groups), PATTERN(shared_window)};
    MPI_Init(&argc, &argv);
    if (argc != 4)
        MPI_Abort(MPI_COMM_WORLD, 2);
    is_near = !strcmp(argv[3], "near");
    for (step = 0; step < strtol(argv[2], NULL, 10); step++) {
        plan = mixed(strtoull(argv[1], NULL, 10), step);
        choose_comm();
        form = pick(4);
        pattern = patterns[step % (sizeof patterns / sizeof *patterns)].name;
        patterns[step % (sizeof patterns / sizeof *patterns)].run();
        free_buffers();
        if (comm != MPI_COMM_WORLD)
            MPI_Comm_free(&comm);
    }
    printf("%d undefined ints arrived\n", undefined_count);
    return MPI_Finalize();
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
