// Memcheck's client requests, and those of Valgrind's core that are about heap blocks.
#include "runtime/tools/memcheck/checker.h"
#include "runtime/tools/memcheck/custom_blocks.h"
#include "runtime/tools/memcheck/leaks.h"
#include "runtime/tools/memcheck/mpigrind.h"

enum request_number {
    MALLOCLIKE_BLOCK = 0x1301,
    FREELIKE_BLOCK,
    CREATE_MEMPOOL,
    DESTROY_MEMPOOL,
    MEMPOOL_ALLOC,
    MEMPOOL_FREE,
    MEMPOOL_TRIM,
    MOVE_MEMPOOL,
    MEMPOOL_CHANGE,
    MEMPOOL_EXISTS,
    RESIZEINPLACE_BLOCK,

    MAKE_MEM_NOACCESS = 'M' << 24 | 'C' << 16,
    MAKE_MEM_UNDEFINED,
    MAKE_MEM_DEFINED,
    DISCARD,
    CHECK_MEM_IS_ADDRESSABLE,
    CHECK_MEM_IS_DEFINED,
    DO_LEAK_CHECK,
    COUNT_LEAKS,
    GET_VBITS,
    SET_VBITS,
    CREATE_BLOCK,
    MAKE_MEM_DEFINED_IF_ADDRESSABLE,
    COUNT_LEAK_BLOCKS,
    ENABLE_ADDR_ERROR_REPORTING_IN_RANGE,
    DISABLE_ADDR_ERROR_REPORTING_IN_RANGE,
};

enum { VBITS_DONE = 1, VBITS_UNADDRESSABLE = 3 };
#define MARKED UINT64_MAX // what the requests that change shadow answer

static stack_id here(struct thread *thread)
{
    return call_stack_capture(thread, thread->registers.pc, 0);
}

static void report_check(struct thread *thread, uint64_t address, bool is_undefined)
{
    struct finding finding = {.kind = FINDING_CLIENT_CHECK, .stack = here(thread)};
    finding.headline = is_undefined ? "Uninitialised byte(s) found during client check request"
                                    : "Unaddressable byte(s) found during client check request";
    finding.is_about_undefined = is_undefined;
    finding.access_size = is_undefined; // one request can give both
    if (!mode_is_mpi(thread->mode))
        report_at_address(thread, finding, address, is_undefined ? shadow_origin(address) : 0);
}

// Returns the first bad byte, or 0.
static uint64_t check_range(struct thread *thread, uint64_t start, uint64_t size, bool must_be_defined)
{
    uint64_t addressable = shadow_find_unaddressable(start, size);
    uint64_t good = must_be_defined ? shadow_find(start, addressable, SHADOW_UNDEFINED) : addressable;
    if (good < addressable)
        report_check(thread, start + good, true);
    if (addressable < size)
        report_check(thread, start + addressable, false);
    return good < size ? start + good : 0;
}

static uint64_t transfer_bits(struct thread *thread, uint64_t start, uint64_t bits, uint64_t size, bool sets)
{
    if (shadow_find_unaddressable(start, size) < size || shadow_find_unaddressable(bits, size) < size)
        return VBITS_UNADDRESSABLE;
    origin_id origin = sets ? origin_make(ORIGIN_REQUEST, here(thread)) : 0;
    uint8_t piece[1024];
    for (uint64_t at = 0; at < size; at += sizeof piece) {
        unsigned length = min_u64(size - at, sizeof piece);
        if (sets) {
            if (!guest_read(piece, bits + at, length))
                return VBITS_UNADDRESSABLE;
            shadow_store(start + at, length, piece, origin);
        } else {
            shadow_load(start + at, length, piece);
            if (!guest_write(bits + at, piece, length))
                return VBITS_UNADDRESSABLE;
        }
    }
    if (!sets)
        shadow_define(bits, size);
    return VBITS_DONE;
}

static void count_leaks(const uint64_t places[4], bool counts_blocks)
{
    struct leak_summary summary = leak_last_summary();
    struct leak_amount lost = summary.by_reach[REACH_LOST], indirect = summary.by_reach[REACH_INDIRECTLY_LOST];
    const struct leak_amount amounts[] = {{lost.bytes + indirect.bytes, lost.blocks + indirect.blocks},
                                          summary.by_reach[REACH_POSSIBLE],
                                          summary.by_reach[REACH_CERTAIN],
                                          summary.suppressed};
    for (size_t i = 0; i < COUNT_OF(amounts); i++)
        guest_write(places[i], counts_blocks ? &amounts[i].blocks : &amounts[i].bytes, sizeof(uint64_t));
}

