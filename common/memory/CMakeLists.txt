target_sources(memquay PRIVATE
  allocations.c buffer.c contents.c pointers.c reasons.c root.c spaces.c
  loans/ending.c loans/exit.c loans/loan.c loans/reservations.c tracking/backlog.c tracking/claims.c tracking/clearing.c
  tracking/fetch.c
  tracking/hazards.c tracking/plan.c tracking/remnants.c tracking/sources.c tracking/validity.c
  tiers/catalog.c tiers/disk_copy.c tiers/eviction.c tiers/policy.c tiers/room.c tiers/saving.c tiers/tier.c
  tiers/turns.c commands/buffer_commands.c commands/copy_command.c commands/engines.c commands/file_commands.c
  commands/file_operands.c commands/image_load.c commands/pointer_commands.c commands/rect.c commands/small_write.c
  commands/transfers.c
  access/launch.c access/mapping.c access/stager.c access/stager_commands.c access/unmapping.c access/view.c
  images/commands.c images/image.c images/kinds.c images/pixel.c images/texture.c)
