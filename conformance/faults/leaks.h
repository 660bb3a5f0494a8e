/* What a trial must give back: host memory, the adapter's objects, descriptors, and the work folder. */
#ifndef MEMQUAY_CONFORMANCE_FAULTS_LEAKS_H
#define MEMQUAY_CONFORMANCE_FAULTS_LEAKS_H

void leaks_begin(void);
/* Waits for the library's threads to finish releasing, and then switches the faults off. */
void leaks_check(void);

/* Deletes all that is in the folder. */
void empty_folder(const char *path);

#endif
