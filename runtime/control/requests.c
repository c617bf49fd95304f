// Serves the live requests that wait for this rank. common/run_directory/requests.h has the protocol.
#include "common/run_directory/requests.h"

#include <stdlib.h>
#include <string.h>

#include "common/containers/map.h"
#include "runtime/control/internal.h"
#include "runtime/findings/output.h"

static struct map seen;

static void serve_request(const char *name)
{
    const struct options *options = &process.options;
    char *command = request_read(options->out_dir, name, options->rank);
    if (command && output_holds_rank()) {
        char *answer = command_run(command);
        request_answer(options->out_dir, name, options->rank, answer);
        free(answer);
    }
    free(command);
}

static void visit_new_requests(bool serves)
{
    name_list names = requests_waiting(process.options.out_dir);
    for (size_t i = 0; i < names.count; i++) {
        uint64_t key = hash_bytes(names.items[i], strlen(names.items[i]));
        bool is_new = !map_get(&seen, key);
        map_put(&seen, key, 1);
        if (is_new && serves)
            serve_request(names.items[i]);
    }
    name_list_free(&names);
}

void requests_serve(void)
{
    visit_new_requests(true);
}

void requests_skip(void)
{
    visit_new_requests(false);
}
