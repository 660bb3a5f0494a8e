target_sources(memquay PRIVATE
  coherence.c footprint.c hazards.c open_uses.c stride_edit.c stride_map.c summaries.c survey.c validity.c)
