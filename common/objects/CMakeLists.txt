target_sources(memquay PRIVATE
  address.c buffer.c catalog.c contents.c locate.c policy.c priority.c registry.c root.c saving.c access/launch.c access/mapping.c
  access/stager.c access/stager_commands.c access/unmapping.c access/view.c access/view_end.c
  commands/block_check.c commands/block_commands.c commands/block_pieces.c commands/buffer_commands.c
  commands/copy_command.c commands/copy_pieces.c commands/file_commands.c commands/file_operands.c commands/file_pieces.c commands/file_series.c commands/image_load.c
  commands/pointer_commands.c commands/rect.c formats/kinds.c formats/pixel.c images/commands.c images/image.c
  images/texture.c pointers/allocations.c pointers/pointers.c wrapping/ending.c wrapping/exit.c
  wrapping/reservations.c wrapping/wrap.c
  sharing/channel.c sharing/message.c sharing/receiving.c sharing/sending.c)
