// build: gcc -O0 -g -fno-builtin
// Correct uses of arrays whose slots still describe those of an earlier call or round, and of distances within arrays.
#include <alloca.h>
#include <stdio.h>
#include <string.h>

static long fill(char *bytes, int count)
{
    long sum = 0;
    memset(bytes, 1, count);
    for (int i = 0; i < count; i++)
        sum += bytes[i];
    return sum;
}

// In the second call, the block starts where the first call had `late`.
static long before_declaration(int block_size, int length)
{
    long sum = 0;
    for (int start = 0; start < block_size; start++)
        sum += start ? 0 : fill(alloca(block_size), block_size);
    char late[length];
    return sum + fill(late, length);
}

static long after_scope(int length)
{
    long sum = 0;
    {
        char inner[length];
        sum += fill(inner, length);
    }
    char *block = alloca(4 * length);
    for (int start = 0; start < 4 * length; start++)
        sum += fill(block + start, 4 * length - start);
    return sum;
}

// The arrays trade their room from round to round, and the variable that gave a length changes.
static long trading(int total)
{
    long sum = 0;
    for (int round = 0; round < 300; round++) {
        int length = round % (total - 1) + 1;
        char first[length], second[total - length];
        int kept = length;
        length = 0;
        sum += fill(first, kept) + fill(second, total - kept) + first[kept - 1] + (first + kept)[-1] + length;
    }
    return sum;
}

static long nested(int depth, char *outer, int outer_length)
{
    char own[depth + 1];
    long sum = fill(own, depth + 1) + fill(outer, outer_length);
    return depth ? sum + nested(depth - 1, own, depth + 1) : sum;
}

static char text[16], gap[64], other[32];

// Each index is a distance within one array, and is added to a pointer into another.
static long distances(long length)
{
    char local[16] = "", local_gap[64] = "", more[32] = "", dynamic[length];
    char *to_other = other, *to_more = more, *in_text = text + 3, *in_local = local + 3, *in_dynamic = dynamic + 3;
    to_other[text + length - in_text] = 1;
    to_more[local + length - in_local] = 2;
    to_more[dynamic + length - 1 - in_dynamic] = 3;
    return other[length - 3] + more[length - 3] + more[length - 4] + gap[0] + local_gap[0];
}

int main(void)
{
    char root[3];
    long sum = 0;
    for (int length = 1; length < 80; length++)
        sum += before_declaration(0, length) + before_declaration(length + 1, 1) + after_scope(length % 20 + 1);
    printf("%ld %ld %ld %ld\n", sum, trading(48), nested(40, root, sizeof root), distances(10));
    return 0;
}
