# Gives kiln::kiln, kiln::kiln_static, the program kiln::cli, and the kiln_embed functions.
include(${CMAKE_CURRENT_LIST_DIR}/kilnTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/KilnEmbed.cmake)
