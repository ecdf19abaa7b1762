/* What the example needs from a board: hardware_f103.c for a real one, hardware_qemu.c for the emulator. */
#ifndef HARDWARE_H
#define HARDWARE_H

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define FITTED_OUTPUTS 0x03u

void hardware_start(void);
uint32_t hardware_identity(void);
uint16_t hardware_count_boot(void);
int32_t hardware_distance(void); /* 0.1 mm, or SG_NO_VALUE */
void hardware_drive(uint8_t mask, uint8_t state);
uint8_t hardware_read_outputs(void);

#endif
