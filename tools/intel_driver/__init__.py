"""The parts of tools/intel-driver."""
