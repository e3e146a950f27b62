"""What is wrong and what to do. It needs neither camera nor pins, and imports nothing heavy."""
