// Chooses the tools that run, puts them in order, and gives out their room in each thread. See tool.h.
#include <string.h>

#include "runtime/core/tool.h"

const struct tool *tool_listeners[sizeof(struct tool) / sizeof(void *)][MOST_TOOLS + 1];

static const struct tool *known[MOST_TOOLS + 1], *chosen[MOST_TOOLS];
static size_t chosen_count;

uint32_t thread_state_reserve(size_t size, size_t alignment)
{
    static size_t used;
    size_t start = align_up(used, alignment);
    used = start + size;
    if (used > THREAD_STATES_SIZE)
        fatal("the tools keep more state for a thread than THREAD_STATES_SIZE allows");
    return offsetof(struct thread, states) + start;
}

static bool is_named(const char *name)
{
    const string_list *names = &process.options.extra_tools;
    for (size_t i = 0; i < names->count; i++)
        if (!strcmp(names->items[i], name))
            return true;
    return false;
}

bool tool_is_running(const struct tool *tool)
{
    for (size_t i = 0; i < chosen_count; i++)
        if (chosen[i] == tool)
            return true;
    return false;
}

const struct tool *const *tools_known(void)
{
    return known;
}

static void remember(const struct tool *tool)
{
    size_t index = 0;
    while (known[index] && known[index] != tool)
        index++;
    if (index == MOST_TOOLS)
        fatal("there are more tools than MOST_TOOLS allows");
    known[index] = tool;
}

// NOLINTNEXTLINE(misc-no-recursion): a tool needs only those of lower layers, or its own parts
void tools_offer(const struct tool *tool)
{
    remember(tool);
    if (tool_is_running(tool) || (tool->name && !is_named(tool->name)) ||
        (tool->is_wanted && !tool->is_wanted(&process.options)))
        return;
    for (size_t i = 0; i < MOST_NEEDS && tool->needs[i]; i++)
        tools_offer(tool->needs[i]);
    chosen[chosen_count++] = tool;
}

static void check_name(const char *name)
{
    for (size_t i = 0; i < chosen_count; i++)
        if (chosen[i]->name && !strcmp(chosen[i]->name, name))
            return;
    fatal("--extra-tool: this mpigrind has no tool named '%s'", name);
}

static bool must_precede(const struct tool *first, const struct tool *second)
{
    return first->stage < second->stage || first->before == second || second->after == first;
}

// Whether it may come next, when the tools from `first` on are still to be placed.
static bool is_ready(const struct tool *tool, size_t first)
{
    for (size_t i = first; i < chosen_count; i++)
        if (must_precede(chosen[i], tool))
            return false;
    return true;
}

// The lists for members that are no callbacks are never read.
static void add_listener(const struct tool *tool)
{
    uintptr_t members[COUNT_OF(tool_listeners)];
    memcpy(members, tool, sizeof members);
    for (size_t member = 0; member < COUNT_OF(members); member++) {
        const struct tool **place = tool_listeners[member];
        while (*place)
            place++;
        *place = members[member] ? tool : NULL;
    }
}

void tools_arrange(void)
{
    for (size_t i = 0; i < process.options.extra_tools.count; i++)
        check_name(process.options.extra_tools.items[i]);
    for (size_t placed = 0; placed < chosen_count; placed++) {
        size_t next = placed;
        while (next < chosen_count && !is_ready(chosen[next], placed))
            next++;
        if (next == chosen_count)
            fatal("the tools' declared order has a cycle");
        const struct tool *tool = chosen[next];
        for (; next > placed; next--)
            chosen[next] = chosen[next - 1];
        chosen[placed] = tool;
        add_listener(tool);
    }
}

char *tools_describe_call(const struct thread *thread)
{
    FOR_EACH_TOOL (tool, describe_call) {
        char *call = tool->describe_call(thread);
        if (call)
            return call;
    }
    return NULL;
}

bool tools_is_library_thread(const struct thread *thread)
{
    FOR_EACH_TOOL (tool, is_library_thread)
        if (tool->is_library_thread(thread))
            return true;
    return false;
}

bool tools_are_debugging(void)
{
    FOR_EACH_TOOL (tool, is_debugging)
        if (tool->is_debugging())
            return true;
    return false;
}
