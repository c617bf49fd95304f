// The traffic tables. They grow with call sites and peers, never with calls.
#include "runtime/tools/mpi/traffic.h"

#include <stdlib.h>
#include <string.h>

#include "common/containers/map.h"
#include "runtime/findings/output.h"

struct site {
    struct record_mpi_call row;
    const struct mpi_function *function;
    uint64_t address;
    const struct module *module; // NULL for code in no file
    struct site *next;           // at the same address
};

// Sites are never freed, so a thread may remember some and count there without the lock.
struct recent_sites {
    struct site *items[32];
};
THREAD_STATE(struct recent_sites, recent_sites_of);
DEFINE_THREAD_STATE(struct recent_sites, recent_sites_of);

static struct map sites_by_address;
static VECTOR(struct site *) sites;
static struct record_mpi_messages *messages; // by world rank
static uint64_t sizes[65];

static bool is_site_of(const struct site *site, uint64_t address, const struct mpi_function *function)
{
    return site->address == address && site->function == function && (!site->module || site->module->is_loaded);
}

static struct site *site_for(uint64_t address, const struct mpi_function *function)
{
    struct site *first = map_get_pointer(&sites_by_address, address);
    for (struct site *site = first; site; site = site->next)
        if (is_site_of(site, address, function))
            return site;
    struct site *site = xmalloc(sizeof *site);
    *site =
        (struct site){.row = {.function = module_code_ref((uint64_t)function->real), .site = module_code_ref(address)},
                      .function = function,
                      .address = address,
                      .module = module_at(address),
                      .next = first};
    map_put(&sites_by_address, address, (uint64_t)site);
    return *VECTOR_PUSH(&sites) = site;
}

// The row of the innermost call. The caller may hold the lock or not.
static struct record_mpi_call *row_of_call(struct thread *thread, const struct mpi_function *function)
{
    uint64_t address = call_stack_site(thread, 0);
    struct recent_sites *recent = recent_sites_of(thread);
    struct site **site = &recent->items[address % COUNT_OF(recent->items)];
    if (UNLIKELY(!*site || !is_site_of(*site, address, function))) {
        thread_need_libc(thread);
        lock_acquire(&mpi.lock);
        *site = site_for(address, function);
        lock_release(&mpi.lock);
    }
    return &(*site)->row;
}

struct record_mpi_call *traffic_count_call(struct thread *thread, const struct mpi_function *function)
{
    bool moves_data = function->position[ARG_SENDBUF] || function->position[ARG_RECVBUF];
    if (!moves_data && call_stack_function(thread, 0) != (uint64_t)function->real)
        return NULL;
    struct record_mpi_call *row = row_of_call(thread, function);
    row->calls++;
    return row;
}

enum hook_action traffic_count_reading(struct thread *thread, void *function)
{
    if (call_stack_function(thread, 0) != (uint64_t)((const struct mpi_function *)function)->real)
        return HOOK_RUN;
    __atomic_fetch_add(&row_of_call(thread, function)->calls, 1, __ATOMIC_RELAXED);
    return HOOK_RUN;
}

void traffic_count_message(int peer, uint64_t bytes)
{
    sizes[bytes ? 64 - __builtin_clzll(bytes) : 0]++;
    if (peer < 0 || peer >= mpi.world.size)
        return;
    if (!messages)
        messages = xcalloc(mpi.world.size, sizeof *messages);
    messages[peer].to = shown_rank(peer);
    messages[peer].count++;
    messages[peer].bytes += bytes;
}

static void append_rows(enum record_type type, void *rows, size_t size)
{
    if (size)
        record_append(type, rows, size);
    free(rows);
}

void traffic_write(void)
{
    VECTOR(struct record_mpi_call) calls = {0};
    for (size_t i = 0; i < sites.count; i++)
        if (sites.items[i]->row.calls || sites.items[i]->row.bytes_received)
            *VECTOR_PUSH(&calls) = sites.items[i]->row;
    append_rows(RECORD_MPI_CALLS, calls.items, calls.count * sizeof *calls.items);

    VECTOR(struct record_mpi_messages) peers = {0};
    for (int peer = 0; messages && peer < mpi.world.size; peer++)
        if (messages[peer].count)
            *VECTOR_PUSH(&peers) = messages[peer];
    append_rows(RECORD_MPI_MESSAGES, peers.items, peers.count * sizeof *peers.items);

    VECTOR(struct record_mpi_sizes) bins = {0};
    for (size_t bits = 0; bits < COUNT_OF(sizes); bits++)
        if (sizes[bits])
            *VECTOR_PUSH(&bins) = (struct record_mpi_sizes){bits, sizes[bits]};
    append_rows(RECORD_MPI_SIZES, bins.items, bins.count * sizeof *bins.items);
}

void traffic_zero(void)
{
    for (size_t i = 0; i < sites.count; i++) {
        struct record_mpi_call *row = &sites.items[i]->row;
        *row = (struct record_mpi_call){.function = row->function, .site = row->site};
    }
    free(messages);
    messages = NULL;
    memset(sizes, 0, sizeof sizes);
}
