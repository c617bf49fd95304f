// Uses jemalloc's arenas, mimalloc's heaps or TBB's pools. With no argument it uses them rightly, and asserts what the
// library promises. With one, it makes the mistakes that are marked.
#include <cassert>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

static volatile char seen;

// Memory that the program lends to a heap.
alignas(1 << 21) static char buffer[16 << 20];
static size_t lent;

static bool is_in_buffer(const void *block)
{
    return block >= buffer && block < buffer + sizeof buffer;
}

static bool is_all(const char *block, char value, size_t size)
{
    return block[0] == value && !memcmp(block, block + 1, size - 1);
}

#if defined JEMALLOC
#include <jemalloc/jemalloc.h>

static void *lend(extent_hooks_t *, void *wanted, size_t size, size_t alignment, bool *zero, bool *commit, unsigned)
{
    size_t start = (lent + alignment - 1) / alignment * alignment;
    if (wanted || start + size > sizeof buffer)
        return nullptr;
    lent = start + size;
    *commit = true;
    return *zero ? memset(buffer + start, 0, size) : buffer + start;
}

static bool purge(extent_hooks_t *, void *start, size_t, size_t offset, size_t length, unsigned)
{
    memset((char *)start + offset, 0, length);
    return false;
}

static extent_hooks_t hooks = {lend, nullptr, nullptr, nullptr, nullptr, nullptr, purge,
                               [](extent_hooks_t *, void *, size_t, size_t, size_t, bool, unsigned) { return false; }};

struct Heap {
    unsigned index;
    int flags;

    explicit Heap(bool borrows = false)
    {
        extent_hooks_t *own = &hooks;
        size_t size = sizeof index;
        assert(!mallctl("arenas.create", &index, &size, borrows ? &own : nullptr, borrows ? sizeof own : 0));
        flags = MALLOCX_ARENA(index) | MALLOCX_TCACHE_NONE;
    }
    void control(const char *setting)
    {
        char name[40];
        snprintf(name, sizeof name, "arena.%u.%s", index, setting);
        assert(!mallctl(name, nullptr, nullptr, nullptr, 0));
    }
    void reset()
    {
        size_t mib[3], length = 3;
        assert(!mallctlnametomib("arena.0.reset", mib, &length));
        mib[1] = index;
        assert(!mallctlbymib(mib, length, nullptr, nullptr, nullptr, 0));
    }
    void destroy() { control("destroy"); }
    char *make(size_t size) { return (char *)mallocx(size, flags); }
    char *aligned(size_t size, size_t alignment) { return (char *)mallocx(size, flags | MALLOCX_ALIGN(alignment)); }
    char *resize(char *block, size_t size) { return (char *)rallocx(block, size, flags); }
    void release(char *block) { dallocx(block, MALLOCX_TCACHE_NONE); }
    bool has(void *block)
    {
        unsigned found;
        size_t size = sizeof found;
        return !mallctl("arenas.lookup", &found, &size, &block, sizeof block) && found == index;
    }
};

static void use_own_features()
{
    Heap heap(true);
    char *block = heap.resize(strdup("from malloc"), 50);
    assert(is_in_buffer(block) && !strcmp(block, "from malloc") && sallocx(block, 0) == 50);
    block = (char *)rallocx(block, 300, heap.flags | MALLOCX_ZERO | MALLOCX_ALIGN(256));
    assert((uintptr_t)block % 256 == 0 && !strcmp(block, "from malloc") && is_all(block + 50, 0, 250));
    sdallocx(block, 300, heap.flags | MALLOCX_ALIGN(256));
    heap.release(heap.make(1 << 20));
    heap.control("purge");

    unsigned cache, first = 0;
    size_t size = sizeof cache;
    assert(!mallctl("tcache.create", &cache, &size, nullptr, 0));
    for (int i = 0; i < 50; i++)
        sdallocx(memset(mallocx(64, MALLOCX_ARENA(heap.index) | MALLOCX_TCACHE(cache)), 1, 64), 64, MALLOCX_TCACHE(cache));
    assert(!mallctl("tcache.destroy", nullptr, nullptr, &cache, sizeof cache));

    assert(!mallctl("thread.arena", nullptr, nullptr, &heap.index, sizeof heap.index));
    assert(!posix_memalign((void **)&block, 64, 100000) && is_in_buffer(block) && (uintptr_t)block % 64 == 0);
    delete new long;
    assert(!mallctl("thread.arena", nullptr, nullptr, &first, sizeof first));
    assert(!mallctl("thread.tcache.flush", nullptr, nullptr, nullptr, 0));
    block = (char *)malloc(100000);
    assert(!heap.has(block));
    free(block);
    heap.destroy();
}

