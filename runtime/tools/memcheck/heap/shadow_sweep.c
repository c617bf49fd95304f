// Gives back the shadow of large blocks as the program fills them. Shadow that is all zero can be the kernel's zero
// page, which takes no memory and stays in the processor's cache.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "common/clock.h"
#include "runtime/services/shadow/shadow.h"
#include "runtime/tools/memcheck/heap/span.h"

enum {
    PIECE = 1 << 20,
    SMALLEST_PAGE = 4096,
    PIECES_AT_ONCE = 64,
    GROWTH_WORTH_A_SWEEP = 16 << 20,
    REST_FACTOR = 8, // the program runs this many times as long as a sweep has stopped it
};
// In place of a hint.
#define GIVEN_BACK UINT32_MAX
#define REMAPPED_WHILE_PENDING (UINT32_MAX - 1)

// Tries first where the piece was last seen not to be zero, and leaves the next such place there.
static bool is_all_zero(const uint8_t *shadow, uint32_t *hint)
{
    static const uint8_t zeros[SMALLEST_PAGE];
    for (uint32_t done = 0; done < PIECE; done += sizeof zeros, *hint = (*hint + sizeof zeros) % PIECE)
        if (memcmp(shadow + *hint, zeros, sizeof zeros) != 0)
            return false;
    return true;
}

// As MPI copies a message in, it reads the pattern that marks the buffer as pending, whose pages then count as
// resident.
static void sweep_piece(uint64_t shadow, uint32_t *hint)
{
    const uint8_t *bytes = (const uint8_t *)shadow;
    if (*bytes & SHADOW_PENDING) {
        if (*hint != REMAPPED_WHILE_PENDING && !memcmp(bytes, bytes + 1, PIECE - 1) &&
            shadow_replace_pages(shadow, PIECE, *bytes))
            *hint = REMAPPED_WHILE_PENDING;
        return;
    }
    if (*hint == REMAPPED_WHILE_PENDING)
        *hint = 0;
    if (is_all_zero(bytes, hint) && shadow_replace_pages(shadow, PIECE, 0))
        *hint = GIVEN_BACK;
}

// Reading the shadow of a piece that the program has not reached would only bring that into memory.
static void sweep_pieces(uint64_t shadow, uint32_t *nonzero_hints, size_t count)
{
    static unsigned char is_resident[PIECES_AT_ONCE * (PIECE / SMALLEST_PAGE)];
    size_t pages = PIECE / process.page_size, first = 0;
    while (first < count && nonzero_hints[first] == GIVEN_BACK)
        first++;
    if (first == count ||
        mincore((void *)align_down(shadow - SHADOW_OFFSET, process.page_size), count * PIECE, is_resident))
        return;
    for (size_t i = first; i < count; i++)
        if (nonzero_hints[i] != GIVEN_BACK && is_resident[i * pages] & is_resident[(i + 1) * pages - 1] & 1)
            sweep_piece(shadow + i * PIECE, &nonzero_hints[i]);
}

static void sweep_span(struct span *span)
{
    uint64_t first = align_up(span->start + SHADOW_OFFSET, process.page_size) + process.page_size;
    size_t count = (span->start + span->size + SHADOW_OFFSET - first) / PIECE;
    if (!span->nonzero_hints)
        span->nonzero_hints = xcalloc(count, sizeof *span->nonzero_hints);
    for (size_t done = 0; done < count; done += PIECES_AT_ONCE)
        sweep_pieces(first + done * PIECE, span->nonzero_hints + done, min_u64(count - done, PIECES_AT_ONCE));
}

void heap_sweep_shadow(unsigned period_ms)
{
    static uint64_t faults_before, periods_of_rest;
    struct rusage usage;
    if (periods_of_rest) {
        periods_of_rest--;
        return;
    }
    if (!span_has_been_huge() || getrusage(RUSAGE_SELF, &usage) ||
        (usage.ru_minflt - faults_before) * process.page_size < GROWTH_WORTH_A_SWEEP)
        return;
    faults_before = usage.ru_minflt;
    uint64_t started = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    world_stop();
    // A span that is used again would need its shadow back at once.
    struct span *span;
    for (uint32_t id = 1; (span = span_by_id(id)); id++)
        if (span->is_fresh && span->size >= HUGE_SPAN && span->slots_carved && span->slots->state == SLOT_LIVE)
            sweep_span(span);
    world_resume();
    periods_of_rest = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - started) * REST_FACTOR / (period_ms * 1000000ULL);
}
