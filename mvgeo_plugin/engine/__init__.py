"""What every family needs from MMEngine's runner."""
