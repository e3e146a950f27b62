from gpiozero.pins.mock import MockFactory, MockSPIDevice

from beltsort.valves.messages import Nozzle, RegisterChain, ValveSettings
from beltsort.valves.outputs import Outputs


class Registers(MockSPIDevice):
    """Two chained shift registers on gpiozero's mock SPI pins."""

    latched = None

    def on_select(self):
        super().on_select()
        if self.select_pin.state and self.rx_buf:
            self.latched = {output for output, bit in enumerate(reversed(self.rx_buf[-16:])) if bit}


def test_pins_and_register_outputs_follow_their_nozzles():
    factory = MockFactory()
    nozzles = (Nozzle(0, 0, pin=17), Nozzle(0, 0, register_output=0), Nozzle(0, 0, register_output=10))
    with Registers(11, 10, 9, 8, pin_factory=factory) as registers:
        outputs = Outputs(ValveSettings(nozzles, None, RegisterChain(2, 25, 0)), factory)

        def levels():
            return bool(factory.pin(17).state), registers.latched, bool(factory.pin(25).state)

        assert levels() == (False, set(), True)
        outputs.write(frozenset({0, 2}))
        assert levels() == (True, {10}, True)
        outputs.write(frozenset({0, 1}))
        assert levels() == (True, {0}, True)
        outputs.close_all()
        assert levels() == (False, set(), False)
    factory.close()
