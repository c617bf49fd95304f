// build: gcc -O2 -g -mcpu=power9
// needs: power9
// instead of: avx2_mask_gather.c
// Loads and stores with a length touch only that many bytes: the rest lie in an inaccessible page, or past a heap block.
#include <altivec.h>
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noipa)) static int work(unsigned char *bytes, int n)
{
    vec_xst_len(vec_splats((unsigned char)n), bytes, n);
    __vector unsigned char loaded = vec_xl_len(bytes, n);
    int sum = 0;
    for (int i = 0; i < 16; i++) sum += loaded[i];
    assert(sum == n * n);
    return sum;
}

int main(void)
{
    size_t size = getpagesize();
    unsigned char *page = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(page != MAP_FAILED && mprotect(page + size, size, PROT_NONE) == 0);
    int sum = 0;
    for (int n = 0; n <= 16; n++) {
        unsigned char *heap = malloc(n);
        sum += work(heap, n) + work(page + size - n, n);
        free(heap);
    }
    printf("sum %d\n", sum);
    return 0;
}
