// The client requests of valgrind.h that concern findings, options and the log.
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/core/space.h"
#include "runtime/findings/internal.h"
#include "runtime/findings/output.h"

enum {
    REQUEST_REPLACES_MALLOC = 0x1003,
    REQUEST_GET_TOOL_NAME = 0x1004,
    REQUEST_COUNT_ERRORS = 0x1201,
    REQUEST_CHANGE_OPTION = 0x1203,
    REQUEST_PRINTF = 0x1403,
    REQUEST_PRINTF_BACKTRACE = 0x1404,
    REQUEST_MAP_TO_SOURCE = 0x1701,
    REQUEST_CHANGE_ERROR_DISABLEMENT = 0x1801,
};

struct message {
    const char *format;
    va_list *arguments;
    char text[4096];
    int length;
};

static void format_message(void *context)
{
    struct message *message = context;
    va_list arguments;
    va_copy(arguments, *message->arguments);
    message->length = vsnprintf(message->text, sizeof message->text, message->format, arguments);
    va_end(arguments);
}

static uint64_t print_message(struct thread *thread, const uint64_t request[6])
{
    struct message message = {.format = (const char *)request[1], .arguments = (va_list *)request[2]};
    if (!guest_try(thread, format_message, &message) || message.length < 0)
        return 0;
    bool has_stack = request[0] == REQUEST_PRINTF_BACKTRACE && options_count_calls(&process.options);
    // The macro's own function is left out.
    stack_id stack = has_stack ? call_stack_capture(thread, 0, 1) : 0;
    output_lock();
    log_program_text(message.text);
    if (stack)
        log_stack(stack);
    output_unlock();
    return message.length;
}

bool findings_change_option(const char *word)
{
    char *name = xasprintf(" %.*s ", (int)strcspn(word, "="), word), *error = NULL;
    world_stop();
    if (!strstr(" " CHANGEABLE_OPTIONS " ", name))
        error = xasprintf("%s: only these can be changed while the program runs: " CHANGEABLE_OPTIONS, word);
    else if (options_apply(&process.options, xstrdup(word), &error) == OPTION_UNKNOWN) // the options keep the word
        error = xasprintf("%s: no such option", word);
    world_resume();
    bool is_changed = !error;
    if (error)
        log_line("Warning: %s", error);
    free(error);
    free(name);
    return is_changed;
}

// Cuts the text to the room that there is, and returns the room that all of it needs.
static uint64_t give_text(uint64_t place, uint64_t room, const char *text)
{
    uint64_t length = min_u64(strlen(text), room - 1);
    if (place && room && guest_write(place, text, length) && guest_write(place + length, "", 1))
        TOOLS_CALL(memory_written, place, length + 1);
    return strlen(text) + 1;
}

static void map_to_source(uint64_t address, uint64_t place)
{
    char line[64] = "";
    code_ref code = module_code_ref(address);
    output_lock();
    struct frames frames = frames_of(&code, 1);
    if (frames.named[0].file)
        snprintf(line, sizeof line, "%s:%u", basename(frames.named[0].file), frames.named[0].line);
    frames_free(&frames);
    output_unlock();
    give_text(place, sizeof line, line);
}

bool findings_client_request(struct thread *thread, const uint64_t request[6], uint64_t *result)
{
    switch (request[0]) {
    case REQUEST_REPLACES_MALLOC:
        *result = options_check_memory(&process.options);
        return true;
    case REQUEST_GET_TOOL_NAME:
        *result = give_text(request[1], request[2], options_tool_name(&process.options));
        return true;
    case REQUEST_MAP_TO_SOURCE:
        map_to_source(request[1], request[2]);
        return true;
    case REQUEST_CHANGE_OPTION: {
        char *word = guest_string(request[1]);
        if (word)
            findings_change_option(word);
        free(word);
        return true;
    }
    case REQUEST_COUNT_ERRORS:
        *result = finding_error_count();
        return true;
    case REQUEST_PRINTF:
    case REQUEST_PRINTF_BACKTRACE:
        *result = print_message(thread, request);
        return true;
    case REQUEST_CHANGE_ERROR_DISABLEMENT:
        findings_disable((int)request[1] > 0);
        return true;
    default:
        return false;
    }
}
