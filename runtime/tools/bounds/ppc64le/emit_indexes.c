// No direct index is checked on ppc64le. Compilers build an array's address there from several constants, among which
// its start cannot be told from an offset. Unoptimised loops are still checked as walks.
#include "runtime/tools/bounds/index.h"

bool arch_may_index(const struct block_source *source)
{
    (void)source;
    return false;
}

void arch_emit_index_check(struct emitter *emitter)
{
    (void)emitter;
}
