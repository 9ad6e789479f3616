// Gymnasium's CartPole, bit for bit. Rounding depends on the order of every operation here.
//
// Sines and cosines come from the caller, who takes them from numpy as Gymnasium does: C libraries
// differ in their last bits. Each function works on the `count` agents whose numbers are `agents`.

#include "compiler.h"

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

// A shard's carts. Python owns this and its arrays.
typedef struct {
    // By agent:
    Cart *carts;
    int32_t *episode_ticks;
    bool *terminated, *truncated, *ended;
    // By position in `agents`:
    const double *cos, *sin;
    double *ticks_run;

    double tick_seconds, track_end, fallen_angle;
    int32_t max_ticks;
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

// Plays one tick for each cart that has run fewer than its `ticks`, and says whether any has more
// to play. An action is 0, 1, or -1 for idle.
EXPORTED bool tick_carts(const Batch *batch, const intptr_t *agents, int count,
                         const int32_t *actions, const int32_t *ticks) {
    const Batch b = *batch;
    bool more = false;
    for (int i = 0; i < count; i++) {
        intptr_t agent = agents[i];
        if (b.ended[agent] || b.ticks_run[i] >= ticks[i]) {
            continue;
        }
        Cart *cart = &b.carts[agent];
        euler_step(cart, FORCES[actions[i] + 1], b.cos[i], b.sin[i], b.tick_seconds);
        bool off_track = __builtin_fabs(cart->x) > b.track_end;
        bool fallen = __builtin_fabs(cart->angle) > b.fallen_angle;
        b.episode_ticks[agent] += 1;
        b.terminated[agent] = off_track | fallen;
        b.truncated[agent] = b.episode_ticks[agent] >= b.max_ticks;
        b.ended[agent] = b.terminated[agent] | b.truncated[agent];
        b.ticks_run[i] += 1;
        more |= !b.ended[agent] & (b.ticks_run[i] < ticks[i]);
    }
    return more;
}

// Writes each cart's observation into its slot of `out`.
EXPORTED void write_carts(const Batch *batch, const intptr_t *agents, int count, float (*out)[4],
                          const intptr_t *slots) {
    for (int i = 0; i < count; i++) {
        const Cart *cart = &batch->carts[agents[i]];
        float *observation = out[slots[i]];
        observation[0] = (float)cart->x;
        observation[1] = (float)cart->speed;
        observation[2] = (float)cart->angle;
        observation[3] = (float)cart->spin;
    }
}
