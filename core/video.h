// The TIA at work during one call of a frame: its state, what follows from that, and its screen.
#pragma once

#include "shapes.h"
#include "write_log.h"

typedef struct {
    Tia *tia;
    uint8_t *screen; // NULL if the frame is not drawn
    const Television *television;
    bool paints_overshoot; // see `paint_overshoot`
    uint8_t colour_loss;   // bit 0 of every colour in this frame
    int32_t window_start;  // the clocks between which the beam moves
    int32_t window_end;
    int32_t next_pixel; // up to this clock, moving the beam would draw nothing

    // What follows from the registers.
    const uint8_t *patterns[MOVING_OBJECTS]; // an object's shape, indexed by the screen's pixel
    uint8_t graphics[MOVING_OBJECTS];        // the bits of that shape that show; 0 if it is off
    Cells shape_cells[MOVING_OBJECTS];       // those that its shape touches
    Cells cells[OBJECTS];                    // the same, but none if it is off

    WriteLog log;
} Video;

void video_begin(Video *video, Tia *tia, const Television *television, uint8_t *screen,
                 bool paints_overshoot);

// Each plays the log first, and leaves the beam exactly where ale-py would.
void video_catch_up(Video *video, uint32_t cycle);
void video_write(Video *video, unsigned reg, uint8_t value, uint32_t cycle);

// Whether the frame's last pixels could depend on writes that the log left out.
bool video_may_have_overshot(const Video *video);

// Dims the screen from a line on, as ale-py does to a frame that is not finished.
void video_fade_from(const Video *video, uint32_t line);
