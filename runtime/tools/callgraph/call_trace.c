// Logs entries and exits for --trace-calls.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/findings/output.h"
#include "runtime/tools/callgraph/profile.h"
#include "runtime/tools/costs/code_info.h"

// Deeper calls give their depth as a number, so that the log stays linear in the calls.
enum { MAX_INDENT = 40 };

char *call_trace_name(uint64_t function)
{
    struct symbol_match match;
    if (code_info_function(function, &match))
        return xstrdup(match.name);
    const struct module *module = module_at(function);
    return module ? xasprintf("%s+0x%" PRIx64, basename(module->path), function - module->bias)
                  : xasprintf("0x%" PRIx64, function);
}

static void log_call(const struct callgraph_thread *profile, char arrow, uint64_t function, const char *arguments)
{
    char thread[32] = "", depth[16] = "";
    if (profile->thread_number != 1)
        snprintf(thread, sizeof thread, "[thread %u] ", profile->thread_number);
    if (profile->traced_depth > MAX_INDENT)
        snprintf(depth, sizeof depth, "[%u] ", profile->traced_depth);
    char *name = call_trace_name(function);
    int indent = 2 * (int)min_u64(profile->traced_depth, MAX_INDENT);
    log_line("%s%*s%s%c %s%s", thread, indent, "", depth, arrow, name, arguments);
    free(name);
}

void call_trace_enter(const struct callgraph_thread *profile, uint64_t function, const uint64_t *arguments)
{
    (void)arguments;
    log_call(profile, '>', function, "");
}

void call_trace_leave(const struct callgraph_thread *profile, uint64_t function)
{
    log_call(profile, '<', function, "");
}
