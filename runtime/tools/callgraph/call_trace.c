// Logs entries and exits for --trace-calls.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "runtime/findings/output.h"
#include "runtime/services/costs/code_info.h"
#include "runtime/tools/callgraph/profile.h"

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
    log_line("%s%*s%s%c %s%s%s", thread, indent, "", depth, arrow, name, *arguments && strchr(name, '(') ? " " : "",
             arguments);
    free(name);
}

static void print_value(FILE *stream, const struct parameter *parameter, const uint64_t *arguments)
{
    if (parameter->kind == PARAMETER_UNKNOWN) {
        fputc('?', stream);
        return;
    }
    // The rest of the register may hold anything.
    unsigned unused_bits = 64 - 8 * parameter->size;
    uint64_t high = arguments[parameter->place] << unused_bits;
    if (parameter->kind == PARAMETER_SIGNED)
        fprintf(stream, "%" PRId64, (int64_t)high >> unused_bits);
    else
        fprintf(stream, parameter->kind == PARAMETER_POINTER ? "0x%" PRIx64 : "%" PRIu64, high >> unused_bits);
}

void call_trace_enter(const struct callgraph_thread *profile, uint64_t function, const uint64_t *arguments)
{
    const struct parameters *parameters = arguments ? code_info_parameters(function) : NULL;
    if (!parameters) {
        log_call(profile, '>', function, "");
        return;
    }
    struct text text;
    text_open(&text);
    fputc('(', text.stream);
    for (size_t i = 0; i < parameters->list.count; i++) {
        const struct parameter *parameter = &parameters->list.items[i];
        fprintf(text.stream, "%s%s%s", i ? ", " : "", parameter->name ? parameter->name : "",
                parameter->name ? "=" : "");
        print_value(text.stream, parameter, arguments);
    }
    fputs(!parameters->is_variadic ? ")" : parameters->list.count ? ", ...)" : "...)", text.stream);
    text_close(&text);
    log_call(profile, '>', function, text.bytes);
    free(text.bytes);
}

void call_trace_leave(const struct callgraph_thread *profile, uint64_t function)
{
    log_call(profile, '<', function, "");
}
