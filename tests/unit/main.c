// Runs the one suite of a unit-test program.
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>

#include "tests/unit/unit.h"

enum { SKIPPED_STATUS = 77 };

// In shared memory, because Check runs each test in a child process.
static bool *has_skipped;

void test_skipped(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("skipped: ", stdout);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
    *has_skipped = true;
}

int main(void)
{
    has_skipped = mmap(NULL, sizeof *has_skipped, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (has_skipped == MAP_FAILED) {
        perror("mmap");
        return 1;
    }
    SRunner *runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_ENV);
    bool has_failed = srunner_ntests_failed(runner) || !srunner_ntests_run(runner);
    srunner_free(runner);
    return has_failed ? 1 : *has_skipped ? SKIPPED_STATUS : 0;
}
