#include "slopegate_framed.h"

enum { END = 0xC0, ESCAPE = 0xDB, ESCAPED_END = 0xDC, ESCAPED_ESCAPE = 0xDD };
enum { VERSION = 1, REPORT = 1, SET_OUTPUTS = 2, ANY_BOARD = 0 };
enum { RAIN = 6, POSITION = 7, OUTPUTS = 8, ACK = 9 };
enum { AT_VERSION = 0, AT_TYPE = 1, AT_BOARD = 2, AT_TOKEN = 8, AT_MASK = 12, AT_STATE = 13, AT_CRC = 14 };
enum { SPOILT = SG_COMMAND_BYTES + 1 };

#define CRC_START UINT32_C(0xFFFFFFFF)
#define CRC_POLYNOMIAL UINT32_C(0xEDB88320)

/* Bit by bit: a table would take 1 KB of flash, and the UART is slower anyway. */
static uint32_t crc_step(uint32_t crc, uint8_t byte)
{
    crc ^= byte;
    for (int bit = 0; bit < 8; bit++)
        crc = (crc >> 1) ^ ((crc & 1) ? CRC_POLYNOMIAL : 0);
    return crc;
}

static void send(sg_link *link, uint32_t value, int bytes)
{
    for (; bytes > 0; bytes--, value >>= 8) {
        uint8_t byte = (uint8_t)value;
        link->crc = crc_step(link->crc, byte);
        if (byte == END || byte == ESCAPE) {
            link->write(ESCAPE);
            byte = byte == END ? ESCAPED_END : ESCAPED_ESCAPE;
        }
        link->write(byte);
    }
}

static void send_wide(sg_link *link, int64_t value)
{
    send(link, (uint32_t)value, 4);
    send(link, (uint32_t)((uint64_t)value >> 32), 4);
}

static bool open_channel(sg_link *link, uint8_t number, uint8_t length)
{
    if (link->room < 2 + length)
        return false;
    link->room = (uint8_t)(link->room - 2 - length);
    send(link, number, 1);
    send(link, length, 1);
    return true;
}

void sg_init(sg_link *link, uint32_t board, uint16_t boot, sg_write write)
{
    link->write = write;
    link->board = board;
    link->boot = boot;
    link->sequence = 0;
    link->room = 0;
    link->received = 0;
    link->escaped = false;
}

void sg_begin(sg_link *link)
{
    link->write(END);
    link->crc = CRC_START;
    link->room = SG_MAX_PAYLOAD;
    send(link, VERSION, 1);
    send(link, REPORT, 1);
    send(link, link->board, 4);
    send(link, link->boot, 2);
    send(link, link->sequence++, 4);
}

bool sg_put(sg_link *link, sg_channel channel, int32_t value)
{
    if (!open_channel(link, (uint8_t)channel, 4))
        return false;
    send(link, (uint32_t)value, 4);
    return true;
}

bool sg_put_rain(sg_link *link, uint32_t tips_since_boot, uint16_t micrometres_a_tip)
{
    if (!open_channel(link, RAIN, 6))
        return false;
    send(link, tips_since_boot, 4);
    send(link, micrometres_a_tip, 2);
    return true;
}

bool sg_put_position(sg_link *link, const sg_position *position)
{
    if (!open_channel(link, POSITION, 25))
        return false;
    send_wide(link, position->latitude);
    send_wide(link, position->longitude);
    send(link, (uint32_t)position->altitude, 4);
    send(link, position->time, 4);
    send(link, position->fix, 1);
    return true;
}

bool sg_put_outputs(sg_link *link, uint8_t read_back)
{
    if (!open_channel(link, OUTPUTS, 1))
        return false;
    send(link, read_back, 1);
    return true;
}

void sg_end(sg_link *link)
{
    send(link, ~link->crc, 4);
    link->write(END);
    link->room = 0;
}

void sg_acknowledge(sg_link *link, const sg_command *command, bool obeyed, uint8_t read_back)
{
    sg_begin(link);
    open_channel(link, ACK, 6);
    send(link, command->token, 4);
    send(link, obeyed, 1);
    send(link, read_back, 1);
    sg_end(link);
}

static uint32_t read_word(const uint8_t *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static bool read_command(const sg_link *link, sg_command *command)
{
    const uint8_t *frame = link->inbox;
    uint32_t board = read_word(frame + AT_BOARD);
    uint32_t crc = CRC_START;
    for (int at = 0; at < AT_CRC; at++)
        crc = crc_step(crc, frame[at]);
    if (~crc != read_word(frame + AT_CRC) || frame[AT_VERSION] != VERSION || frame[AT_TYPE] != SET_OUTPUTS)
        return false;
    if (board != ANY_BOARD && board != link->board)
        return false;
    command->token = read_word(frame + AT_TOKEN);
    command->mask = frame[AT_MASK];
    command->state = frame[AT_STATE];
    return true;
}

bool sg_receive(sg_link *link, uint8_t byte, sg_command *command)
{
    bool escaped = link->escaped;
    link->escaped = byte == ESCAPE;
    if (byte == END) {
        bool whole = link->received == SG_COMMAND_BYTES && !escaped;
        link->received = 0;
        return whole && read_command(link, command);
    }
    if (link->received >= SG_COMMAND_BYTES || (escaped && byte != ESCAPED_END && byte != ESCAPED_ESCAPE))
        link->received = SPOILT;
    else if (escaped)
        link->inbox[link->received++] = byte == ESCAPED_END ? END : ESCAPE;
    else if (byte != ESCAPE)
        link->inbox[link->received++] = byte;
    return false;
}
