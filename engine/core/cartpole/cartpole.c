// Gymnasium's CartPole, bit for bit. Rounding depends on the order of every operation here.
//
// Sines and cosines come from the caller, who takes them from numpy as Gymnasium does: C libraries
// differ in their last bits. Each function works on the `count` agents whose numbers are `agents`.

#include "stacks.h"

static const double GRAVITY = 9.8;
static const double POLE_MASS = 0.1;
static const double CART_MASS = 1.0;
static const double HALF_POLE = 0.5;
static const double FORCES[] = {0.0, -10.0, 10.0}; // idle, left, right

typedef struct {
    double x;     // metres from the middle of the track
    double speed; // metres a second
    double angle; // radians from upright
    double spin;  // radians a second
} Cart;

// A batch's carts. Python owns this and its arrays.
typedef struct {
    // By agent:
    Cart *carts;
    int32_t *episode_ticks;
    bool *terminated, *truncated, *ended;
    int32_t *ticks_run; // in the last advance
    double *rewards;    // likewise

    double tick_seconds, track_end, fallen_angle;
    int32_t max_ticks;
    bool only_falls_count; // the reward of Sutton and Barto
} Batch;

static void euler_step(Cart *cart, double force, double cos, double sin, double seconds) {
    const double total_mass = POLE_MASS + CART_MASS;
    const double pole_moment = POLE_MASS * HALF_POLE;
    double push = (force + pole_moment * (cart->spin * cart->spin) * sin) / total_mass;
    double inertia = HALF_POLE * (4.0 / 3.0 - POLE_MASS * (cos * cos) / total_mass);
    double spin_change = (GRAVITY * sin - cos * push) / inertia;
    double speed_change = push - pole_moment * spin_change * cos / total_mass;
    cart->x += seconds * cart->speed;
    cart->speed += seconds * speed_change;
    cart->angle += seconds * cart->spin;
    cart->spin += seconds * spin_change;
}

static void write_cart(const Cart *cart, float *observation) {
    observation[0] = (float)cart->x;
    observation[1] = (float)cart->speed;
    observation[2] = (float)cart->angle;
    observation[3] = (float)cart->spin;
}

// Writes each cart's frame into its slot of `out`.
EXPORTED void tw_write_carts(const Batch *batch, const intptr_t *agents, int count, float (*out)[4],
                             const intptr_t *slots) {
    for (int i = 0; i < count; i++) {
        write_cart(&batch->carts[agents[i]], out[slots[i]]);
    }
}

// Plays tick number `tick` of an advance, and returns whether any cart has more to play. An action
// is 0, 1, or -1 for idle. With `stacks`, the last tick also pushes each cart's frame, and copies
// its stack to its position in `out`.
EXPORTED bool tw_tick_carts(const Batch *batch, const intptr_t *agents, int count, int tick,
                            const int32_t *actions, const int32_t *ticks, const double *cos,
                            const double *sin, const Stacks *stacks, uint8_t *out,
                            const intptr_t *positions) {
    const Batch b = *batch;
    bool more = false;
    for (int i = 0; i < count; i++) {
        intptr_t agent = agents[i];
        if (tick == 0) {
            b.ticks_run[agent] = 0;
            b.rewards[agent] = 0;
        }
        if (b.ended[agent] || tick >= ticks[i]) {
            continue;
        }
        Cart *cart = &b.carts[agent];
        euler_step(cart, FORCES[actions[i] + 1], cos[i], sin[i], b.tick_seconds);
        bool off_track = __builtin_fabs(cart->x) > b.track_end;
        bool terminated = off_track | (__builtin_fabs(cart->angle) > b.fallen_angle);
        bool truncated = ++b.episode_ticks[agent] >= b.max_ticks;
        b.terminated[agent] = terminated;
        b.truncated[agent] = truncated;
        b.ended[agent] = terminated | truncated;
        b.ticks_run[agent] = tick + 1;
        b.rewards[agent] = b.only_falls_count ? -terminated : tick + 1;
        more |= !(terminated | truncated) & (tick + 1 < ticks[i]);
    }
    for (int i = 0; stacks && !more && i < count; i++) {
        intptr_t agent = agents[i];
        intptr_t position = positions ? positions[i] : i;
        write_cart(&b.carts[agent], (float *)push_frame(stacks, agent));
        if (stacks->depth == 1) { // quicker than two calls of memcpy
            write_cart(&b.carts[agent], (float *)out + 4 * position);
        } else {
            copy_stack(stacks, agent, out, position);
        }
    }
    return more;
}
