#include <kiln/assert.h>
