/* An STM32F103 on its 8 MHz internal clock: an HC-SR04 on PA0 (trigger) and PA8 (echo, 5 V tolerant),
 * and two relays on PB8 and PB9. It compiles, but has not been run on a physical board.
 */
#include "hardware.h"
#include "slopegate_framed.h"

#define RCC_APB2ENR REGISTER(0x40021018)
#define RCC_APB1ENR REGISTER(0x4002101C)
#define PWR_CR REGISTER(0x40007000)
#define BKP_DR1 REGISTER(0x40006C04)
#define GPIOA_CRL REGISTER(0x40010800)
#define GPIOA_CRH REGISTER(0x40010804)
#define GPIOA_IDR REGISTER(0x40010808)
#define GPIOA_BSRR REGISTER(0x40010810)
#define GPIOB_CRH REGISTER(0x40010C04)
#define GPIOB_IDR REGISTER(0x40010C08)
#define GPIOB_BSRR REGISTER(0x40010C10)
#define TIM2_CR1 REGISTER(0x40000000)
#define TIM2_EGR REGISTER(0x40000014)
#define TIM2_CNT REGISTER(0x40000024)
#define TIM2_PSC REGISTER(0x40000028)
#define UNIQUE_ID(word) REGISTER(0x1FFFF7E8 + 4 * (word))

enum { GPIOA_CLOCK = 1 << 2, GPIOB_CLOCK = 1 << 3, USART1_CLOCK = 1 << 14 };
enum { TIM2_CLOCK = 1 << 0, BKP_CLOCK = 1 << 27, PWR_CLOCK = 1 << 28, BACKUP_WRITABLE = 1 << 8 };
enum { TRIGGER = 1 << 0, ECHO = 1 << 8, TRIGGER_US = 12, LONGEST_ECHO_US = 33000 };

void hardware_start(void)
{
    RCC_APB2ENR |= GPIOA_CLOCK | GPIOB_CLOCK | USART1_CLOCK;
    RCC_APB1ENR |= TIM2_CLOCK | BKP_CLOCK | PWR_CLOCK;
    GPIOA_CRL = (GPIOA_CRL & ~0x00Fu) | 0x002u; /* PA0 drives */
    GPIOA_CRH = (GPIOA_CRH & ~0x0FFu) | 0x0A8u; /* PA8 is pulled down, and PA9 is USART1's TX */
    GPIOB_CRH = (GPIOB_CRH & ~0x0FFu) | 0x022u; /* PB8 and PB9 drive */
    TIM2_PSC = 7;                               /* it counts microseconds */
    TIM2_EGR = 1;
    TIM2_CR1 = 1;
}

uint32_t hardware_identity(void)
{
    uint32_t folded = (UNIQUE_ID(0) * 31 + UNIQUE_ID(1)) * 31 + UNIQUE_ID(2);
    return folded ? folded : 1;
}

/* The backup register outlives a power cut only with a cell on VBAT. */
uint16_t hardware_count_boot(void)
{
    PWR_CR |= BACKUP_WRITABLE;
    BKP_DR1 = (uint16_t)(BKP_DR1 + 1);
    return (uint16_t)BKP_DR1;
}

static int32_t microseconds_until(uint32_t echo)
{
    TIM2_CNT = 0;
    while ((GPIOA_IDR & ECHO) != echo)
        if (TIM2_CNT > LONGEST_ECHO_US)
            return -1;
    return (int32_t)TIM2_CNT;
}

int32_t hardware_distance(void)
{
    GPIOA_BSRR = TRIGGER;
    for (TIM2_CNT = 0; TIM2_CNT < TRIGGER_US;) {}
    GPIOA_BSRR = TRIGGER << 16;
    /* An echo line that is already high belongs to an earlier ping, and would read short. */
    if ((GPIOA_IDR & ECHO) || microseconds_until(ECHO) < 0)
        return SG_NO_VALUE;
    int32_t round_trip = microseconds_until(0);
    return round_trip < 0 ? SG_NO_VALUE : round_trip * 17 / 10; /* at 340 m/s */
}

void hardware_drive(uint8_t mask, uint8_t state)
{
    GPIOB_BSRR = (uint32_t)(mask & state) << 8 | (uint32_t)(mask & ~state) << 24;
    for (TIM2_CNT = 0; TIM2_CNT < 100;) {} /* the pins settle before they are read back */
}

/* A relay's spare contact on an input pin would prove more than the driving pin does. */
uint8_t hardware_read_outputs(void)
{
    return (GPIOB_IDR >> 8) & FITTED_OUTPUTS;
}
