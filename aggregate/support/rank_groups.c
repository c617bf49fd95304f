// Groups ranks by a text.
#include "aggregate/support/rank_groups.h"

#include <stdlib.h>
#include <string.h>

void join_group(struct rank_groups *groups, const char *key, const char *text, size_t rank)
{
    size_t number = intern(&groups->keys, key, strlen(key));
    if (number == groups->groups.count)
        *VECTOR_PUSH(&groups->groups) = (struct rank_group){.text = text};
    number_list *ranks = &groups->groups.items[number].ranks;
    if (!ranks->count || ranks->items[ranks->count - 1] != rank)
        *VECTOR_PUSH(ranks) = rank;
}

void rank_groups_free(struct rank_groups *groups)
{
    for (size_t i = 0; i < groups->groups.count; i++)
        free(groups->groups.items[i].ranks.items);
    free(groups->groups.items);
    interner_clear(&groups->keys);
}
