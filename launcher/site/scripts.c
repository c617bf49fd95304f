// Looks into the shell scripts that a command names.
#include "launcher/site/scripts.h"

#include <stdlib.h>

#include "common/launchers.h"
#include "launcher/site/program.h"
#include "launcher/support/files.h"

static bool is_build_tool(const char *word)
{
    return strstr(" make gmake ctest ninja meson ", text_of(" %s ", base_name(word)));
}

// A script's comments often show how to launch the script itself.
static bool script_names_launcher(const char *text)
{
    bool is_named = false;
    for (size_t length = 0; *text && !is_named; text += length + (text[length] != '\0')) {
        length = strcspn(text, "\n");
        is_named = text_names_launcher(text_of("%.*s", (int)strcspn(text, "#\n"), text));
    }
    return is_named;
}

static bool is_shell(const char *word)
{
    return strstr(" sh bash dash ksh zsh csh tcsh ", text_of(" %s ", base_name(word)));
}

// The text of a shell script, or NULL for any other file.
static const char *shell_script_text(const char *word, bool follows_shell)
{
    struct program program = program_find(word, NULL);
    const char *text = is_regular_file(program.path) ? file_text(program.path, NULL) : NULL;
    if (!text || follows_shell)
        return text;
    string_list first_line = {0};
    if (has_prefix(text, "#!"))
        words_split(&first_line, text_of("%.*s", (int)strcspn(text + 2, "\n"), text + 2));
    bool is_script = false;
    for (size_t i = 0; i < first_line.count; i++)
        is_script |= is_shell(first_line.items[i]);
    free((void *)first_line.items);
    return is_script ? text : NULL;
}

bool may_start_launcher(const string_list *command)
{
    bool follows_shell = false;
    for (size_t i = 0; i < command->count; i++) {
        const char *word = command->items[i], *script = shell_script_text(word, follows_shell);
        if (is_build_tool(word) || text_names_launcher(word) || (script && script_names_launcher(script)) ||
            is_launcher(program_find(word, NULL).path, i + 1 < command->count ? command->items[i + 1] : NULL))
            return true;
        follows_shell = is_shell(word) || (follows_shell && word[0] == '-');
    }
    return false;
}

const char *shell_script_of(const string_list *command)
{
    bool follows_shell = is_shell(command->items[0]) && command->count > 1;
    const char *word = command->items[follows_shell];
    return shell_script_text(word, follows_shell) ? word : NULL;
}
