// build: gcc -O1 -g -mavx2
// needs: avx2
// Masked, gathered and repeated accesses are checked lane by lane: only an active lane outside the block counts.
#include <immintrin.h>
#include <stdlib.h>

static volatile __m256 sink;
static __m256i first(int count) { return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)); }
#define LOAD(from, count) __asm__ volatile("vmaskmovps (%1), %2, %0"      \
                                           : "=x"(sink)                   \
                                           : "r"(from), "x"(first(count)) \
                                           : "memory")
#define STORE(to, count) __asm__ volatile("vmaskmovps %1, %1, (%0)"    \
                                          :                            \
                                          : "r"(to), "x"(first(count)) \
                                          : "memory")
#define GATHER(from, count)                                                               \
    do {                                                                                  \
        __m256i mask = first(count), result = mask;                                       \
        __asm__ volatile("vpgatherdd %1, (%2,%3,4), %0"                                   \
                         : "+&x"(result), "+&x"(mask)                                     \
                         : "r"(from), "x"(_mm256_setr_epi32(4, 0, 2, 5, -99999, 0, 0, 0)) \
                         : "memory");                                                     \
    } while (0)
#define COPY(to, from, count)                                          \
    do {                                                               \
        void *destination = (to), *source = (from);                    \
        long left = (count);                                           \
        __asm__ volatile("rep movsb"                                   \
                         : "+D"(destination), "+S"(source), "+c"(left) \
                         :                                             \
                         : "memory");                                  \
    } while (0)

int main(void)
{
    float *five = calloc(5, sizeof *five), room[8] = {0};
    LOAD(five, 5);
    STORE(five, 5);
    STORE(NULL, 0);
    GATHER(five, 3);
    COPY(five, room, 20);
    LOAD(five, 6);        // BUG: InvalidRead
    STORE(five, 6);       // BUG: InvalidWrite
    GATHER(five, 4);      // BUG: InvalidRead
    COPY(five, room, 21); // BUG: InvalidWrite
    COPY(room, five, 21); // BUG: InvalidRead
    free(five);
    return 0;
}
