target_sources(memquay-conformance PRIVATE
  access.c copies.c fills.c images.c pixel_reference.c refusals.c support.c textures.c wrapping.c)
