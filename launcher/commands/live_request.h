// Asks the ranks of a live job something, and collects their answers within a time limit.
#pragma once

#include "launcher/support/words.h"

enum rank_state { RANK_NOT_STARTED, RANK_UNCHECKED, RANK_ENDED, RANK_SILENT, RANK_REFUSED, RANK_ANSWERED };

struct rank_reply {
    long rank;
    enum rank_state state;
    const char *text; // the answer, or else a line that says why there is none
};

typedef VECTOR(struct rank_reply) rank_replies;

// The seconds that the value of --timeout gives, or the default for NULL. Refuses a bad one.
long live_timeout_in(const char *value);

// Refuses a folder that is no run directory, or is another user's.
long live_rank_count(const char *directory);

// `ranks` is a valid set, or NULL for all. Refuses as live_rank_count() does.
rank_replies live_request(const char *directory, const char *command, const char *ranks, long timeout_seconds);
