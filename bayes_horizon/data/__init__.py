"""Readers, the validated table of counts that they all end in, and the simulator."""
