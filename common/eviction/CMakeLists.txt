target_sources(memquay PRIVATE
  candidates.c departure.c destination.c dismissal.c evictor.c blockers.c probation.c ranking.c round.c)
