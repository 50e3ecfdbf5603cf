/* The CUPTI source, which gets CUDA's calls from callbacks and GPU work from activity records.
 *
 * CUPTI serves one tool, and the program may have a profiler of its own. The preloaded library
 * sends that profiler's calls here. Both tools then share the one subscription. Activity records
 * cannot be shared, so the program gets them whenever it asks, and the trace has a gap meanwhile.
 */
#ifndef SOURCE_CUPTI_CUPTI_H
#define SOURCE_CUPTI_CUPTI_H

#include "backend/library.h"
#include "source/cupti/api.h"

/* Each does nothing if it has been done already. cupti_start may be called from inside cuInit. It
 * warns of a failure itself, and returns whether there will be anything to collect at exit. */
bool cupti_start(void);
void cupti_stop(void);

/* Called before each call that the program makes to the CUPTI in `library`. Returns the functions
 * to call instead. If it cannot share, or must not try, it leaves CUPTI to the program for good,
 * and returns NULL. */
const struct cupti_sharing *cupti_share(void *library, bool is_wanted, bool is_alone);

/* For `gputap doctor`: the first finds the library, and the second starts and stops it. */
gt_status cupti_load(void);
gt_status cupti_try(void);
extern uint32_t cupti_version; /* set by cupti_load */

/* Returns 12080 for a driver of CUDA 12.8, or 0 if none is loaded or it does not say. */
int cupti_driver_version(void);

/* Keeps CUPTI from being called in a forked child, in which CUDA cannot be used. */
void cupti_forget(void);

/* What follows is for the source's own files. */

enum { CUPTI_MAX_CALLS = 2048 }; /* the limit on callback ids in one domain */

/* load.c */
extern struct cupti_functions {
    CUPTI_FUNCTIONS(LIBRARY_POINTER)
    CUPTI_SHARED_FUNCTIONS(CUPTI_SHARED_POINTER)
} cupti;

/* Sets the last error if the result is a failure. */
bool cupti_succeeded(int result, const char *function);
#define CUPTI_CALL(function, ...) cupti_succeeded(cupti.function(__VA_ARGS__), #function)

/* The first says whether the driver is loaded. The second makes a call to it that does nothing. */
bool cupti_has_driver(void);
void cupti_call_driver(void);

/* cupti.c: the lock for everything below that changes CUPTI's state. It is recursive. Releasing it
 * starts whatever has become possible. */
void cupti_lock(void);
void cupti_unlock(void);

/* Stops recording activities, if gputap is doing so. The second also ends its callbacks for good.
 */
void cupti_stand_aside(void);
void cupti_leave(void);

/* subscription.c: gputap's part of the subscription. cupti_listen returns CUPTI's result. */
int cupti_listen(void);
void cupti_stop_listening(void);
bool cupti_is_listening(void);
bool cupti_program_is_subscribed(void);

/* Detaches CUPTI from the driver. gputap must be the only one that is listening. */
void cupti_detach(void);

/* subscription.c: the program's part. The last is for after the program's cuptiFinalize. */
int cupti_program_subscribe(void **handle, cupti_callback *callback, void *data);
int cupti_program_unsubscribe(void *handle);
int cupti_program_enable_callback(uint32_t enable, void *handle, int domain, uint32_t which);
int cupti_program_enable_domain(uint32_t enable, void *handle, int domain);
int cupti_program_enable_domains(uint32_t enable, void *handle);
void cupti_forget_subscription(void);

/* activity.c */
bool cupti_activity_start(void);
void cupti_activity_stop(void);
bool cupti_is_recording(void);

/* Takes the buffers whose work has all ended. If `is_last`, or if too many are held back, it takes
 * the rest too. */
void cupti_activity_flush(bool is_last);

/* Whether this thread's latest record is alone in its buffer. */
bool cupti_has_own_buffer(void);

/* A launch's two callbacks call these. They notice a profiler that took the buffers unseen. */
uint64_t cupti_buffer_calls(void);
void cupti_expect_record(uint64_t buffer_calls_before);
bool cupti_buffers_were_taken(void);

/* program.c */
extern const struct cupti_sharing cupti_for_program;

/* Whether the program uses activity records, or did so a moment ago. */
bool cupti_program_is_recording(void);

/* Gives CUPTI the program's clock and buffers, or else its own default clock. */
void cupti_program_restore(void);

/* calls.c */
cupti_callback cupti_take_callback;
void cupti_calls_start(void);
bool cupti_calls_want(int domain, uint32_t which, const char *name);

/* Returns the id of the outermost call that was under way during the call with this id. */
uint32_t cupti_outer_call(uint32_t id);

/* Whether this call's copies and waits were for a tap's memory, and not for the job. */
bool cupti_is_own_work(uint32_t id);

/* Unrecorded work may be running from the first of these until a wait for the whole device. */
void cupti_note_unrecorded_work(void);
bool cupti_has_unrecorded_work(void);

/* Returns how many launches and copies went unrecorded since the last call. */
uint64_t cupti_take_unrecorded_count(void);

/* records.c: in a forced flush, work that has no end is open. In any other, it was not timed. */
void cupti_take_record(const void *record, bool is_forced);

#endif
