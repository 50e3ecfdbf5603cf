# Lays the Python package out over the build tree, as its wheel is but with links, so that
# PYTHONPATH=BUILD/python imports it.
set(package ${PROJECT_BINARY_DIR}/python/gputap)
file(REMOVE_RECURSE ${package})
file(MAKE_DIRECTORY ${package}/prefix)

file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/gputap
  ${PROJECT_SOURCE_DIR}/python/gputap/*)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/gputap/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/prefix/bin SYMBOLIC)
file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} ${package}/prefix/lib SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${package}/prefix/include SYMBOLIC)
