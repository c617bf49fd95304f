// What a waiting rank posts for the search for deadlock, and all that the chair then does with it.
#include <string.h>

#include "runtime/tools/mpi/deadlock/wording.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_RANKS = 8 };

// Every rank makes the same statement.
static void judge(const struct statement *statement)
{
    struct statement statements[MOST_RANKS];
    for (int rank = 0; rank < statement->head.world_size; rank++)
        statements[rank] = *statement;
    struct wait_graph graph = wait_graph_make(statements, statement->head.world_size);
    if (wait_graph_is_stuck(&graph))
        free(wording_of_cycle(&graph));
    free(wording_of_stall(&graph));
    wait_graph_free(&graph);
}

// The bytes get their right checksum, since no mutation would pass it.
void fuzz_one(const uint8_t *bytes, size_t size, const char *path)
{
    (void)path;
    uint64_t checksum = hash_bytes(bytes, size);
    char *file = xmalloc(size + sizeof checksum);
    memcpy(file, bytes, size);
    memcpy(file + size, &checksum, sizeof checksum);
    struct statement statement;
    if (statement_decode(&statement, file, size + sizeof checksum)) {
        size_t new_size = 0;
        char *again = statement_encode(&statement, &new_size);
        REQUIRE(new_size == size + sizeof checksum && !memcmp(again, file, new_size));
        free(again);
        if (statement.head.world_size <= MOST_RANKS)
            judge(&statement);
    }
    statement_clear(&statement);
    free(file);
}
