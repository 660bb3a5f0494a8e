# Each folder uses only those before it.
add_library(memquay-base OBJECT
  base/error.c base/failure.c base/log.c base/machine.c base/numa.c base/process.c base/range_map.c
  base/reaper.c base/setting_values.c base/settings.c base/system_calls.c base/watch.c base/workers.c)
target_link_libraries(memquay-base PUBLIC Threads::Threads)

memquay_library(memquay memquay
  queue/callback.c queue/callers_code.c queue/command.c queue/completion.c queue/engine.c queue/engine_policy.c
  queue/event.c queue/host_event.c queue/native_event.c queue/port.c queue/queue.c queue/queue_pool.c queue/side.c
  queue/submission.c
  pool/allocation.c pool/device_memory.c pool/host_memory.c pool/native_image.c pool/pool.c pool/queue_caches.c
  pool/reclaim.c pool/ring.c pool/slabs.c
  transfer/default_shapes.c transfer/defaults.c transfer/dtype.c transfer/file.c transfer/file_evidence.c
  transfer/file_in_place.c transfer/file_mapped.c transfer/file_range.c transfer/file_routes.c transfer/file_runs.c
  transfer/file_segments.c transfer/file_staged.c transfer/file_storage.c transfer/file_transfer.c
  transfer/host_move.c transfer/image_move.c transfer/move.c transfer/pipeline.c transfer/staged_copy.c
  transfer/staging.c
  cache/cache_file.c cache/folder.c cache/format.c cache/objects.c
  memory/backlog.c memory/buffer.c memory/buffer_commands.c memory/catalog.c memory/claims.c memory/contents.c
  memory/copy_command.c memory/engines.c memory/eviction.c memory/fetch.c memory/file_commands.c
  memory/file_operands.c memory/footprint.c
  memory/hazards.c memory/image.c memory/image_commands.c memory/image_kinds.c memory/launch.c memory/loan.c
  memory/mapping.c memory/pixel.c memory/plan.c memory/pointer_commands.c memory/pointers.c memory/policy.c
  memory/rect.c memory/remnants.c memory/room.c memory/root.c memory/saving.c memory/small_write.c memory/sources.c
  memory/stager.c memory/stager_commands.c memory/texture.c memory/tier.c memory/transfers.c memory/turns.c
  memory/validity.c memory/view.c
  runtime/cache_calls.c runtime/context.c runtime/lookup.c runtime/objects.c runtime/pools.c runtime/ports.c
  runtime/startup.c)
target_include_directories(memquay SYSTEM PRIVATE ${MEMQUAY_XXHASH_INCLUDE_DIR})
target_link_libraries(memquay PRIVATE memquay-base memquay-loader)
# Its threads and its exit hook outlive a dlclose.
target_link_options(memquay PRIVATE LINKER:-z,nodelete)
