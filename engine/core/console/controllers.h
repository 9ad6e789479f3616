// Joysticks, paddles and the console's switches: from an action to what the chips read.
//
// The second player is always idle. Keypads and driving controllers are not emulated.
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

typedef enum {
    JOYSTICK,
    JOYSTICK_IN_RIGHT_PORT,
    PADDLE,
    SECOND_PADDLE, // the player has the pair's second paddle, and the right port has a pair too
} Controller;

// A paddle is a resistance, in ohms.
enum {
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

// The player's paddle after a frame of this action.
int32_t paddle_turned(int32_t resistance, int32_t most, Action action);

Controls controls_for(Controller controller, Action action, int difficulty, int32_t player_paddle,
                      int32_t idle_paddle);
