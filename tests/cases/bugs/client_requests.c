// build: gcc -O0 -g -w
// Memcheck's requests about shadow memory and leaks: what each answers, and what it makes a later access.
// EXPECT: any('2 bytes inside a mesh of size 8 client-defined' in f['detail'] for f in json['findings'])
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <valgrind/memcheck.h>

static volatile char seen;
static void *kept;

static void count_leaks(unsigned long *bytes, unsigned long *blocks)
{
    unsigned long possible, reachable, suppressed;
    VALGRIND_DO_QUICK_LEAK_CHECK;
    VALGRIND_COUNT_LEAKS(*bytes, possible, reachable, suppressed);
    VALGRIND_COUNT_LEAK_BLOCKS(*blocks, possible, reachable, suppressed);
}

static void hide(void)
{
    kept = (void *)~(unsigned long)malloc(77); // BUG: Leak_DefinitelyLost
}

int main(void)
{
    char *bytes = calloc(16, 1);
    unsigned char bits[4] = {0, 0xff, 0x0f, 0}, read_back[4];
    assert(VALGRIND_SET_VBITS(bytes, bits, 4) == 1 && VALGRIND_GET_VBITS(bytes, read_back, 4) == 1);
    assert(!memcmp(bits, read_back, 4) && VALGRIND_GET_VBITS(bytes + 14, read_back, 4) == 3);
    if (bytes[2] & 0x10) seen = 1;
    if (bytes[2] & 0x01) seen = 1;                                                     // BUG: UninitCondition
    assert(VALGRIND_CHECK_MEM_IS_DEFINED(bytes, 4) == (unsigned long)bytes + 1);       // BUG: ClientCheck
    assert(VALGRIND_CHECK_MEM_IS_ADDRESSABLE(bytes, 17) == (unsigned long)bytes + 16); // BUG: ClientCheck

    VALGRIND_MAKE_MEM_NOACCESS(bytes + 8, 8);
    VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(bytes, 16);
    assert(!VALGRIND_CHECK_MEM_IS_DEFINED(bytes, 8));
    int handle = VALGRIND_CREATE_BLOCK(bytes + 8, 8, "mesh");
    seen = bytes[10]; // BUG: InvalidRead
    assert(VALGRIND_DISCARD(handle) == 0 && VALGRIND_DISCARD(handle) == 1);
    VALGRIND_DISABLE_ADDR_ERROR_REPORTING_IN_RANGE(bytes + 8, 8);
    VALGRIND_ENABLE_ADDR_ERROR_REPORTING_IN_RANGE(bytes + 12, 1);
    seen = bytes[11];
    seen = bytes[12]; // BUG: InvalidRead
    VALGRIND_MAKE_MEM_DEFINED(bytes + 12, 1);
    VALGRIND_MAKE_MEM_UNDEFINED(bytes + 13, 1);
    if (bytes[12]) seen = 1;
    if (bytes[13]) seen = 1; // BUG: UninitCondition
    free(bytes);

    unsigned long lost_bytes, lost_blocks;
    count_leaks(&lost_bytes, &lost_blocks);
    assert(lost_bytes == 0 && lost_blocks == 0);
    hide();
    count_leaks(&lost_bytes, &lost_blocks);
    assert(lost_bytes == 77 && lost_blocks == 1);
    VALGRIND_DO_LEAK_CHECK;
    free((void *)~(unsigned long)kept);
    return 0;
}
