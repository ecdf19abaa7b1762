/* Drives the C side on the host.
 *   host_board report BOARD BOOT SEQUENCE [CHANNEL=FIELD,...]...   writes that frame
 *   host_board listen BOARD                                        obeys and acknowledges standard input
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "slopegate_framed.h"

static void write_byte(uint8_t byte)
{
    putchar(byte);
}

static void put(sg_link *link, const char *name, const long long *field)
{
    static const char *const scalars[] = {"", "distance", "displacement", "temperature", "tilt", "voltage"};
    sg_position position = {field[0], field[1], field[2], field[3], field[4]};

    for (int channel = SG_DISTANCE; channel <= SG_VOLTAGE; channel++)
        if (!strcmp(name, scalars[channel]))
            sg_put(link, channel, field[0]);
    if (!strcmp(name, "rain"))
        sg_put_rain(link, field[0], field[1]);
    if (!strcmp(name, "position"))
        sg_put_position(link, &position);
    if (!strcmp(name, "outputs"))
        sg_put_outputs(link, field[0]);
}

static void report(sg_link *link, char **words)
{
    char name[16];
    long long f[5] = {0};

    if (*words && sscanf(*words, "ack=%lld,%lld,%lld", f, f + 1, f + 2) == 3) {
        sg_command command = {f[0], 0, 0};
        sg_acknowledge(link, &command, f[1], f[2]);
        return;
    }
    sg_begin(link);
    for (; *words; words++) {
        sscanf(*words, "%15[a-z]=%lld,%lld,%lld,%lld,%lld", name, f, f + 1, f + 2, f + 3, f + 4);
        put(link, name, f);
    }
    sg_end(link);
}

static void listen(sg_link *link)
{
    sg_command command;
    uint8_t outputs = 0;

    for (int byte; (byte = getchar()) != EOF;) {
        if (sg_receive(link, byte, &command)) {
            outputs = (outputs & ~command.mask) | (command.state & command.mask);
            sg_acknowledge(link, &command, true, outputs);
        }
    }
}

int main(int count, char **words)
{
    sg_link link;

    sg_init(&link, atoll(words[2]), count > 3 ? atoi(words[3]) : 1, write_byte);
    if (!strcmp(words[1], "listen")) {
        listen(&link);
    } else {
        link.sequence = atoll(words[4]);
        report(&link, words + 5);
    }
    return 0;
}
