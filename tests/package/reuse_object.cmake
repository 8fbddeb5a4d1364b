# A compiler launcher for a copy of kiln's sources. Where the build under test ran the same command,
# but for its folders, it takes that object. Any other command is run.
#
#   cmake -DKILN_SOURCE=... -DKILN_BUILD=... -DCOPY_SOURCE=... -DCOPY_BUILD=... -P FILE -- COMMAND...
#
# Without COPY_SOURCE, it is what COPY_BUILD was configured from.
cmake_minimum_required(VERSION 3.25)

if(NOT COPY_SOURCE AND EXISTS ${COPY_BUILD}/CMakeCache.txt)
  load_cache(${COPY_BUILD} READ_WITH_PREFIX "" CMAKE_HOME_DIRECTORY)
  set(COPY_SOURCE ${CMAKE_HOME_DIRECTORY})
endif()

# Takes `flag` and its value out of `list`, and puts the value in `result`.
function(take_option list flag result)
  list(FIND ${list} ${flag} index)
  if(index GREATER_EQUAL 0)
    math(EXPR next "${index} + 1")
    list(GET ${list} ${next} ${result})
    list(REMOVE_AT ${list} ${index} ${next})
  endif()
  return(PROPAGATE ${list} ${result})
endfunction()

# Sets `built` to the object that the build under test made with `wanted`, which names no output.
function(find_built wanted)
  if(NOT EXISTS ${KILN_BUILD}/compile_commands.json)
    return()
  endif()
  file(READ ${KILN_BUILD}/compile_commands.json entries)
  string(JSON count LENGTH "${entries}")
  math(EXPR last "${count} - 1")
  foreach(index RANGE ${last})
    string(JSON line GET "${entries}" ${index} command)
    separate_arguments(words UNIX_COMMAND "${line}")
    take_option(words -o built)
    if(words STREQUAL wanted)
      string(JSON folder GET "${entries}" ${index} directory)
      cmake_path(ABSOLUTE_PATH built BASE_DIRECTORY ${folder})
      return(PROPAGATE built)
    endif()
  endforeach()
endfunction()

math(EXPR last "${CMAKE_ARGC} - 1")
foreach(index RANGE ${last})
  if(is_command)
    string(REPLACE ";" "\\;" word "${CMAKE_ARGV${index}}")
    list(APPEND command "${word}")
  elseif(CMAKE_ARGV${index} STREQUAL "--")
    set(is_command ON)
  endif()
endforeach()

set(plain "${command}")
list(REMOVE_ITEM plain -MD)
take_option(plain -MT target)
take_option(plain -MF dependencies)
take_option(plain -o object)
string(REPLACE "${COPY_BUILD}" "${KILN_BUILD}" wanted "${plain}")
string(REPLACE "${COPY_SOURCE}" "${KILN_SOURCE}" wanted "${wanted}")
find_built("${wanted}")

if(EXISTS "${built}")
  # The preprocessor still shows that the copy has every header, and writes what the build expects.
  list(REMOVE_ITEM plain -c)
  execute_process(COMMAND ${plain} -M -MT ${target} -MF ${dependencies} COMMAND_ERROR_IS_FATAL ANY)
  file(CREATE_LINK ${built} ${object} SYMBOLIC)
else()
  execute_process(COMMAND ${command} COMMAND_ERROR_IS_FATAL ANY)
endif()
