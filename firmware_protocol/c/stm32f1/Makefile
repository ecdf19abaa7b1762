# Builds f103.elf for a board and qemu.elf for `qemu-system-arm -M stm32vldiscovery`, in $(OUT).
OUT ?= build
CC = arm-none-eabi-gcc
CFLAGS = -std=c99 -Os -mcpu=cortex-m3 -mthumb -ffreestanding -Wall -Wextra -Werror -I..

all: $(OUT)/f103.elf $(OUT)/qemu.elf $(OUT)/slopegate_framed.o

$(OUT)/%.elf: main.c hardware_%.c $(OUT)/slopegate_framed.o hardware.h stm32f1.ld
	$(CC) $(CFLAGS) -nostdlib -T stm32f1.ld $(filter %.c %.o,$^) -o $@

$(OUT)/slopegate_framed.o: ../slopegate_framed.c ../slopegate_framed.h
	mkdir -p $(OUT)
	$(CC) $(CFLAGS) -c $< -o $@
