// Reads what ale-py 0.12.1 gives for `cloneState(include_rng=True).serialize()`.
#pragma once

#include "console.h"

// Overwrites whatever that holds. It lacks the screens, the held action, a few flags of the TIA and
// some games' `Progress`, which all stay as they are. The bytes may be anything: if they are not a
// valid state of this game, it returns false, and leaves a state that must not be run.
bool read_ale_state(const GameInfo *info, State *state, const uint8_t *bytes, size_t size);
