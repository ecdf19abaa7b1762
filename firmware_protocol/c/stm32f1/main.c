/* A ranger with two relays that speaks `framed` on USART1, 115200 8N1, ten times a second. */
#include "hardware.h"
#include "slopegate_framed.h"

#define USART1_SR REGISTER(0x40013800)
#define USART1_DR REGISTER(0x40013804)
#define USART1_BRR REGISTER(0x40013808)
#define USART1_CR1 REGISTER(0x4001380C)
#define SYSTICK_CTRL REGISTER(0xE000E010)
#define SYSTICK_LOAD REGISTER(0xE000E014)
#define NVIC_ISER1 REGISTER(0xE000E104)

enum { CLOCK_HZ = 8000000, BAUD = 115200, REPORTS_A_SECOND = 10, USART1_IRQ = 37 };
enum { RX_ON = 1 << 2, TX_ON = 1 << 3, RX_FULL = 1 << 5, TX_EMPTY = 1 << 7, USART_ON = 1 << 13 };
enum { SYSTICK_INTERRUPTING = 7 };

/* A measurement blocks for tens of milliseconds, so received bytes wait here. */
static volatile uint8_t ring[256], ring_in, ring_out;
static volatile bool report_due;

static void on_byte(void)
{
    if (USART1_SR & RX_FULL)
        ring[ring_in++] = (uint8_t)USART1_DR;
}

static void on_tick(void)
{
    report_due = true;
}

static void write_byte(uint8_t byte)
{
    while (!(USART1_SR & TX_EMPTY)) {}
    USART1_DR = byte;
}

static void obey(sg_link *link, const sg_command *command)
{
    bool fitted = !(command->mask & ~FITTED_OUTPUTS);
    /* A wrongly configured lamp must not keep the siren quiet. */
    hardware_drive(command->mask & FITTED_OUTPUTS, command->state);
    sg_acknowledge(link, command, fitted, hardware_read_outputs());
}

static void run(void)
{
    sg_link link;
    sg_command command;

    hardware_start();
    sg_init(&link, hardware_identity(), hardware_count_boot(), write_byte);
    USART1_BRR = (CLOCK_HZ + BAUD / 2) / BAUD;
    USART1_CR1 = USART_ON | TX_ON | RX_ON | RX_FULL;
    NVIC_ISER1 = 1u << (USART1_IRQ - 32);
    SYSTICK_LOAD = CLOCK_HZ / REPORTS_A_SECOND - 1;
    SYSTICK_CTRL = SYSTICK_INTERRUPTING;

    for (;;) {
        while (ring_out != ring_in)
            if (sg_receive(&link, ring[ring_out++], &command))
                obey(&link, &command);
        if (report_due) {
            report_due = false;
            int32_t distance = hardware_distance();
            sg_begin(&link);
            sg_put(&link, SG_DISTANCE, distance);
            sg_put_outputs(&link, hardware_read_outputs());
            sg_end(&link);
        }
        if (ring_out == ring_in)
            __asm__ volatile("wfi");
    }
}

/* Start-up. A project with its vendor's start-up file needs none of this. */
extern uint32_t data_load[], data_start[], data_end[], bss_start[], bss_end[];

void on_reset(void)
{
    for (uint32_t *from = data_load, *to = data_start; to < data_end;)
        *to++ = *from++;
    for (uint32_t *to = bss_start; to < bss_end;)
        *to++ = 0;
    run();
}

/* By exception number, less one: the linker script puts the stack pointer first. */
__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
    [0] = on_reset,
    [14] = on_tick,
    [15 + USART1_IRQ] = on_byte,
};
