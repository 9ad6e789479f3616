// Gymnasium's CartPole, bit for bit. Rounding depends on the order of every operation here.
//
// Sines and cosines come from the caller, who takes them from numpy as Gymnasium does: C libraries
// differ in their last bits. Each function works on the `count` agents whose numbers are `agents`.

#include "stacks.h"

// The attributes of Gymnasium's CartPoleEnv, by its names. As there, setting one changes no other.
typedef struct {
    double gravity, masscart, masspole, total_mass, length, polemass_length, force_mag, tau;
    double theta_threshold_radians, x_threshold;
    double is_semi_implicit; // 0 for the kinematics_integrator "euler"
} Constants;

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
    const Constants *constants;
    const int32_t *tick_limits;
    int32_t *episode_ticks;
    bool *terminated, *truncated, *ended;
    int32_t *ticks_run; // in the last advance
    double *rewards;    // likewise

    bool only_falls_count; // the reward of Sutton and Barto
} Batch;

// An action is 0 for left, 1 for right, or -1 for idle.
static void move_cart(Cart *cart, const Constants *c, int action, double cos, double sin) {
    double force = action < 0 ? 0.0 : (2 * action - 1) * c->force_mag;
    double push = (force + c->polemass_length * (cart->spin * cart->spin) * sin) / c->total_mass;
    double inertia = c->length * (4.0 / 3.0 - c->masspole * (cos * cos) / c->total_mass);
    double spin_change = (c->gravity * sin - cos * push) / inertia;
    double speed_change = push - c->polemass_length * spin_change * cos / c->total_mass;
    double speed = cart->speed + c->tau * speed_change;
    double spin = cart->spin + c->tau * spin_change;
    cart->x += c->tau * (c->is_semi_implicit ? speed : cart->speed);
    cart->angle += c->tau * (c->is_semi_implicit ? spin : cart->spin);
    cart->speed = speed;
    cart->spin = spin;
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

// Plays tick number `tick` of an advance, and returns whether any cart has more to play. With
// `stacks`, the last tick also pushes each cart's frame, and copies its stack to its position in
// `out`.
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
        const Constants *constants = &b.constants[agent];
        move_cart(cart, constants, actions[i], cos[i], sin[i]);
        bool off_track = __builtin_fabs(cart->x) > constants->x_threshold;
        bool has_fallen = __builtin_fabs(cart->angle) > constants->theta_threshold_radians;
        bool terminated = off_track | has_fallen;
        bool truncated = ++b.episode_ticks[agent] >= b.tick_limits[agent];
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
