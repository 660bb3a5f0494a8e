/* A new topic is a line here, its function in topics.h, and its name in entries.cmake. */
#include "topic_table.h"

#include "base/support.h"
#include "topics.h"

const topic topics[] = {
    {"declaration", run_declaration, ONE_DEVICE, NULL},
    {"buffers", run_buffers, ONE_DEVICE, NULL},
    {"queues", run_queues, ONE_DEVICE, NULL},
    {"views", run_views, ONE_DEVICE, NULL},
    {"files", run_files, ONE_DEVICE, NULL},
    {"file-routes", run_file_routes, ONE_DEVICE, NULL},
    {"file-pages", run_file_pages, ONE_DEVICE, NULL},
    {"file-writes", run_file_writes, TWO_DEVICES, NULL},
    {"file-segments", run_file_segments, TWO_DEVICES, NULL},
    {"file-progress", run_file_progress, ONE_DEVICE, NULL},
    {"conversion", run_conversion, ONE_DEVICE, NULL},
    {"failures", run_failures, ONE_DEVICE, NULL},
    {"engines", run_engines, ONE_DEVICE, NULL},
    {"large", run_large, ONE_DEVICE, NULL},
    {"devices", run_devices, TWO_DEVICES, NULL},
    {"subbuffers", run_sub_buffers, TWO_DEVICES, NULL},
    {"fills", run_fills, TWO_DEVICES, NULL},
    {"rects", run_rects, TWO_DEVICES, NULL},
    {"mappings", run_mappings, TWO_DEVICES, NULL},
    {"acquiring", run_acquiring, TWO_DEVICES, NULL},
    {"launches", run_launches, TWO_DEVICES, NULL},
    {"placement", run_placement, TWO_DEVICES, NULL},
    {"wrapping", run_wrapping, TWO_DEVICES, NULL},
    {"handles", run_handles, TWO_DEVICES, NULL},
    {"pointers", run_pointers, TWO_DEVICES, NULL},
    {"events", run_events, TWO_DEVICES, NULL},
    {"refusals", run_refusals, TWO_DEVICES, NULL},
    {"images", run_images, TWO_DEVICES, NULL},
    {"image-access", run_image_access, TWO_DEVICES, NULL},
    {"textures", run_textures, TWO_DEVICES, NULL},
    {"pools", run_pools, ONE_DEVICE, NULL},
    {"churn", run_pool_churn, ONE_DEVICE, NULL},
    {"stagers", run_stagers, TWO_DEVICES, NULL},
    {"callbacks", run_callbacks, TWO_DEVICES, NULL},
    {"stress", run_stress, TWO_DEVICES, NULL},
    {"model", run_model, TWO_DEVICES, NULL},
    {"model-tight", run_tight_model, TWO_DEVICES, NULL},
    {"model-paged", run_paged_model, TWO_DEVICES, NULL},
    {"model-threads", run_threaded_model, TWO_DEVICES, NULL},
    {"blocks", run_blocks, TWO_DEVICES, NULL},
    {"tall-rects", run_tall_rects, TWO_DEVICES, NULL},
    {"limits", run_limits, ONE_DEVICE, NULL},
    {"host-extents", run_host_extents, ONE_DEVICE, NULL},
    {"tier-limits", run_tier_limits, ONE_DEVICE, NULL},
    {"full-device", run_full_device, ONE_DEVICE, "faulty"},
    {"eviction", run_eviction, TWO_DEVICES, NULL},
    {"paging", run_paging, TWO_DEVICES, NULL},
    {"on-request", run_eviction_on_request, TWO_DEVICES, NULL},
    {"sharing", run_sharing, TWO_DEVICES, NULL},
    {"replacement", run_replacement, ONE_DEVICE, NULL},
    {"policies", run_policies, TWO_DEVICES, NULL},
    {"sources", run_sources, TWO_DEVICES, NULL},
    {"catalog", run_catalog, ONE_DEVICE, NULL},
    {"cache-folder", run_cache_folder, ONE_DEVICE, NULL},
    {"crashes", run_crashes, ONE_DEVICE, NULL},
    {"tier-settings", run_tier_settings, ONE_DEVICE, NULL},
    {"checkpoints", run_checkpoints, ONE_DEVICE, NULL},
    {"process", run_process, ONE_DEVICE, NULL},
    {"struct-sizes", run_struct_sizes, ONE_DEVICE, NULL},
    {"device-faults", run_device_faults, TWO_DEVICES, "faulty"},
    {"eviction-faults", run_eviction_faults, TWO_DEVICES, "faulty"},
    {"file-driver", run_file_driver, ONE_DEVICE, "faulty"},
    {"exit-with-work-pending", exit_with_work_pending, SCENARIO, NULL},
    {"release-in-exit-handlers", release_in_exit_handlers, SCENARIO, NULL},
    {"join-a-waiting-thread-at-exit", join_a_waiting_thread_at_exit, SCENARIO, NULL},
    {"release-wrapped-memory-late", release_wrapped_memory_late, SCENARIO, NULL},
    {"prefetch-from-two-devices", prefetch_from_two_devices, SCENARIO, NULL},
    {"release-stripes-late", release_stripes_late, SCENARIO, NULL},
    {"pass-a-limit-with-odd-sizes", pass_a_limit_with_odd_sizes, SCENARIO, NULL},
    {"overtake-behind-brief-gates", overtake_behind_brief_gates, SCENARIO, NULL},
    {"first-reads-at-once", first_reads_at_once, SCENARIO, NULL},
    {"delete-tensors-at-exit", delete_tensors_at_exit, SCENARIO, NULL},
    {"engine-tour", tour_engines, SCENARIO, NULL},
    {"evict-behind-stalls", evict_behind_stalls, SCENARIO, NULL},
    {"follow-tier-settings", follow_tier_settings, SCENARIO, NULL},
    {"spill-on-a-small-machine", spill_on_a_small_machine, SCENARIO, NULL},
    {"persist-and-leave", persist_and_leave, SCENARIO, NULL},
    {"persist-and-exit", persist_and_exit, SCENARIO, NULL},
    {"share-the-folder", share_the_folder, SCENARIO, NULL},
    {"persist-until-killed", persist_until_killed, SCENARIO, NULL},
    {"use-read-only-folders", use_read_only_folders, SCENARIO, NULL},
    {"send-and-die", send_and_die, SCENARIO, NULL},
    {"receive-and-check", receive_and_check, SCENARIO, NULL},
#ifdef HAVE_CUDA
    {"interop", run_cuda, ONE_DEVICE, "cuda"},
    {"reset-primary-context", reset_primary_context, SCENARIO, "cuda"},
    {"cufile", run_cuda_storage, ONE_DEVICE, "twin"},
    {"reset-under-cufile", reset_under_cufile, SCENARIO, "twin"},
    {"nvtx", run_cuda_ranges, ONE_DEVICE, "twin"},
#endif
#ifdef HAVE_LEVEL_ZERO
    {"interop", run_level_zero, ONE_DEVICE, "level_zero"},
    {"hang-the-device", hang_the_device, SCENARIO, "level_zero"},
    {"poll-a-hung-device", poll_a_hung_device, SCENARIO, "level_zero"},
    {"residency", run_level_zero_residency, ONE_DEVICE, "sysfs"},
#endif
#ifdef HAVE_OPENCL
    {"interop", run_opencl, ONE_DEVICE, "opencl"},
#endif
};

const size_t topic_count = COUNT_OF(topics);

feature topic_subject(const topic *which)
{
    if (which->run == run_image_access || which->run == run_textures)
        return FEATURE_IMAGES;
    if (which->run == run_paging)
        return FEATURE_PAGING;
    return which->run == run_large ? FEATURE_LARGE_BUFFERS : FEATURE_COUNT;
}
