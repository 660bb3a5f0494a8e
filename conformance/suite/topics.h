/* Each topic runs its tests, and returns how many failed. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_TOPICS_H
#define MEMQUAY_CONFORMANCE_SUITE_TOPICS_H

#include <sys/types.h>

int run_declaration(void);
int run_buffers(void);
int run_queues(void);
int run_views(void);
int run_files(void);
int run_file_routes(void);
int run_file_pages(void);
int run_file_writes(void);
int run_file_segments(void);
int run_file_progress(void);
int run_file_driver(void);
int run_conversion(void);
int run_failures(void);
int run_devices(void);
int run_sub_buffers(void);
int run_fills(void);
int run_rects(void);
int run_mappings(void);
int run_acquiring(void);
int run_launches(void);
int run_placement(void);
int run_wrapping(void);
int run_handles(void);
int run_pointers(void);
int run_events(void);
int run_refusals(void);
int run_images(void);
int run_image_access(void);
int run_textures(void);
int run_pools(void);
int run_pool_churn(void);
int run_stagers(void);
int run_callbacks(void);
int run_model(void);
int run_tight_model(void);
int run_paged_model(void);
int run_threaded_model(void);
int run_tall_rects(void);
int run_blocks(void);
int run_limits(void);
int run_host_extents(void);
int run_tier_limits(void);
int run_full_device(void);
int run_eviction(void);
int run_paging(void);
int run_eviction_on_request(void);
int run_replacement(void);
int run_sharing(void);
int run_policies(void);
int run_sources(void);
int run_catalog(void);
int run_cache_folder(void);
int run_crashes(void);
int run_tier_settings(void);
int run_eviction_faults(void);
int run_checkpoints(void);
int run_process(void);
int run_struct_sizes(void);
int run_device_faults(void);
int run_engines(void);
int run_large(void);
int run_stress(void);
int run_cuda(void);
int run_cuda_storage(void);
int run_cuda_ranges(void);
int run_level_zero(void);
int run_level_zero_residency(void);
int run_opencl(void);

/* These are parts of topics. */
int run_freed_memory(void);
int run_fresh_memory(void);
int run_double_wraps(void);
int run_releases(void);
int run_background(void);
int run_event_reuse(void);
int run_queue_pools(void);

/* A test starts the suite again with one of these in place of a topic. Each is a whole
 * program, and returns its exit status. */
int exit_with_work_pending(void);
int release_in_exit_handlers(void);
int join_a_waiting_thread_at_exit(void);
int release_wrapped_memory_late(void);
int prefetch_from_two_devices(void);
int release_stripes_late(void);
int pass_a_limit_with_odd_sizes(void);
int overtake_behind_brief_gates(void);
int first_reads_at_once(void);
int reset_primary_context(void);
int delete_tensors_at_exit(void);
int reset_under_cufile(void);
int hang_the_device(void);
int poll_a_hung_device(void);
int tour_engines(void);
int evict_behind_stalls(void);
int follow_tier_settings(void);
int spill_on_a_small_machine(void);
int persist_and_leave(void);
int persist_and_exit(void);
int share_the_folder(void);
int persist_until_killed(void);
int use_read_only_folders(void);
int send_and_die(void);
int receive_and_check(void);

enum {
    EXIT_USAGE = 2,
    EXIT_SKIPPED = 77
};

typedef struct scenario {
    pid_t process;
    int channel; /* a socket, whose other end is the scenario's standard input */
} scenario;

/* Runs one of them in a new process, and asserts exit status 0. */
void assert_scenario_succeeds(const char *name);
/* settings is NULL, or a list of NAME=VALUE that ends with NULL. The scenario's TMPDIR is the test's folder.
 */
scenario start_scenario(const char *name, const char *const *settings);
/* Closes the channel, waits, and returns the status as waitpid gives it. */
int await_scenario(scenario child);

#endif
