// What this header declares comes from the prelude.
#pragma once
