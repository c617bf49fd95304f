// The live commands that change what is counted.
#include "runtime/services/commands/commands.h"

#include "runtime/tools/callgraph/callgraph.h"

static void instrument(FILE *answer)
{
    callgraph_set_instrumentation(true);
    fputs("instrumentation is on\n", answer);
}

static void stop_instrumenting(FILE *answer)
{
    callgraph_set_instrumentation(false);
    fputs("instrumentation is off\n", answer);
}

static void zero(FILE *answer)
{
    callgraph_zero();
    fputs("the counts are zero\n", answer);
}

static void dump(FILE *answer)
{
    callgraph_dump("mpigrind control");
    fputs("the counts so far are saved as a phase\n", answer);
}

static const struct live_command live[] = {
    {"instrumentation on", instrument, false},
    {"instrumentation off", stop_instrumenting, false},
    {"zero", zero, true},
    {"dump", dump, true},
    {0},
};

const struct tool_commands callgraph_commands = {.requirement = "a tool other than none", .live = live};
