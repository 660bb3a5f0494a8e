/* The commands that a new use of some bytes must come after. */
#ifndef MEMQUAY_COHERENCE_HAZARDS_H
#define MEMQUAY_COHERENCE_HAZARDS_H

#include "coherence/coherence.h"
#include "queue/command.h"

/* Submits a command on the queue that does nothing but read what those write, and gives a reference to it. */
typedef mqy_result writer_join(mqy_queue *queue, const command_link *writers, size_t count, command **joined);

/* Comes before the ordering of a list's use. Each run counts towards the next sweep, so that it need not pass
 * what earlier lists have left. */
void hazards_expect_list(coherence *self, const run_list *list);

/* A read comes after the writers of its bytes in that place, and fails if they do. With a join, reads of many
 * pending writers share the work: see summaries.h. */
mqy_result hazards_order_read(coherence *self, place where, const footprint *bytes, command *reader,
                              writer_join *join);
/* A fetch comes after the failed one that it repeats. */
mqy_result hazards_order_fetch(const coherence *self, place where, const footprint *bytes, command *fetch);
/* A write comes after every reader and writer of its bytes, in any place. */
mqy_result hazards_order_write(const coherence *self, const footprint *bytes, command *writer);
/* Whether a write on the queue would wait for nothing. */
bool hazards_allow_write(const coherence *self, const footprint *bytes, const mqy_queue *queue);

/* Sets aside what the next three need, for reads by the queue, and writes in the place. */
mqy_result hazards_reserve(coherence *self, const mqy_queue *queue, change_count reads, place where,
                           change_count writes);
void hazards_note_read(coherence *self, const footprint *bytes, command *reader);
/* It has been put after all other uses of the bytes, which can then be forgotten. */
void hazards_note_write(coherence *self, place where, const footprint *bytes, command *writer);
/* For a command that has not been put after the others. */
void hazards_set_writer(coherence *self, place where, const footprint *bytes, command *writer);

/* Calls the function for the parts that have a writer there, until it gives other than MQY_OK. */
typedef mqy_result writer_visitor(void *argument, const footprint *part, command *writer);
mqy_result hazards_visit_writers(const coherence *self, place where, const footprint *bytes,
                                 writer_visitor *visit, void *argument);

/* For bytes that are not valid there, and whose memory there is going. */
mqy_result hazards_forget_writers(coherence *self, place where, const footprint *bytes);
void hazards_forget_all_writers(coherence *self, place where);
/* Forgets the commands that are complete, and have lost nothing. Returns whether any writer is left. */
bool hazards_forget_settled(coherence *self);

#endif
