// Prints the launcher's lines.
#include "launcher/support/message.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static unsigned refusal_delay;
static void (*tidy_up)(void);

static void say_list(const char *format, va_list arguments)
{
    char line[8192];
    vsnprintf(line, sizeof line, format, arguments);
    // A file name may hold a newline or a terminal's escape.
    for (char *letter = line; *letter; letter++)
        if (iscntrl((unsigned char)*letter))
            *letter = '?';
    dprintf(STDERR_FILENO, "mpigrind: %s\n", line);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
}

void remark(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!refusal_delay)
        say_list(format, arguments);
    va_end(arguments);
}

void refuse(int status, const char *format, ...)
{
    sleep(refusal_delay);
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    if (tidy_up)
        tidy_up();
    _exit(status);
}

void message_on_refusal(void (*clean_up)(void))
{
    tidy_up = clean_up;
}

void message_defer_refusals(void)
{
    refusal_delay = 3;
}
