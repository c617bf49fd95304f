// build: clang -O3 -g -march=haswell
// pcmpistri reads sixteen bytes, and its answer depends only on those before the terminator.
#include <nmmintrin.h>
#include <stdlib.h>
#include <string.h>

int main(void)
{
    void *volatile text = malloc(16), *volatile separators = (char[16]){"=;"};
    memcpy(text, "key=1", 6);
    if (_mm_cmpistri(_mm_loadu_si128(separators), _mm_loadu_si128(text), _SIDD_CMP_EQUAL_ANY) != 3) abort();
    free(text);
    return 0;
}
