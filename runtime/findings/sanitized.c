// Ends a process that loads a sanitizer, before the sanitizer fails in words of its own. The launcher has already
// refused a program that the user named, so this is for libraries and for what scripts start.
#include <stdlib.h>

#include "common/sanitizers.h"
#include "runtime/findings/children.h"
#include "runtime/findings/internal.h"
#include "runtime/findings/output.h"

static void module_loaded(struct module *module)
{
    for (size_t i = 0; i < COUNT_OF(sanitizers); i++) {
        if (!module_find_symbol(module, sanitizers[i].symbol, &(struct symbol){0}))
            continue;
        char *line = xasprintf(SANITIZER_REFUSAL, process.executable, sanitizers[i].name);
        output_lock();
        children_keep_output();
        log_note_once(NOTE_LOSS, "sanitizer", 0, "%s", line);
        output_unlock();
        free(line);
        process_end_soon(thread_current(), EXIT_OWN_FAILURE);
        return;
    }
}

const struct tool sanitized_tool = {.module_loaded = module_loaded};
