import pytest
from gpiozero.pins.mock import MockFactory

from beltsort.odometer.encoder import EncoderOdometer
from beltsort.sensors.inputs import Contact, Encoder

MS = 1_000_000


def test_a_quadrature_encoder_counts_both_ways_without_limit():
    factory, steps = MockFactory(), []
    encoder = Encoder(factory, 5, 6, lambda time_ns, step: steps.append(step))
    a, b = factory.pin(5), factory.pin(6)
    for _ in range(50):
        a.drive_low(), b.drive_low(), a.drive_high(), b.drive_high()
    for _ in range(10):
        b.drive_low(), a.drive_low(), b.drive_high(), a.drive_high()
    encoder.close()
    factory.close()
    assert steps == [1] * 200 + [-1] * 40


def test_a_broken_wire_reads_as_a_belt_that_stands():
    factory = MockFactory()
    contact = Contact(factory, 5)
    assert not contact.is_closed()
    factory.pin(5).drive_low()
    assert contact.is_closed()
    factory.close()


def test_position_is_read_at_the_exposure_and_silence_is_a_stop():
    odometer = EncoderOdometer(2.0)
    for edge in range(1, 101):
        odometer.count_edge(edge * 2 * MS, 1)
    assert odometer.motion(151 * MS).position_mm == pytest.approx(151)
    assert odometer.motion(203 * MS).speed_mm_per_s == pytest.approx(1000)
    assert not odometer.motion(240 * MS).runs_forward
    assert odometer.motion(240 * MS).position_mm == 200
