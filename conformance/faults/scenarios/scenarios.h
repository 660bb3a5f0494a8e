#ifndef MEMQUAY_CONFORMANCE_FAULTS_SCENARIOS_SCENARIOS_H
#define MEMQUAY_CONFORMANCE_FAULTS_SCENARIOS_SCENARIOS_H

#include "tracked.h"

/* The last has no name. */
extern const scenario scenarios[];

/* start_up.c */
void use_for_the_first_time(void);
void open_contexts_and_queues(void);
/* buffers.c */
void transfer_on_two_devices(void);
void transfer_rects(void);
void transfer_blocks(void);
void stage_transfers(void);
void relay_a_migration(void);
void use_images(void);
/* access.c */
void map_buffers(void);
void run_kernels(void);
void wrap_memory(void);
/* queues.c */
void wait_for_events(void);
void use_plain_pointers(void);
/* files.c */
void read_files(void);
void write_files(void);
void load_a_checkpoint(void);
void load_at_fixed_addresses(void);
/* paging.c */
void stream_pages(void);
void sleep_and_wake(void);
void share_pages(void);
/* spilling.c */
void evict_through_all_tiers(void);
void evict_shared_copies(void);
void save_and_find_objects(void);
void look_after_the_folder(void);

#endif
