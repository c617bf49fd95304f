// build: gcc -O0 -g -w
// Blocks and pools that the program declares by client request get red zones, frees and leaks like malloc's.
// EXPECT: all(any(text in f['detail'] for f in json['findings']) for text in ["0 bytes after a block of size 10 alloc'd", "3 bytes inside a block of size 20 free'd"])
#include <assert.h>
#include <stdlib.h>
#include <valgrind/memcheck.h>

static _Alignas(16) char arena[4096];
static volatile char seen;
static int pool, moved_pool, outer_pool;

static void use_blocks(void)
{
    char *block = arena + 16;
    VALGRIND_MALLOCLIKE_BLOCK(block, 10, 8, 0);
    block[10] = 1;          // BUG: InvalidWrite
    if (block[0]) seen = 1; // BUG: UninitCondition
    VALGRIND_RESIZEINPLACE_BLOCK(block, 10, 20, 8);
    block[19] = 1;
    VALGRIND_RESIZEINPLACE_BLOCK(block, 11, 30, 8); // BUG: InvalidFree
    VALGRIND_FREELIKE_BLOCK(block, 8);
    seen = block[3];                                  // BUG: InvalidRead
    VALGRIND_FREELIKE_BLOCK(block, 8);                // BUG: InvalidFree
    VALGRIND_MALLOCLIKE_BLOCK(arena + 256, 32, 0, 1); // BUG: Leak_DefinitelyLost
    if (arena[256]) seen = 1;
}

static void use_pools(void)
{
    char *memory = malloc(1024);
    VALGRIND_MAKE_MEM_NOACCESS(memory, 1024);
    VALGRIND_CREATE_MEMPOOL(&pool, 0, 1);
    for (int i = 0; i < 3; i++)
        VALGRIND_MEMPOOL_ALLOC(&pool, memory + 100 * i, 50);
    VALGRIND_MEMPOOL_TRIM(&pool, memory + 10, 110);
    seen = memory[10] + memory[119];
    seen = memory[9];                           // BUG: InvalidRead
    seen = memory[120];                         // BUG: InvalidRead
    VALGRIND_MEMPOOL_FREE(&pool, memory + 200); // BUG: InvalidFree
    VALGRIND_MOVE_MEMPOOL(&pool, &moved_pool);
    assert(!VALGRIND_MEMPOOL_EXISTS(&pool) && VALGRIND_MEMPOOL_EXISTS(&moved_pool));
    VALGRIND_MEMPOOL_FREE(&pool, memory + 100); // BUG: ClientCheck
    VALGRIND_MEMPOOL_CHANGE(&moved_pool, memory + 100, memory + 104, 8);
    VALGRIND_MEMPOOL_FREE(&moved_pool, memory + 104);
    VALGRIND_DESTROY_MEMPOOL(&moved_pool);
    seen = memory[10]; // BUG: InvalidRead

    VALGRIND_CREATE_MEMPOOL_EXT(&outer_pool, 0, 0, VALGRIND_MEMPOOL_METAPOOL | VALGRIND_MEMPOOL_AUTO_FREE);
    VALGRIND_MEMPOOL_ALLOC(&outer_pool, memory + 512, 256);
    VALGRIND_MALLOCLIKE_BLOCK(memory + 528, 16, 0, 0);
    VALGRIND_MEMPOOL_FREE(&outer_pool, memory + 512);
    free(memory);
}

int main(void)
{
    use_blocks();
    use_pools();
    return 0;
}
