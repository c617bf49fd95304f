// Reads /proc.
#include "launcher/site/processes.h"

#include <dirent.h>
#include <stdlib.h>

#include "launcher/support/files.h"

static char *read_entry(pid_t pid, const char *name, size_t *size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return read_file(path, LONGEST_TEXT, size);
}

struct host_process process_find(pid_t pid)
{
    struct host_process process = {0};
    char *line = read_entry(pid, "stat", NULL);
    // "PID (NAME) STATE PARENT ...", where the name may hold anything.
    const char *open = line ? strchr(line, '(') : NULL, *close = line ? strrchr(line, ')') : NULL;
    if (open && close > open && strlen(close) > strlen(") S ")) {
        process = (struct host_process){pid, (pid_t)strtol(close + strlen(") S "), NULL, 10), close[2], "", 0};
        snprintf(process.name, sizeof process.name, "%.*s", (int)(close - open - 1), open + 1);
    }
    free(line);
    return process;
}

const char *process_program(const struct host_process *process)
{
    const char *path = text_keep(realpath(text_of("/proc/%d/exe", process->pid), NULL));
    return path ? path : text_of("%s", process->name);
}

bool process_has_variable(pid_t pid, const char *name)
{
    size_t size = 0;
    char *variables = read_entry(pid, "environ", &size);
    bool is_set = false;
    for (size_t at = 0; variables && at < size; at += strlen(variables + at) + 1)
        is_set |= has_prefix(variables + at, name) && variables[at + strlen(name)] == '=';
    free(variables);
    return is_set;
}

const char *process_option(pid_t pid, const char *option)
{
    size_t size = 0;
    const char *words = text_keep(read_entry(pid, "cmdline", &size));
    const char *found = words ? memmem(words, size, option, strlen(option) + 1) : NULL;
    return found && found + strlen(option) + 1 < words + size ? found + strlen(option) + 1 : NULL;
}

static void add_children(process_list *found, const process_list *all, pid_t parent, pid_t branch)
{
    for (size_t i = 0; i < all->count; i++) {
        struct host_process child = all->items[i];
        child.branch = branch ? branch : child.pid;
        if (child.parent == parent && child.state != 'Z')
            *VECTOR_PUSH(found) = child;
    }
}

process_list processes_below(pid_t root)
{
    process_list all = {0}, found = {0};
    DIR *folder = opendir("/proc");
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (number_in(entry->d_name) > 0)
            *VECTOR_PUSH(&all) = process_find((pid_t)number_in(entry->d_name));
    if (folder)
        closedir(folder);
    add_children(&found, &all, root, 0);
    // A pid that is reused during the scan could make a cycle, hence the second bound.
    for (size_t i = 0; i < found.count && i < all.count; i++)
        add_children(&found, &all, found.items[i].pid, found.items[i].branch);
    free(all.items);
    return found;
}
