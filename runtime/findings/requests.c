// The client requests of valgrind.h that concern findings and the log.
#include <stdarg.h>

#include "runtime/core/space.h"
#include "runtime/findings/internal.h"
#include "runtime/findings/output.h"

enum {
    REQUEST_COUNT_ERRORS = 0x1201,
    REQUEST_PRINTF = 0x1403,
    REQUEST_PRINTF_BACKTRACE = 0x1404,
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

bool findings_client_request(struct thread *thread, const uint64_t request[6], uint64_t *result)
{
    switch (request[0]) {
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
