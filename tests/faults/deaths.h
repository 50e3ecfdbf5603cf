/* The ways in which dying_job can end. */
#ifndef FAULTS_DEATHS_H
#define FAULTS_DEATHS_H

/* `way` is a name from the table in deaths.c, or the number of a signal to raise. */
void die(const char *way);

#endif
