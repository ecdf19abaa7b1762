"""Modbus RTU's frame check, for simulating a device and for finding one. Reading one is pymodbus's job."""

_POLYNOMIAL = 0xA001


def with_crc(body: bytes) -> bytes:
    crc = 0xFFFF
    for byte in body:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (_POLYNOMIAL if crc & 1 else 0)
    return body + crc.to_bytes(2, "little")


def has_crc(frame: bytes) -> bool:
    return len(frame) > 2 and with_crc(frame[:-2]) == frame
