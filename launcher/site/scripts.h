// What can be told of a command before it runs, where it is a shell script or a build tool.
#pragma once

#include "launcher/support/words.h"

// Whether it looks as if it starts jobs itself: it is a build tool, or it or a script in it names a launcher.
bool may_start_launcher(const string_list *command);

// The file that it runs, as in `./job.sh` or `sh job.sh`; or NULL if that is no shell script.
const char *shell_script_of(const string_list *command);
