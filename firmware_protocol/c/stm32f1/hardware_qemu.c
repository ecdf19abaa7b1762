/* QEMU's stm32vldiscovery has a USART but no GPIO, so this makes up a slope that fails, and two relays. */
#include "hardware.h"

enum { START = 8000, FAILED = 2000, STEP = 25 };

static int32_t distance;
static uint8_t relays;

void hardware_start(void)
{
    distance = START;
}

uint32_t hardware_identity(void)
{
    return 0x0000F100;
}

uint16_t hardware_count_boot(void)
{
    return 1;
}

int32_t hardware_distance(void)
{
    if (distance > FAILED)
        distance -= STEP;
    return distance;
}

void hardware_drive(uint8_t mask, uint8_t state)
{
    relays = (uint8_t)((relays & ~mask) | (state & mask));
}

uint8_t hardware_read_outputs(void)
{
    return relays;
}
