// A launcher's command, with a word on each line of the input, and the same bytes as a file of programs.
#include "launcher/command_line/launcher_command.h"

#include "tests/fuzz/fuzz.h"

#define PREFIX "\1"

// The launcher frees nothing, because it ends or execs at once.
int __lsan_is_turned_off(void)
{
    return 1;
}

// Wrapping may only add the prefix: every word of the user's must reach the launcher, in its order.
static void check_command(const string_list *words, enum launcher_syntax syntax, const string_list *prefix)
{
    struct launcher_command command = launcher_command_parse(words, 1, syntax);
    REQUIRE(command.program_file < words->count && command.path_start <= strlen(words->items[command.program_file]));
    string_list wrapped = launcher_command_wrap(words, &command, prefix);
    REQUIRE(wrapped.count == words->count + command.programs.count);
    for (size_t i = 0, next = 0; i < wrapped.count; i++)
        REQUIRE(wrapped.items[i] == prefix->items[0] || wrapped.items[i] == words->items[next++]);
    free(command.programs.items);
    free((void *)wrapped.items);
}

static void check_file(const char *text, enum launcher_syntax syntax, const string_list *prefix)
{
    const char *wrapped = launcher_file_wrap(text, syntax, prefix);
    while (*text) {
        wrapped += has_prefix(wrapped, PREFIX " ") ? strlen(PREFIX " ") : 0;
        REQUIRE(*wrapped++ == *text++);
    }
    REQUIRE(!*wrapped || equal(wrapped, "\n"));
}

void fuzz_one(const uint8_t *bytes, size_t size, const char *path)
{
    (void)path;
    char *text = strndup((const char *)bytes, size), *lines = xstrdup(text);
    string_list words = {0}, prefix = {0};
    words_add(&prefix, PREFIX);
    words_add(&words, "launcher");
    for (char *rest = lines; rest;)
        words_add(&words, strsep(&rest, "\n"));
    for (enum launcher_syntax syntax = SYNTAX_MPIEXEC; syntax <= SYNTAX_UNKNOWN; syntax++) {
        check_command(&words, syntax, &prefix);
        if (!strstr(text, PREFIX))
            check_file(text, syntax, &prefix);
    }
    free((void *)words.items);
    free((void *)prefix.items);
    free(lines);
    free(text);
}