static bool handle_block_request(struct thread *thread, const uint64_t request[6], uint64_t *result)
{
    switch (request[0]) {
    case MALLOCLIKE_BLOCK:
        custom_allocate(thread, request[1], request[2], request[3], request[4]);
        return true;
    case RESIZEINPLACE_BLOCK:
        custom_resize(thread, request[1], request[2], request[3], request[4]);
        return true;
    case FREELIKE_BLOCK:
        custom_free(thread, request[1]);
        return true;
    case CREATE_MEMPOOL:
        pool_create(request[1], request[2], request[3], request[4]);
        return true;
    case DESTROY_MEMPOOL:
        pool_destroy(thread, request[1]);
        return true;
    case MEMPOOL_ALLOC:
        pool_allocate(thread, request[1], request[2], request[3]);
        return true;
    case MEMPOOL_FREE:
        pool_free(thread, request[1], request[2]);
        return true;
    case MEMPOOL_TRIM:
        pool_trim(thread, request[1], request[2], request[3]);
        return true;
    case MOVE_MEMPOOL:
        pool_move(thread, request[1], request[2]);
        return true;
    case MEMPOOL_CHANGE:
        pool_change(thread, request[1], request[2], request[3], request[4]);
        return true;
    case MEMPOOL_EXISTS:
        *result = pool_exists(request[1]);
        return true;
    case CREATE_BLOCK: {
        char *name = guest_string(request[3]);
        *result = name ? describe_name_range(request[1], request[2], name, here(thread)) : UINT64_MAX;
        return true;
    }
    case DISCARD:
        *result = !describe_forget(request[2]);
        return true;
    default:
        return false;
    }
}

static bool handle_leak_request(struct thread *thread, const uint64_t request[6], uint64_t *result)
{
    switch (request[0]) {
    case DO_LEAK_CHECK:
        leak_check(thread, request[1] == 0, request[2] <= DELTA_NEW ? request[2] : DELTA_ANY);
        *result = 0;
        return true;
    case COUNT_LEAKS:
    case COUNT_LEAK_BLOCKS:
        count_leaks(request + 1, request[0] == COUNT_LEAK_BLOCKS);
        *result = 0;
        return true;
    default:
        return false;
    }
}

bool requests_handle(struct thread *thread, const uint64_t request[6], uint64_t *result)
{
    uint64_t start = request[1], size = request[2];
    switch (request[0]) {
    case MAKE_MEM_NOACCESS:
    case MAKE_MEM_DEFINED:
        shadow_fill(start, size, request[0] == MAKE_MEM_NOACCESS ? SHADOW_NO_ACCESS : 0);
        *result = MARKED;
        return true;
    case MAKE_MEM_UNDEFINED:
        shadow_make_undefined(start, size, origin_make(ORIGIN_REQUEST, here(thread)));
        *result = MARKED;
        return true;
    case MAKE_MEM_DEFINED_IF_ADDRESSABLE:
        shadow_define(start, size);
        *result = MARKED;
        return true;
    case CHECK_MEM_IS_ADDRESSABLE:
    case CHECK_MEM_IS_DEFINED:
        *result = check_range(thread, start, size, request[0] == CHECK_MEM_IS_DEFINED);
        return true;
    case GET_VBITS:
    case SET_VBITS:
        *result = transfer_bits(thread, start, request[2], request[3], request[0] == SET_VBITS);
        return true;
    case ENABLE_ADDR_ERROR_REPORTING_IN_RANGE:
    case DISABLE_ADDR_ERROR_REPORTING_IN_RANGE:
        report_ignore_range(start, size, request[0] == DISABLE_ADDR_ERROR_REPORTING_IN_RANGE);
        *result = 1;
        return true;
    case MPIGRIND_REQUEST_PRINT_ORIGIN:
        print_origin(request);
        return true;
    default:
        return handle_block_request(thread, request, result) || handle_leak_request(thread, request, result);
    }
}
