// Asks hwloc about cores and caches.
#include "launcher/site/topology.h"

#include <hwloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/host.h"
#include "common/run_directory/names.h"
#include "launcher/support/files.h"

// For a host that does not describe its caches, as some virtual machines do not.
static const struct cache_geometry usual_first_level = {32768, 8, 64}, usual_last_level = {8388608, 16, 64};

// NULL if hwloc fails.
static hwloc_topology_t host_topology(void)
{
    static hwloc_topology_t topology;
    if (topology)
        return topology;
    // The plug-ins serve devices, and take longer to load than everything else here together.
    bool hides_plugins = !getenv("HWLOC_PLUGINS_PATH");
    if (hides_plugins)
        setenv("HWLOC_PLUGINS_PATH", "", 1);
    if (hwloc_topology_init(&topology) == 0) {
        hwloc_topology_set_icache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
        // Otherwise hwloc moves this process to each core in turn, where other ranks are at work.
#if HWLOC_API_VERSION >= 0x00020500
        hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
#else
        hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
#endif
        if (hwloc_topology_load(topology) != 0) {
            hwloc_topology_destroy(topology);
            topology = NULL;
        }
    }
    if (hides_plugins)
        unsetenv("HWLOC_PLUGINS_PATH");
    return topology;
}

// The caller frees it.
static hwloc_bitmap_t own_processors(hwloc_topology_t topology)
{
    hwloc_bitmap_t processors = hwloc_bitmap_alloc();
    hwloc_const_bitmap_t all = hwloc_topology_get_topology_cpuset(topology);
    if (hwloc_get_cpubind(topology, processors, 0) != 0 || !hwloc_bitmap_intersects(processors, all))
        hwloc_bitmap_copy(processors, all);
    hwloc_bitmap_and(processors, processors, all);
    return processors;
}

long topology_core_count(void)
{
    hwloc_topology_t topology = host_topology();
    long count = 0;
    if (topology) {
        hwloc_bitmap_t processors = own_processors(topology);
        for (hwloc_obj_t core = NULL;
             (core = hwloc_get_next_obj_covering_cpuset_by_type(topology, processors, HWLOC_OBJ_CORE, core));)
            count++;
        hwloc_bitmap_free(processors);
    }
    return count ? count : sysconf(_SC_NPROCESSORS_ONLN);
}

static struct cache_geometry share_of(hwloc_topology_t topology, hwloc_obj_t cache, long local_ranks,
                                      struct cache_geometry usual)
{
    long size = (long)cache->attr->cache.size, line_size = cache->attr->cache.linesize;
    long ways = cache->attr->cache.associativity;
    if (line_size < 16 || (line_size & (line_size - 1)))
        line_size = usual.line_size;
    if (ways < 1)
        ways = usual.ways;
    if (size < ways * line_size)
        return usual;
    long caches = hwloc_get_nbobjs_by_depth(topology, cache->depth);
    long sharers = (local_ranks + caches - 1) / caches;
    // Ranks that take turns on one processor each have the whole cache during their turn.
    sharers = (long)min_u64(sharers, hwloc_bitmap_weight(cache->cpuset));
    long sets = (long)max_u64(size / (ways * line_size) / sharers, 1);
    return (struct cache_geometry){sets * ways * line_size, ways, line_size};
}

void topology_fill_caches(struct options *options, long local_ranks)
{
    struct cache_geometry i1 = usual_first_level, d1 = usual_first_level, ll = usual_last_level;
    hwloc_topology_t topology = host_topology();
    if (topology) {
        hwloc_bitmap_t processors = own_processors(topology);
        hwloc_obj_t object = hwloc_get_pu_obj_by_os_index(topology, hwloc_bitmap_first(processors));
        hwloc_bitmap_free(processors);
        for (; object; object = object->parent) {
            if (object->type == HWLOC_OBJ_L1ICACHE)
                i1 = share_of(topology, object, local_ranks, usual_first_level);
            else if (object->type == HWLOC_OBJ_L1CACHE)
                d1 = share_of(topology, object, local_ranks, usual_first_level);
            else if (hwloc_obj_type_is_dcache(object->type))
                ll = share_of(topology, object, local_ranks, usual_last_level);
        }
    }
    if (!options->i1.size)
        options->i1 = i1;
    if (!options->d1.size)
        options->d1 = d1;
    if (!options->ll.size)
        options->ll = ll;
}

void topology_save(const char *directory)
{
    struct run_path path = topology_path(directory, host_name().text);
    if (!run_file_create(path, ""))
        return;
    hwloc_topology_t topology = host_topology();
    char *xml = NULL;
    int size = 0;
    if (!topology || hwloc_topology_export_xmlbuffer(topology, &xml, &size, 0) != 0 ||
        !run_file_replace(path, xml, strlen(xml)))
        run_file_remove(path);
    if (xml)
        hwloc_free_xmlbuffer(topology, xml);
}
