// half and half2, with their intrinsics.
#pragma once

#include <kiln/half.h>
