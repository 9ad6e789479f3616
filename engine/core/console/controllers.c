#include "controllers.h"

// The left port's bits of SWCHA, which go low when pressed.
enum {
    PUSH_UP = 0x10,
    PUSH_DOWN = 0x20,
    PUSH_LEFT = 0x40,
    PUSH_RIGHT = 0x80
};
enum {
    FIRST_PADDLE_BUTTON = 0x80,
    SECOND_PADDLE_BUTTON = 0x40
};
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

int32_t paddle_turned(int32_t resistance, int32_t most, Action action) {
    if (pushes(action) & PUSH_LEFT) {
        resistance += OHMS_A_FRAME;
    } else if (pushes(action) & PUSH_RIGHT) {
        resistance -= OHMS_A_FRAME;
    }
    return larger(LEAST_RESISTANCE, smaller(resistance, most));
}

// A 10 nF capacitor at 1.19 million cycles a second. The order of the factors decides the rounding.
static int32_t charge_cycles(int32_t resistance) {
    return (int32_t)(1.6 * resistance * 1e-8 * 1.19e6);
}

Controls controls_for(Controller controller, Action action, int difficulty, int32_t player_paddle,
                      int32_t idle_paddle) {
    Controls controls = {
        .charge_cycles = {NEVER_CHARGED, NEVER_CHARGED, NEVER_CHARGED, NEVER_CHARGED},
        .triggers = {TRIGGER_RELEASED, TRIGGER_RELEASED},
    };
    int held = action == RESET_SWITCH ? RESET_BIT : action == SELECT_SWITCH ? SELECT_BIT : 0;
    controls.switches = (uint8_t)((SWITCHES_AT_REST & ~held) | difficulty << 6);

    int pressed = 0;
    if (controller == JOYSTICK || controller == JOYSTICK_IN_RIGHT_PORT) {
        int port = controller == JOYSTICK_IN_RIGHT_PORT;
        pressed = pushes(action) >> 4 * port;
        controls.triggers[port] = action_fires(action) ? 0 : TRIGGER_RELEASED;
    } else {
        int own = controller == SECOND_PADDLE;
        controls.charge_cycles[own] = charge_cycles(player_paddle);
        controls.charge_cycles[!own] = charge_cycles(idle_paddle);
        if (controller == SECOND_PADDLE) {
            controls.charge_cycles[2] = ALWAYS_CHARGED;
            controls.charge_cycles[3] = ALWAYS_CHARGED;
        }
        if (action_fires(action)) {
            pressed = own ? SECOND_PADDLE_BUTTON : FIRST_PADDLE_BUTTON;
        }
    }
    controls.directions = (uint8_t)~pressed;
    return controls;
}
