add_library(test_rig STATIC support/rig.c)
target_include_directories(test_rig PUBLIC . ${PROJECT_SOURCE_DIR}/host ${PROJECT_SOURCE_DIR}/include)
