/* The board side of slopegate's `framed` protocol, version 1; docs/framed.md is the specification.
 *
 * C99, with no heap, no HAL and no C library. Bytes leave through your write function as they are
 * made, so there is no transmit buffer. Use a link from one context only, not from an interrupt too.
 */
#ifndef SLOPEGATE_FRAMED_H
#define SLOPEGATE_FRAMED_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For a sensor that gave nothing. Never send its last value again. */
#define SG_NO_VALUE INT32_MIN
#define SG_MAX_PAYLOAD 240
#define SG_COMMAND_BYTES 18

typedef enum {
    SG_DISTANCE = 1,     /* 0.1 mm */
    SG_DISPLACEMENT = 2, /* 0.001 mm */
    SG_TEMPERATURE = 3,  /* 0.01 degC */
    SG_TILT = 4,         /* 0.0001 deg */
    SG_VOLTAGE = 5       /* mV */
} sg_channel;

typedef struct {
    int64_t latitude; /* nanodegrees */
    int64_t longitude;
    int32_t altitude; /* mm above mean sea level, or SG_NO_VALUE */
    uint32_t time;    /* Unix seconds, or 0 */
    uint8_t fix;      /* NMEA fix quality; 0 for no fix */
} sg_position;

/* Set each output in `mask` to its bit in `state`. Bit 0 is output 1. */
typedef struct {
    uint32_t token;
    uint8_t mask;
    uint8_t state;
} sg_command;

typedef void (*sg_write)(uint8_t byte);

/* The fields are private. */
typedef struct {
    sg_write write;
    uint32_t board;
    uint32_t sequence;
    uint32_t crc;
    uint16_t boot;
    uint8_t room;
    uint8_t received;
    bool escaped;
    uint8_t inbox[SG_COMMAND_BYTES];
} sg_link;

/* `board` is not 0, and unique at the site. `boot` must differ from the last boot's. */
void sg_init(sg_link *link, uint32_t board, uint16_t boot, sg_write write);

/* A report is sg_begin, any channels, then sg_end. A channel that does not fit is left out: false. */
void sg_begin(sg_link *link);
bool sg_put(sg_link *link, sg_channel channel, int32_t value);
bool sg_put_rain(sg_link *link, uint32_t tips_since_boot, uint16_t micrometres_a_tip);
bool sg_put_position(sg_link *link, const sg_position *position);
bool sg_put_outputs(sg_link *link, uint8_t read_back);
void sg_end(sg_link *link);

/* Give it every received byte. True when that completes a sound command for this board. */
bool sg_receive(sg_link *link, uint8_t byte, sg_command *command);

/* Sends a whole report. `read_back` is what the pins show now, not what was asked for. */
void sg_acknowledge(sg_link *link, const sg_command *command, bool obeyed, uint8_t read_back);

#ifdef __cplusplus
}
#endif

#endif
