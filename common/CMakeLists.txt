# Each folder uses only those before it.
add_library(memquay-base OBJECT
  base/error.c base/failure.c base/log.c base/machine.c base/numa.c base/process.c base/range_map.c
  base/reaper.c base/setting_values.c base/settings.c base/system_calls.c base/trace.c base/watch.c base/workers.c)
target_link_libraries(memquay-base PUBLIC Threads::Threads)

memquay_library(memquay memquay
  queue/callback.c queue/callers_code.c queue/command.c queue/command_trace.c
  queue/completion.c queue/engine.c queue/engine_policy.c
  queue/event.c queue/host_event.c queue/native_event.c queue/port.c queue/queue.c queue/queue_pool.c queue/side.c
  queue/submission.c
  pool/allocation.c pool/device_memory.c pool/host_memory.c pool/native_image.c pool/pool.c pool/queue_caches.c
  pool/reclaim.c pool/ring.c pool/slabs.c
  transfer/default_shapes.c transfer/defaults.c transfer/dtype.c transfer/host_move.c transfer/image_move.c
  transfer/move.c transfer/pipeline.c transfer/staged_copy.c transfer/staging.c
  transfer/files/evidence.c transfer/files/file.c transfer/files/in_place.c transfer/files/mapped.c
  transfer/files/range.c transfer/files/routes.c transfer/files/runs.c transfer/files/segments.c
  transfer/files/staged.c transfer/files/storage.c transfer/files/transfer.c
  cache/cache_file.c cache/folder.c cache/format.c cache/objects.c cache/work_folder.c
  memory/buffer.c memory/contents.c memory/loan.c memory/pointers.c memory/reasons.c memory/root.c
  memory/tracking/backlog.c memory/tracking/claims.c memory/tracking/fetch.c memory/tracking/footprint.c
  memory/tracking/hazards.c memory/tracking/plan.c memory/tracking/remnants.c memory/tracking/sources.c
  memory/tracking/validity.c
  memory/tiers/catalog.c memory/tiers/damage.c memory/tiers/eviction.c memory/tiers/policy.c memory/tiers/room.c memory/tiers/saving.c
  memory/tiers/tier.c memory/tiers/turns.c
  memory/commands/buffer_commands.c memory/commands/copy_command.c memory/commands/engines.c
  memory/commands/file_commands.c memory/commands/file_operands.c memory/commands/pointer_commands.c
  memory/commands/rect.c memory/commands/small_write.c memory/commands/transfers.c
  memory/access/launch.c memory/access/mapping.c memory/access/stager.c memory/access/stager_commands.c
  memory/access/unmapping.c memory/access/view.c
  memory/images/commands.c memory/images/image.c memory/images/kinds.c memory/images/pixel.c
  memory/images/texture.c
  runtime/cache_calls.c runtime/context.c runtime/lookup.c runtime/objects.c runtime/pools.c runtime/ports.c
  api/exports.c api/layers.c api/startup.c api/tracing.c api/validation/call.c api/validation/descriptors.c
  api/validation/handles.c api/validation/reports.c api/validation/validation.c)
get_target_property(core_sources memquay SOURCES)
list(REMOVE_ITEM core_sources api/exports.c)
set_source_files_properties(${core_sources} PROPERTIES COMPILE_OPTIONS
                            "-include;${CMAKE_CURRENT_SOURCE_DIR}/api/core_names.h")
target_include_directories(memquay SYSTEM PRIVATE ${MEMQUAY_XXHASH_INCLUDE_DIR})
target_link_libraries(memquay PRIVATE memquay-base memquay-loader)
# Its threads and its exit hook outlive a dlclose.
target_link_options(memquay PRIVATE LINKER:-z,nodelete)
# A runtime may export stubs of our names that call through mqy_api, whose members must not lead back to them.
target_link_options(memquay PRIVATE LINKER:-Bsymbolic-functions)
