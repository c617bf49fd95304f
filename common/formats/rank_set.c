// Reading and writing sets of ranks.
#include "common/formats/rank_set.h"

#include "common/formats/number.h"

static bool take_range(const char **text, struct rank_range *range)
{
    if (!take_number(text, &range->first))
        return false;
    range->last = range->first;
    if (**text != '-')
        return true;
    ++*text;
    return take_number(text, &range->last) && range->first <= range->last;
}

bool rank_set_is_valid(const char *set)
{
    for (struct rank_range range; take_range(&set, &range); set++)
        if (*set != ',')
            return !*set;
    return false;
}

bool rank_set_next(const char **set, struct rank_range *range)
{
    *set += **set == ',';
    return take_range(set, range);
}

bool rank_set_contains(const char *set, long rank)
{
    for (struct rank_range range; rank_set_next(&set, &range);)
        if (range.first <= rank && rank <= range.last)
            return true;
    return false;
}

void rank_set_print(FILE *stream, const number_list *ranks, size_t max_runs)
{
    fputs(ranks->count == 1 ? "rank " : "ranks ", stream);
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
}
