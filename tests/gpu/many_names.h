/* many_names.cu is compiled once for each of these. */
#ifndef GPU_MANY_NAMES_H
#define GPU_MANY_NAMES_H

template <int Unit>
void launch_many_names();

#endif
