// Joysticks, paddles and the console's switches: from an action to what the chips read.
//
// Keypads and driving controllers are not emulated.
#pragma once

#include "compiler.h"

// ale-py's actions, by its numbers, and then the two switches that a reset presses.
typedef enum {
    NOOP,
    FIRE,
    UP,
    RIGHT,
    LEFT,
    DOWN,
    UPRIGHT,
    UPLEFT,
    DOWNRIGHT,
    DOWNLEFT,
    UPFIRE,
    RIGHTFIRE,
    LEFTFIRE,
    DOWNFIRE,
    UPRIGHTFIRE,
    UPLEFTFIRE,
    DOWNRIGHTFIRE,
    DOWNLEFTFIRE,
    ACTION_COUNT,
    RESET_SWITCH = ACTION_COUNT,
    SELECT_SWITCH,
} Action;

// An Action in the low byte, and above it how far that action turns a paddle in a frame: the ohms
// plus 1, or 0 for the usual distance. So a plain Action is also an Input.
typedef uint32_t Input;
enum {
    ACTION_BITS = 8,
    LONGEST_TURN = 1000000 // more than any paddle's range
};

INLINE Action action_of(Input input) {
    return input & ((1 << ACTION_BITS) - 1);
}

enum {
    MOST_PLAYERS = 4
};

// What the first player holds. The second has the other joystick, or the other paddle of the pair.
typedef enum {
    JOYSTICK,
    JOYSTICK_IN_RIGHT_PORT,
    PADDLE,
    SECOND_PADDLE, // each pair of paddles is exchanged, and the right port has a pair too
} Controller;

// A paddle is a resistance, in ohms.
enum {
    NO_PADDLE = -1,
    LEAST_RESISTANCE = 27450,
    USUAL_MOST_RESISTANCE = 790196
};

// Values of `Controls.charge_cycles`, for no resistance and for no paddle.
enum {
    ALWAYS_CHARGED = 0,
    NEVER_CHARGED = -1
};

// What is pressed. It stays fixed for a frame.
typedef struct {
    int32_t charge_cycles[4]; // how long each paddle input takes to rise
    uint8_t directions;       // SWCHA
    uint8_t switches;         // SWCHB
    uint8_t triggers[2];      // INPT4 and INPT5
} Controls;

bool action_fires(Action action);

// Whether a player could have asked for this input.
bool input_is_valid(Input input);

// A paddle's resistance after a frame of this input.
int32_t paddle_turned(int32_t resistance, int32_t most, Input input);

// Both arrays are in the players' order. Only the first input can hold one of the switches.
Controls controls_for(Controller controller, const Input inputs[MOST_PLAYERS],
                      const int32_t paddles[MOST_PLAYERS], int difficulty);