#elif defined MIMALLOC
#include <mimalloc.h>
#include <sys/mman.h>

struct Heap {
    mi_heap_t *heap = mi_heap_new();

    void destroy() { mi_heap_destroy(heap); }
    void reset()
    {
        destroy();
        heap = mi_heap_new();
    }
    char *make(size_t size) { return (char *)mi_heap_malloc(heap, size); }
    char *aligned(size_t size, size_t alignment) { return (char *)mi_heap_malloc_aligned(heap, size, alignment); }
    char *resize(char *block, size_t size) { return (char *)mi_heap_realloc(heap, block, size); }
    void release(char *block) { mi_free(block); }
    bool has(void *block) { return mi_heap_contains_block(heap, block); }
};

static bool count_texts(const mi_heap_t *, const mi_heap_area_t *, void *block, size_t, void *count)
{
    *(int *)count += block && !strcmp((char *)block, "text");
    return true;
}

static void use_own_features()
{
    Heap heap;
    char *plain = strdup("text");
    assert(!heap.has(plain));
    char *texts[] = {heap.resize(plain, 50), mi_heap_strndup(heap.heap, "texts", 4),
                     strcpy((char *)mi_heap_malloc_small(heap.heap, MI_SMALL_SIZE_MAX), "text")};
    int count = 0;
    assert(mi_heap_visit_blocks(heap.heap, true, count_texts, &count) && count == 3);
    texts[0] = (char *)mi_heap_rezalloc(heap.heap, mi_heap_zalloc(heap.heap, 10), 500);
    assert(is_all(texts[0], 0, 500) && mi_usable_size(texts[0]) == 500);
    char *path = mi_heap_realpath(heap.heap, "/", nullptr), *odd = (char *)mi_malloc_aligned_at(30, 64, 8);
    assert(!strcmp(path, "/") && heap.has(path) && (uintptr_t)(odd + 8) % 64 == 0);
    mi_free(odd);

    mi_heap_t *before = mi_heap_set_default(heap.heap);
    assert(heap.has(malloc(10)) && heap.has(new long) && is_all((char *)mi_zalloc_small(MI_SMALL_SIZE_MAX), 0, 1000));
    mi_heap_set_default(before);
    heap.destroy();

    Heap deleted;
    char *survivor = strcpy(deleted.make(10), "lives on");
    mi_heap_delete(deleted.heap);
    Heap().destroy();
    assert(!strcmp(survivor, "lives on"));
    free(survivor);
    mi_collect(true);

    const size_t size = 64 << 20;
    char *space = (char *)mmap(nullptr, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    space += -(uintptr_t)space % size;
    mi_arena_id_t arena;
    assert(mi_manage_os_memory_ex(space, size, true, false, true, -1, true, &arena));
    Heap own = {mi_heap_new_in_arena(arena)};
    assert((size_t)(own.make(100) - space) < size);
    own.destroy();
}

#else
#define TBB_PREVIEW_MEMORY_POOL 1
#include <tbb/memory_pool.h>

static void *lend(intptr_t, size_t &size)
{
    size = sizeof buffer;
    return buffer;
}

static int take_back(intptr_t, void *start, size_t size)
{
    memset(start, 0, size);
    free(start);
    return 0;
}

struct Heap {
    rml::MemoryPool *pool;

    explicit Heap(bool borrows = false)
    {
        rml::MemPoolPolicy fixed(lend, nullptr, 0, true), growing([](intptr_t, size_t &size) { return malloc(size); }, take_back);
        assert(rml::pool_create_v1(0, borrows ? &fixed : &growing, &pool) == rml::POOL_OK);
    }
    void destroy() { rml::pool_destroy(pool); }
    void reset() { rml::pool_reset(pool); }
    char *make(size_t size) { return (char *)rml::pool_malloc(pool, size); }
    char *aligned(size_t size, size_t alignment) { return (char *)rml::pool_aligned_malloc(pool, size, alignment); }
    char *resize(char *block, size_t size) { return (char *)rml::pool_realloc(pool, block, size); }
    void release(char *block) { assert(rml::pool_free(pool, block) || seen); }
    bool has(void *block) { return rml::pool_identify(block) == pool; }
};

static void use_own_features()
{
    Heap heap(true);
    char *block = strcpy(heap.make(10), "kept");
    assert(!heap.resize(block, sizeof buffer) && !strcmp(block, "kept") && rml::pool_msize(heap.pool, block) == 10);
    assert(!heap.resize(block, 0));
    heap.destroy();

    typedef tbb::memory_pool_allocator<char> Inner;
    tbb::memory_pool<tbb::scalable_allocator<char>> outer;
    tbb::memory_pool<Inner> inner{Inner(outer)};
    std::vector<int, tbb::memory_pool_allocator<int>> numbers{tbb::memory_pool_allocator<int>(inner)};
    for (int i = 0; i < 50000; i++)
        numbers.push_back(i);
    assert(numbers[777] == 777);
}
#endif

static void churn(Heap &heap)
{
    char *blocks[16] = {};
    size_t sizes[16] = {};
    for (unsigned step = 1, random = 1; step < 400; step++) {
        random = random * 1103515245 + 12345;
        size_t slot = random >> 8 & 15, size = 2 + (random >> 12) % (step % 20 ? 500 : 300000), alignment = 16 << step % 11;
        char *&block = blocks[slot];
        if (!block) {
            block = step % 2 ? heap.make(size) : heap.aligned(size, alignment);
            assert(step % 2 || (uintptr_t)block % alignment == 0);
        } else if (step % 3) {
            block = heap.resize(block, size);
            assert(is_all(block, slot, size < sizes[slot] ? size : sizes[slot]));
        } else {
            assert(heap.has(block) && is_all(block, slot, sizes[slot]));
            heap.release(block);
            block = nullptr;
            continue;
        }
        memset(block, slot, sizes[slot] = size);
    }
}

static void use_rightly()
{
    Heap heap;
    churn(heap);
    heap.reset();
    churn(heap);
    char *shared = heap.make(10);
    std::thread([&] {
        Heap own;
        churn(own);
        own.destroy();
        heap.release(shared);
    }).join();
    heap.destroy();
#ifndef MIMALLOC
    Heap borrower(true);
    churn(borrower);
    assert(is_in_buffer(borrower.make(10)));
    borrower.destroy();
    memset(buffer, 0, sizeof buffer);
    lent = 0;
#endif
    use_own_features();
    memset(buffer, 0, sizeof buffer);
}

static Heap *lasting;

static __attribute__((noinline)) void use_wrongly()
{
    Heap &heap = *(lasting = new Heap);
    char *block = heap.make(32), *large = heap.make(100000);
    block[32] = 1;    // InvalidWrite: 0 bytes after a block of size 32 alloc'd
    seen = block[-1]; // InvalidRead: 1 bytes before a block of size 32 alloc'd
    block[0] = 0;
    char *moved = heap.resize(block, 5000);
    if (moved[0] || moved[1]) // UninitCondition
        seen = 1;
    seen = block[0]; // InvalidRead: 0 bytes inside a block of size 32 free'd
    heap.release(moved);
    moved[9] = 1; // InvalidWrite: 9 bytes inside a block of size 5,000 free'd
    seen = 1;
    heap.release(moved);     // InvalidFree: 0 bytes inside a block of size 5,000 free'd
    heap.release(large + 8); // InvalidFree: 8 bytes inside a block of size 100,000 alloc'd
    block = heap.make(700);
    heap.reset();
    seen = block[600]; // InvalidRead: 600 bytes inside a block of size 700 free'd
    heap.make(24);     // Leak_DefinitelyLost
    heap.make(200000); // Leak_DefinitelyLost

    Heap brief;
    block = brief.make(900);
    brief.destroy();
    // jemalloc has unmapped it.
    signal(SIGSEGV, [](int) { _Exit(0); });
    seen = block[800]; // InvalidRead: 800 bytes inside a block of size 900 free'd
}

int main(int count, char **) // NOLINT(bugprone-exception-escape): that would fail the test, as it should
{
    if (count == 1)
        use_rightly();
    else
        use_wrongly();
}
