target_sources(memquay PRIVATE
  copy_path.c dtype.c host_convert.c host_move.c image_move.c move.c pipeline.c staged_copy.c staging.c
  store.c zero_store.c
  files/comparison.c files/descriptors.c files/evidence.c files/file.c files/file_path.c files/history.c
  files/in_place.c files/mapped.c files/mapped_read.c files/pin_probe.c files/routes.c files/runs.c files/segments.c
  files/shape.c files/staged.c files/stamp.c files/storage.c files/sync.c files/through_scratch.c files/transfer.c
  files/written_ranges.c
  defaults/shapes.c defaults/table.c)
