// Reading and writing sets of ranks.
#include "aggregate/support/rank_set.h"

#include <ctype.h>
#include <stdlib.h>

#include "aggregate/support/text.h"

static bool take_rank(const char **text, size_t *rank)
{
    char *end = NULL;
    if (!isdigit((unsigned char)**text))
        return false;
    *rank = strtoul(*text, &end, 10);
    *text = end;
    return true;
}

bool rank_set_parse(const char *text, bool *chosen, size_t rank_count, char **error)
{
    for (const char *next = text;; next++) {
        size_t first = 0;
        bool is_valid = take_rank(&next, &first);
        size_t last = first;
        if (is_valid && *next == '-') {
            next++;
            is_valid = take_rank(&next, &last);
        }
        if (!is_valid || last < first || (*next && *next != ','))
            return fail(error, "'%s' is not a rank or a set of ranks such as 0,4-7", text);
        if (last >= rank_count)
            return fail(error, "there is no rank %zu: the run has ranks 0 to %zu", last, rank_count - 1);
        while (first <= last)
            chosen[first++] = true;
        if (!*next)
            return true;
    }
}

const char *rank_set_text(struct interner *texts, const number_list *ranks, size_t max_runs)
{
    struct text_buffer buffer;
    FILE *stream = text_buffer_open(&buffer);
    fprintf(stream, "rank%s ", plural(ranks->count));
    size_t next = 0;
    for (size_t runs = 0; next < ranks->count && runs < max_runs; runs++) {
        size_t first = next++;
        while (next < ranks->count && ranks->items[next] == ranks->items[next - 1] + 1)
            next++;
        fprintf(stream, "%s%lu", runs ? "," : "", ranks->items[first]);
        if (next - first > 1)
            fprintf(stream, "-%lu", ranks->items[next - 1]);
    }
    if (next < ranks->count)
        fprintf(stream, " and %zu more", ranks->count - next);
    const char *text = intern_text(texts, text_buffer_close(&buffer));
    free(buffer.text);
    return text;
}
