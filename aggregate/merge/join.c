// Copies each rank from the part that has it. No binary is needed.
#include "aggregate/merge/join.h"

#include <errno.h>
#include <stdlib.h>

#include "aggregate/merge/carry_over.h"
#include "aggregate/support/new_file.h"
#include "aggregate/support/text.h"

struct part {
    struct run run;
    struct carry_over carry;
};

struct join {
    struct part *parts;
    size_t count;
    struct part **owners; // by rank; the first part for a rank that none has
};

static bool has_rank(const struct part *part, size_t rank)
{
    return !equal(part->run.ranks[rank].state, RANK_MISSING);
}

static bool find_owners(struct join *join, char **error)
{
    const struct run *first = &join->parts[0].run;
    join->owners = xcalloc(first->rank_count, sizeof(struct part *));
    for (struct part *part = join->parts; part < join->parts + join->count; part++) {
        if (part->run.rank_count != first->rank_count || !equal(part->run.tool, first->tool))
            return fail(error, "%s and %s differ in their tool or number of ranks, so they are not of one job",
                        first->path, part->run.path);
        for (size_t rank = 0; rank < first->rank_count; rank++) {
            struct part **owner = &join->owners[rank];
            if (*owner && has_rank(*owner, rank) && has_rank(part, rank))
                return fail(error, "both %s and %s have rank %zu", (*owner)->run.path, part->run.path, rank);
            if (!*owner || has_rank(part, rank))
                *owner = part;
        }
    }
    return true;
}

// Returns false with errno set.
static bool write_joined(struct join *join, const char *path, struct omissions omitted)
{
    struct merger *merger = merger_start(path, join->parts[0].run.rank_count);
    merger->omitted = omitted;
    merger->joins_functions = true;
    for (struct part *part = join->parts; part < join->parts + join->count; part++) {
        part->carry = (struct carry_over){.merger = merger, .earlier = &part->run};
        carry_over_excerpts(&part->carry);
    }
    for (size_t rank = 0; rank < merger->rank_count && !merger->store.failed; rank++) {
        carry_over_rank(&join->owners[rank]->carry);
        merger_end_rank(merger);
    }
    store_write_number(&merger->store, DIGEST_ATTRIBUTE, 0);
    for (struct part *part = join->parts; part < join->parts + join->count; part++) {
        carry_over_rest(&part->carry);
        merger->store.failed |= part->run.store.failed;
        carry_over_free(&part->carry);
    }
    return merger_finish(merger);
}

static bool write_output(struct join *join, const char *output, struct omissions omitted, char **error)
{
    struct new_file file;
    if (!new_file_reserve(&file, output, error))
        return false;
    if (write_joined(join, file.draft, omitted))
        return new_file_commit(&file, error);
    fail(error, "cannot write %s: %s", file.path, strerror(errno));
    new_file_discard(&file);
    return false;
}

bool join_results(char *const *paths, size_t count, const char *output, struct omissions omitted, size_t *rank_count,
                  char **error)
{
    struct join join = {.parts = xcalloc(count, sizeof *join.parts)};
    while (join.count < count && run_open(&join.parts[join.count].run, paths[join.count], error))
        join.count++;
    bool is_done = join.count == count && find_owners(&join, error) && write_output(&join, output, omitted, error);
    *rank_count = join.parts[0].run.rank_count;
    for (size_t i = 0; i < join.count; i++) {
        char *damage = NULL;
        run_close(&join.parts[i].run, &damage);
        free(damage);
    }
    free(join.owners);
    free(join.parts);
    return is_done;
}
