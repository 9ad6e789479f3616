// The TIA during one call of a frame: its state, the values derived from that state, and its
// screen.
#pragma once

#include "shapes.h"
#include "write_log.h"

typedef struct {
    Tia tia;         // a copy, which the caller stores in the machine at the end
    uint8_t *screen; // NULL if the frame is not drawn
    const Television *television;
    bool paints_overshoot;  // see `paint_overshoot`
    bool line_end_has_work; // a player is hidden, the reflection will change, or stars move
    uint8_t colour_loss;    // bit 0 of every colour in this frame
    int32_t window_start;   // the clocks between which the beam moves
    int32_t window_end;
    int32_t last_origin; // the clock of pixel 0 on the window's last line

    // These are derived from the registers.
    uint8_t graphics[MOVING_OBJECTS]; // the bits of an object's shape that show; 0 if it is off
    const Shape *shapes[MOVING_OBJECTS];
    // Each object's pixels, indexed by the screen's. They are all 0 if it is off.
    const uint8_t *patterns[MOVING_OBJECTS];
    Cells cells[OBJECTS]; // the cells that each object touches on this line; none if it is off
    Cells playfield;      // the playfield's cells from the next line on
    Cells moving_cells;   // the cells that any moving object touches
    Cells crowded_cells;  // the cells that two or more moving objects touch

    WriteLog log;
} Video;

void video_begin(Video *video, const Tia *tia, const Television *television, uint8_t *screen,
                 bool paints_overshoot);

// Both of these apply the logged writes first, and leave the beam exactly where ale-py would.
void video_catch_up(Video *video, uint32_t cycle);
void video_write(Video *video, unsigned reg, uint8_t value, uint32_t cycle);

// Whether the frame's last pixels could depend on writes that the log left out.
bool video_may_have_overshot(const Video *video);

// Dims the screen from a line on, as ale-py does to a frame that is not finished.
void video_fade_from(const Video *video, uint32_t line);
