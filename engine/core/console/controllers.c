#include "controllers.h"

// The left port's bits of SWCHA, which go low when pressed.
enum {
    PUSH_UP = 0x10,
    PUSH_DOWN = 0x20,
    PUSH_LEFT = 0x40,
    PUSH_RIGHT = 0x80
};
// The bit of SWCHA that each paddle's button pulls low, from INPT0 to INPT3.
static const uint8_t PADDLE_BUTTONS[MOST_PLAYERS] = {0x80, 0x40, 0x08, 0x04};
// SWCHB: a colour television, and neither switch held. The difficulty is in the top two bits.
enum {
    SWITCHES_AT_REST = 0x3F,
    RESET_BIT = 0x01,
    SELECT_BIT = 0x02
};
enum {
    TRIGGER_RELEASED = 0x80,
    OHMS_A_FRAME = 23000
};

static int pushes(Action action) {
    static const uint8_t PUSHES[UPFIRE] = {
        [UP] = PUSH_UP,
        [RIGHT] = PUSH_RIGHT,
        [LEFT] = PUSH_LEFT,
        [DOWN] = PUSH_DOWN,
        [UPRIGHT] = PUSH_UP | PUSH_RIGHT,
        [UPLEFT] = PUSH_UP | PUSH_LEFT,
        [DOWNRIGHT] = PUSH_DOWN | PUSH_RIGHT,
        [DOWNLEFT] = PUSH_DOWN | PUSH_LEFT,
    };
    if (action >= ACTION_COUNT) {
        return 0;
    }
    return PUSHES[action >= UPFIRE ? action - UPFIRE + UP : action];
}

bool action_fires(Action action) {
    return action == FIRE || (action >= UPFIRE && action < ACTION_COUNT);
}

bool input_is_valid(Input input) {
    return action_of(input) < ACTION_COUNT && input >> ACTION_BITS <= LONGEST_TURN + 1;
}

int32_t paddle_turned(int32_t resistance, int32_t most, Input input) {
    int32_t turn = input >> ACTION_BITS ? (int32_t)(input >> ACTION_BITS) - 1 : OHMS_A_FRAME;
    if (pushes(action_of(input)) & PUSH_LEFT) {
        resistance += turn;
    } else if (pushes(action_of(input)) & PUSH_RIGHT) {
        resistance -= turn;
    }
    return larger(LEAST_RESISTANCE, smaller(resistance, most));
}

// A 10 nF capacitor at 1.19 million cycles a second. The order of the factors decides the rounding.
static int32_t charge_cycles(int32_t resistance) {
    return resistance == NO_PADDLE ? NEVER_CHARGED : (int32_t)(1.6 * resistance * 1e-8 * 1.19e6);
}

Controls controls_for(Controller controller, const Input inputs[MOST_PLAYERS],
                      const int32_t paddles[MOST_PLAYERS], int difficulty) {
    Controls controls = {
        .charge_cycles = {NEVER_CHARGED, NEVER_CHARGED, NEVER_CHARGED, NEVER_CHARGED},
        .triggers = {TRIGGER_RELEASED, TRIGGER_RELEASED},
    };
    int held = inputs[0] == RESET_SWITCH ? RESET_BIT : inputs[0] == SELECT_SWITCH ? SELECT_BIT : 0;
    controls.switches = (uint8_t)((SWITCHES_AT_REST & ~held) | difficulty << 6);

    int pressed = 0;
    if (controller == JOYSTICK || controller == JOYSTICK_IN_RIGHT_PORT) {
        for (int player = 0; player < 2; player++) {
            int port = player ^ (controller == JOYSTICK_IN_RIGHT_PORT);
            Action action = action_of(inputs[player]);
            pressed |= pushes(action) >> 4 * port;
            controls.triggers[port] = action_fires(action) ? 0 : TRIGGER_RELEASED;
        }
    } else {
        for (int player = 0; player < MOST_PLAYERS; player++) {
            int paddle = player ^ (controller == SECOND_PADDLE);
            controls.charge_cycles[paddle] = charge_cycles(paddles[player]);
            pressed |= action_fires(action_of(inputs[player])) ? PADDLE_BUTTONS[paddle] : 0;
        }
    }
    controls.directions = (uint8_t)~pressed;
    return controls;
}
