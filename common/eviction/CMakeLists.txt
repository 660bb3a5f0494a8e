target_sources(memquay PRIVATE
  candidates.c departure.c destination.c evictor.c blockers.c recency.c round.c)
