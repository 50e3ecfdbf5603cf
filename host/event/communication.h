/* Tells by name which kernels and operators exchange data between GPUs, whatever their library. */
#ifndef EVENT_COMMUNICATION_H
#define EVENT_COMMUNICATION_H

#include "event/catalog.h"

/* The function of communication that is known to be such, but not to be of any usual kind. */
#define SOME_COLLECTIVE "Collective"

/* `patterns` is the user's list, or NULL. It has parts of names, divided by commas, in which `*`
 * stands for any text. A name that has one is communication, unless that one starts with `-`. */
enum user_verdict { USER_SAYS_NOTHING, USER_SAYS_COMMUNICATION, USER_SAYS_COMPUTE };
enum user_verdict communication_by_user(const char *patterns, const char *name);

/* Gives a kernel's site the activity and type that its name implies. Other sites are unchanged. */
void kernel_classify(struct site *site, const char *patterns);
void kernel_make_communication(struct site *site);

bool kernel_is_nccl(const char *name);

/* Whether the name is that of a kernel that only computes, whichever operator launched it. */
bool kernel_is_local(const char *name);

/* Returns the function that a communication kernel is named after, or else its name itself. */
const char *function_of_kernel(const char *kernel);

/* Returns the function of an operator such as `vllm::all_reduce`, or NULL if it is not one. */
const char *function_of_operator(const char *name, const char *patterns);

#endif
