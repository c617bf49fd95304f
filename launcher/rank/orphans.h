// Processes that a rank leaves running when it ends, as a script does with `./worker &` and no `wait`.
#pragma once

#include "launcher/rank/rank.h"

// From now on they become this process's children, so that it can find them.
void orphans_adopt(void);

// Gives those that run the user's programs a few seconds to end. Any that is left then is noted as a loss, unless the
// run `was_interrupted`.
void orphans_await(struct rank rank, bool was_interrupted);
