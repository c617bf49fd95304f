// build: gcc -O0 -g -w
// run: --track-origins=yes
// Undefined values from a stack frame, from a client request and from the new part of a resized block.
// EXPECT: [[s['function'] for r in f['related'] for s in r['stack']][0] for f in sorted(json['findings'], key=lambda f: f['stack'][0]['line'])] == ['from_stack', 'from_request', 'realloc']
// EXPECT: min(len(r['stack']) for f in json['findings'] for r in f['related']) == 1
#include <stdlib.h>
#include <valgrind/memcheck.h>

static volatile int seen;

static void keep(int *to, const int *from) { *to = *from + 1; }

static void from_stack(int *out)
{
    int unset[64];
    keep(out, &unset[3]);
}

static void from_request(int *out)
{
    VALGRIND_MAKE_MEM_UNDEFINED(out, sizeof *out);
}

int main(void)
{
    int *values = calloc(2, sizeof *values);
    from_stack(&values[0]);
    from_request(&values[1]);
    values = realloc(values, 3 * sizeof *values);
    if (values[0] == 12345) seen = 1; // BUG: UninitCondition
    if (values[1] == 12345) seen = 2; // BUG: UninitCondition
    if (values[2] == 12345) seen = 3; // BUG: UninitCondition
    free(values);
    return 0;
}
