// Sets of ranks, for a run whose ranks are known.
#include "aggregate/support/rank_set.h"

#include <stdlib.h>

#include "aggregate/support/text.h"

bool rank_set_parse(const char *text, bool *chosen, size_t rank_count, char **error)
{
    if (!rank_set_is_valid(text))
        return fail(error, "'%s' is not a rank or a set of ranks such as 0,4-7", text);
    for (struct rank_range range; rank_set_next(&text, &range);) {
        if ((size_t)range.last >= rank_count)
            return fail(error, "there is no rank %ld: the run has ranks 0 to %zu", range.last, rank_count - 1);
        for (long rank = range.first; rank <= range.last; rank++)
            chosen[rank] = true;
    }
    return true;
}

const char *rank_set_text(struct interner *texts, const number_list *ranks, size_t max_runs)
{
    struct text buffer;
    rank_set_print(text_open(&buffer), ranks, max_runs);
    const char *text = intern_text(texts, text_close(&buffer));
    free(buffer.bytes);
    return text;
}
